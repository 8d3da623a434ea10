// Test environment: runs Memvault's programs and Chromium in a temporary home directory.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

import { chromium } from "playwright-core";

export const repositoryRoot = fileURLToPath(new URL("..", import.meta.url));
const binaryDirectory = join(repositoryRoot, "target", "debug");
const modelDirectory = process.env.MEMVAULT_TEST_MODELS ?? join(repositoryRoot, "target", "test-models");

/** Returns the path of the debug binary `name`. */
export function getProgramPath(name) {
  const path = join(binaryDirectory, name);
  assert.ok(existsSync(path), `${name} is not built; run \`cargo build --workspace\``);
  return path;
}

function findChromium() {
  const names = ["chromium", "chromium-browser"];
  const candidates = process.env.PATH.split(delimiter).flatMap((dir) => names.map((name) => join(dir, name)));
  return candidates.find(existsSync) ?? assert.fail("the browser tests need chromium on PATH");
}

/** A temporary home directory that contains the git repository `shop`. Call `close` to remove it. */
export class TestEnvironment {
  #cleanups = [];

  constructor() {
    this.root = realpathSync(mkdtempSync(join(tmpdir(), "memvault-")));
    this.home = join(this.root, "home");
    /** The first directory on PATH, for stub programs. */
    this.bin = join(this.root, "bin");
    mkdirSync(this.bin);
    this.env = {
      PATH: [this.bin, "/usr/local/bin", "/usr/bin", "/bin"].join(delimiter),
      HOME: this.home,
      TZ: "UTC",
      MEMVAULT_MODELS: modelDirectory,
      HF_HUB_OFFLINE: "1",
    };
    this.project = this.createRepository("shop");
    this.#fetchModel();
  }

  /** Downloads the model if it is missing, with the caller's proxy and certificate variables. */
  #fetchModel() {
    const settings = Object.entries(process.env).filter(([name]) => /^(HF_|SSL_)|_PROXY$/i.test(name));
    this.runProgram("memvault", ["model", "fetch"], { env: { HF_HUB_OFFLINE: "0", ...Object.fromEntries(settings) } });
  }

  /** Creates the git repository `name` in the home directory, with one commit, and returns its path. */
  createRepository(name) {
    const cwd = join(this.home, name);
    mkdirSync(cwd, { recursive: true });
    this.runGit(["init", "--quiet", "--initial-branch=main"], cwd);
    this.runGit(["commit", "--quiet", "--allow-empty", "--message", name], cwd);
    return cwd;
  }

  runGit(args, cwd = this.project) {
    const identity = ["-c", "user.name=Zoe", "-c", "user.email=zoe@example.com"];
    return execFileSync("git", [...identity, ...args], { cwd, env: this.env, encoding: "utf8" });
  }

  /** Runs the binary `name` and returns its standard output. Throws if its exit status is not 0. */
  runProgram(name, args, { cwd = this.project, input = "", env = {} } = {}) {
    const options = { cwd, input, env: { ...this.env, ...env }, encoding: "utf8", stdio: "pipe" };
    return execFileSync(getProgramPath(name), args, options);
  }

  /** Runs `memvault ARGS --json`. */
  runJsonCommand(args, options) {
    return JSON.parse(this.runProgram("memvault", [...args, "--json"], options));
  }

  /** Runs `memvault add TEXT FLAGS`, and returns the id. */
  addMemory(text, ...flags) {
    return this.runJsonCommand(["add", text, ...flags]).id;
  }

  /** Spawns the binary `name`. `close` kills it. */
  startProgram(name, args, { cwd = this.project } = {}) {
    const child = spawn(getProgramPath(name), args, { cwd, env: this.env, stdio: ["ignore", "pipe", "inherit"] });
    const exited = new Promise((resolve) => child.once("exit", resolve));
    this.#cleanups.push(() => (child.kill(), exited));
    return child;
  }

  /** Launches headless Chromium in this environment. `options` are passed to `launchPersistentContext`. */
  async launchBrowser({ args = [], profile = join(this.root, "profile"), ...options } = {}) {
    const context = await chromium.launchPersistentContext(profile, {
      executablePath: findChromium(),
      env: this.env,
      args: ["--disable-gpu", "--disable-quic", ...args],
      ...options,
    });
    this.#cleanups.push(() => context.close());
    return context;
  }

  async close() {
    for (const cleanup of this.#cleanups.reverse()) await cleanup();
    rmSync(this.root, { recursive: true, force: true, maxRetries: 3 });
  }
}
