// Tests of the web UI in Chromium, against the real server.

import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";

import { callMcpTool, runPromptHook, seedVault } from "./shop.mjs";
import { TestEnvironment } from "./support.mjs";

const writeScript = (environment, name, body) => writeFileSync(join(environment.bin, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });

async function startServer(environment, flags, options) {
  const server = environment.startProgram("memvault", ["ui", "--json", ...flags], options);
  const [line] = await once(server.stdout, "data");
  return { server, url: JSON.parse(line).url };
}

/** Defines a web UI test. It also fails on an uncaught error, a CSP violation or a request to another origin. */
function definePageTest(name, { prepare = () => {}, inHome = false, viewport }, body) {
  test(name, async (t) => {
    const environment = new TestEnvironment();
    t.after(() => environment.close());
    prepare(environment);
    const { server, url } = await startServer(environment, ["--no-open"], inHome ? { cwd: environment.home } : {});
    const page = await (await environment.launchBrowser({ viewport })).newPage();
    const errors = [];
    page.on("pageerror", (error) => errors.push(error.stack));
    page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && errors.push(message.text()));
    page.on("request", (request) => request.url().startsWith(url) || errors.push(request.url()));
    await page.goto(url);
    await page.getByRole("heading", { level: 1 }).waitFor();
    const waitForText = (text, container = page.getByRole("main")) => container.getByText(text).first().waitFor();
    const clickButton = (name, container = page) => container.getByRole("button", { name, exact: true }).click();
    const openView = async (name) => {
      await page.getByRole("navigation").getByRole("link", { name }).click();
      await page.getByRole("heading", { level: 1, name }).waitFor();
    };
    const [panel, toasts] = [page.getByRole("complementary"), page.locator("#toasts")];
    await body({ environment, server, page, panel, toasts, waitForText, clickButton, openView });
    assert.deepEqual(errors, []);
  });
}

const listMemoryTexts = (environment, ...flags) => environment.runJsonCommand(["list", ...flags]).results.map(({ text }) => text);

definePageTest("every view shows a hint when the vault is empty", {}, async ({ waitForText, openView }) => {
  const expectedHints = {
    Rules: "No rules yet",
    Review: "Nothing waits for you",
    Graph: "Nothing to draw",
    "Try a prompt": "A session would start with nothing",
    Hosts: "memhooks install",
    History: "memvault history import",
    Sync: "memvault sync init",
    Enrich: "Nothing needs enriching",
    Memories: "memvault import .",
  };
  for (const [view, text] of Object.entries(expectedHints)) await openView(view).then(() => waitForText(text));
});

definePageTest("keyboard shortcuts add, edit and delete a memory, make it a rule, and undo each change", {}, async (context) => {
  const { environment, page, panel, toasts, waitForText } = context;
  const { keyboard } = page;
  await keyboard.press("n");
  await keyboard.type("Deploys freeze on Fridays.");
  await keyboard.press("Control+Enter");
  await waitForText("Deploys freeze on Fridays.");
  await keyboard.press("j");
  await keyboard.press("Enter");
  await waitForText("On demand", panel);

  await keyboard.press("e");
  await page.getByRole("textbox", { name: "Text" }).fill("Deploys freeze on Thursdays.");
  await keyboard.press("Control+Enter");
  await waitForText("2 versions", panel);
  await keyboard.press("a");
  await waitForText("Made a rule", panel);
  assert.match(environment.runJsonCommand(["context"]).text, /Rules.*\n.*Thursdays/);

  await keyboard.press("Delete");
  await waitForText("No memories yet");
  await waitForText("Deleted.", toasts);
  assert.deepEqual(listMemoryTexts(environment), []);
  for (const text of ["Thursdays", "No longer a rule", "Fridays"]) {
    await keyboard.press("u");
    await waitForText(text, text.includes("rule") ? panel : undefined);
  }
  assert.deepEqual(listMemoryTexts(environment), ["Deploys freeze on Fridays."]);
  await keyboard.press("Escape");
  await panel.waitFor({ state: "hidden" });
  await keyboard.press("?");
  await page.getByRole("dialog", { name: "Keyboard shortcuts" }).waitFor();
});

definePageTest("search updates on input, shows match reasons, and restores the query on reload without adding it to the URL", { prepare: seedVault }, async (context) => {
  const { page, panel, waitForText } = context;
  await page.keyboard.press("/");
  await page.keyboard.type("webho");
  await waitForText("Has “webhook");
  assert.doesNotMatch(page.url(), /webho/);
  await page.getByRole("searchbox").fill("how big can an attached file be?");
  await page.getByRole("link", { name: /limited to 25 MB.*alike in meaning/ }).click();
  await waitForText("#uploads", panel);
  assert.doesNotMatch(page.url(), /attached/);
  await page.reload();
  await waitForText("25 MB", panel);
  await page.goBack();
  await panel.waitFor({ state: "hidden" });
  assert.equal(await page.getByRole("searchbox").inputValue(), "how big can an attached file be?");

  await page.getByRole("searchbox").fill("");
  await page.getByRole("combobox", { name: "Status" }).selectOption("superseded");
  await page.getByRole("link", { name: /through PgBouncer/ }).click();
  await waitForText("they hung on the lock", panel);
  await panel.getByRole("link", { name: /DATABASE_DIRECT_URL/ }).click();
  await waitForText("db/migrate.ts", panel);
  await waitForText("by a hook", panel);
});

definePageTest("a memory is superseded, moved, and given a priority and an audience", { prepare: seedVault }, async (context) => {
  const { environment, page, panel, toasts, waitForText, clickButton } = context;
  await page.getByRole("link", { name: /25 MB/ }).click();
  await clickButton("Supersede", panel);
  await page.getByRole("textbox", { name: "Text" }).fill("Uploads stream to storage, with no limit.");
  await page.getByLabel("Why it no longer holds").fill("the proxy is gone");
  await clickButton("Save");
  await waitForText("Supersedes", panel);
  // The arrow keys select intermediate destinations, and the memory must not be moved to them.
  for (const key of ["m", "ArrowDown", "ArrowDown", "Enter"]) await page.keyboard.press(key);
  await waitForText("Moved.", toasts);
  await waitForText("2 versions", panel);

  await clickButton("Edit", panel);
  await page.getByRole("checkbox").check();
  await page.getByLabel("Priority").fill("9");
  await page.getByLabel("Audience").fill("codex");
  await clickButton("Save");
  await waitForText("Made a rule", panel);
  const [{ text, space, rule }] = environment.runJsonCommand(["list", "--space", "personal", "--tag", "uploads"]).results;
  assert.deepEqual([text, space, rule], ["Uploads stream to storage, with no limit.", "personal", { priority: 9, audience: ["codex"] }]);
});

definePageTest("a memory that supersedes a question does not inherit the question kind", { prepare: seedVault }, async (context) => {
  const { environment, page, panel, waitForText, clickButton } = context;
  await page.getByRole("link", { name: /abandoned carts/ }).click();
  await clickButton("Supersede", panel);
  await page.getByRole("textbox", { name: "Text" }).fill("We decided that carts expire after 30 days.");
  await page.getByLabel("Why it no longer holds").fill("it is settled");
  await clickButton("Save");
  await waitForText("Supersedes", panel);
  const [{ kind, tags }] = environment.runJsonCommand(["list"]).results;
  assert.deepEqual([kind, tags], ["decision", ["checkout"]]);
});

function importSixtyNotes(environment) {
  const formatNote = (_, index) => JSON.stringify({ text: `Note ${index}`, time: new Date(2026, 0, 60 - index).toISOString() });
  environment.runProgram("memvault", ["import", "-"], { input: Array.from({ length: 60 }, formatNote).join("\n") });
}

definePageTest("keyboard focus is preserved across navigation and re-rendering", { prepare: importSixtyNotes }, async ({ page, panel, waitForText }) => {
  const pressKeys = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  const waitForFocus = (locator) => locator.and(page.locator(":focus")).waitFor();
  const locateNote = (number) => page.getByRole("main").getByRole("link", { name: new RegExp(`^Note ${number} `) });
  await waitForText("Note 49");
  await pressKeys("PageDown");
  await page.waitForFunction(() => document.querySelector("main").scrollTop > 0);

  await pressKeys("j", "Enter");
  await waitForText("Note 0", panel);
  await pressKeys("j");
  await waitForText("Note 1", panel);
  await pressKeys("ArrowRight", "Tab");
  await waitForFocus(panel.getByRole("link", { name: "Links" }));
  await pressKeys("ArrowLeft");
  await waitForFocus(locateNote(1));
  await pressKeys("ArrowRight", "Escape");
  await waitForFocus(locateNote(1));

  await page.getByRole("button", { name: "Show more" }).press("Enter");
  await waitForFocus(locateNote(50));
  await pressKeys("g", "o");
  await waitForText("No agent is attached");
  await waitForFocus(page.getByRole("main"));
});

definePageTest("at most one search request is in flight while typing", { prepare: importSixtyNotes }, async ({ page, waitForText }) => {
  await waitForText("Note 49");
  const queries = [];
  let releaseResponse;
  const responseReleased = new Promise((resolve) => (releaseResponse = resolve));
  await page.route("**/api/search", async (route) => {
    queries.push(route.request().postDataJSON().query);
    await responseReleased;
    await route.continue();
  });
  await page.getByRole("searchbox").pressSequentially("Note 57");
  assert.equal(queries.length, 1);
  releaseResponse();
  await waitForText("Note 57");
});

definePageTest("an open tab refreshes relative times and recipients", {}, async ({ environment, page, panel, waitForText }) => {
  environment.addMemory("Uploads are limited to 25 MB.");
  await page.getByRole("link", { name: /25 MB.*just now/ }).click();
  await waitForText("No agent has been given this", panel);
  runPromptHook(environment, "claude", "monday", "are uploads limited to 25 MB?");
  await page.clock.setFixedTime(Date.now() + 2.5 * 3_600_000);
  await waitForText("2h ago");
  await waitForText("by a hook", panel);
});

definePageTest("one click resolves a conflict, and undo reopens it", { prepare: seedVault }, async (context) => {
  const { environment, page, waitForText, clickButton, openView } = context;
  await openView("Review");
  await waitForText("U+200B");
  await waitForText("src/cart.ts has changed");
  const conflict = page.getByRole("article", { name: "Conflict" });
  assert.deepEqual(await conflict.locator("mark").allTextContents(), ["45", "30"]);
  await clickButton("Keep the newer");
  await conflict.waitFor({ state: "detached" });
  assert.ok(listMemoryTexts(environment, "--status", "superseded").includes("Checkout sessions expire after 30 minutes."));
  await clickButton("Undo");
  await conflict.waitFor();

  await page.getByRole("article", { name: "Rule" }).focus();
  await page.keyboard.press("1");
  await page.getByRole("article", { name: "Rule" }).waitFor({ state: "detached" });
  assert.ok(environment.runJsonCommand(["list"]).results.find(({ text }) => text.includes("make lint")).rule);
  await page.keyboard.press("3");
  await conflict.waitFor({ state: "detached" });
  assert.equal(listMemoryTexts(environment).filter((text) => text.startsWith("Checkout sessions")).length, 2);
});

definePageTest("the prompt, hosts, history and sync views show the vault's current data", { prepare: seedVault }, async (context) => {
  const { environment, page, waitForText, openView } = context;
  await openView("Try a prompt");
  const prompt = "why do migrations hang on the advisory lock?";
  await page.getByRole("textbox").fill(prompt);
  await waitForText("Recalled for this prompt");
  assert.equal(await page.locator("pre").textContent(), environment.runJsonCommand(["context", prompt]).text);

  await openView("Hosts");
  await page.getByRole("article", { name: "Codex CLI" }).getByRole("img", { name: /^[1-9]\d* reads? in 30 days/ }).waitFor();

  await openView("History");
  await waitForText("Why does the nightly export time out?");
  await page.getByRole("searchbox").fill("remainder");
  await page.getByRole("link", { name: /The remainder/ }).click();
  await waitForText("Add a test for three-way splits.");
  await page.keyboard.press("Escape");
  await page.getByRole("link", { name: /The remainder/ }).waitFor();

  environment.runProgram("memvault", ["sync", "init"]);
  await openView("Sync");
  await waitForText(`${environment.runJsonCommand(["sync", "status"]).folders[0].outgoing.changes.length} changes to export`);
});

definePageTest("graph nodes do not overlap, and links navigate from a tag to a memory", { prepare: seedVault }, async (context) => {
  const { page, panel, waitForText, openView } = context;
  await openView("Graph");
  await waitForText("from the newest");
  const boxes = await page.locator(".diagram a").evaluateAll((nodes) => nodes.map((node) => node.getBoundingClientRect().toJSON()));
  const isOverlapping = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  assert.ok(boxes.length > 20 && !boxes.some((a) => boxes.some((b) => isOverlapping(a, b))));
  await page.getByRole("link", { name: "#billing" }).click();
  await waitForText("5 memories from what matches");
  await page.getByRole("link", { name: /integer cents/ }).dblclick();
  await waitForText("around this one");
  await page.getByRole("link", { name: /half to even/ }).click();
  await waitForText("src/money.ts", panel);
});

definePageTest("enrichment sends nothing until the user confirms the prompt and the recipient", {}, async (context) => {
  const { environment, page, waitForText, clickButton, openView } = context;
  const id = environment.addMemory("The sandbox has three regions.");
  const sentPath = join(environment.home, "sent");
  writeScript(environment, "codex", `cat >~/sent; echo '[{"id": "${id}", "kind": "constraint"}]'`);
  await openView("Enrich");
  await clickButton("Ask Codex CLI…");
  await waitForText(/This sends 1 memory \(\d+ bytes.*bin\/codex/, page.getByRole("dialog"));
  await clickButton("Cancel");
  assert.ok(!existsSync(sentPath));

  await clickButton("Ask Codex CLI…");
  const previewedPrompt = await page.locator("details pre").textContent();
  await clickButton("Send");
  await openView("Rules");
  await openView("Enrich");
  await waitForText("Enriched 1 memory");
  assert.equal(readFileSync(sentPath, "utf8"), previewedPrompt);
  assert.equal(environment.runJsonCommand(["show", id]).kind, "constraint");
});

const MARKUP = `<img src=x onerror="alert(1)"><b class="planted">bold</b> [x](javascript:alert(1))`;

definePageTest("stored HTML is escaped in every view", {}, async ({ environment, page, panel, waitForText, openView }) => {
  environment.addMemory(`${MARKUP} has 3 parts`, "--tag", "<i class=planted>", "--file", MARKUP, "--source", MARKUP);
  callMcpTool(environment, "codex", "remember", { content: `${MARKUP} must stay`, tags: ["<i class=planted>"], always: true });
  const turn = { key: "1", session: MARKUP, speaker: "user", time: "2026-03-04T09:00:00Z", text: MARKUP };
  writeFileSync(join(environment.root, "turns.jsonl"), JSON.stringify(turn));
  environment.runProgram("memvault", ["history", "import", join(environment.root, "turns.jsonl")]);
  environment.runProgram("memvault", ["sync", "init"]);
  // No reload is needed: the web UI polls for writes by other processes.
  await page.getByRole("link", { name: /has 3 parts/ }).click();
  await waitForText(MARKUP, panel);
  for (const view of ["Memories", "Review", "Graph", "Try a prompt", "History", "Sync", "Enrich"]) {
    await openView(view).then(() => waitForText(MARKUP));
    assert.equal(await page.locator(".planted, main img, aside img, [href^=javascript]").count(), 0, view);
  }
});

const createTwoProjects = (environment) => {
  environment.addMemory("Prices are cents.");
  environment.runJsonCommand(["add", "Posts are Markdown."], { cwd: environment.createRepository("blog") });
};

definePageTest("the project can be switched when the server starts in the home directory", { prepare: createTwoProjects, inHome: true }, async ({ page, waitForText }) => {
  await page.getByRole("link", { name: "blog" }).click();
  await waitForText("Posts are Markdown.");
  await page.getByRole("combobox", { name: "Project" }).selectOption({ label: "shop" });
  await waitForText("Prices are cents.");
  assert.equal(await page.getByText("Posts are Markdown.").count(), 0);
});

definePageTest("no view overflows horizontally at a width of 375 px", { prepare: seedVault, viewport: { width: 375, height: 700 } }, async (context) => {
  const { page, openView } = context;
  for (const view of ["Rules", "Review", "Graph", "Try a prompt", "Hosts", "History", "Sync", "Enrich", "Memories"]) {
    await openView(view);
    await page.locator("[aria-busy]").waitFor({ state: "detached" });
    assert.ok(await page.getByRole("main").evaluate((main) => main.scrollWidth <= main.clientWidth), view);
  }
});

definePageTest("a rejected write preserves the form input, and a stopped server is reported", {}, async (context) => {
  const { server, page, waitForText, clickButton } = context;
  await clickButton("New memory");
  await page.getByRole("textbox", { name: "Text" }).fill("Kept.");
  await page.getByLabel("Files").fill("x".repeat(3000));
  await clickButton("Save");
  await waitForText("the limit is", page.getByRole("dialog"));
  assert.equal(await page.getByRole("textbox", { name: "Text" }).inputValue(), "Kept.");
  await clickButton("Cancel");
  server.kill();
  await waitForText("has stopped serving", page.getByRole("alert"));
});

test("the token is not passed on the browser's command line, and closing the last tab stops the server", async (t) => {
  const environment = new TestEnvironment();
  t.after(() => environment.close());
  const openedPath = join(environment.home, "opened");
  writeScript(environment, "xdg-open", `printf %s "$1" >~/opening; mv ~/opening ~/opened`);
  const page = await (await environment.launchBrowser()).newPage();
  const { server, url } = await startServer(environment, []);
  const exited = once(server, "exit");
  while (!existsSync(openedPath)) await sleep(20);
  const file = readFileSync(openedPath, "utf8");
  assert.ok(!file.includes(new URL(url).pathname.slice(1, -1)));
  assert.equal(statSync(file).mode & 0o077, 0);

  await page.goto(pathToFileURL(file).href, { waitUntil: "commit" });
  await page.getByText("No memories yet").waitFor();
  await page.reload();
  await sleep(6000);
  assert.deepEqual([server.exitCode, existsSync(file)], [null, false]);
  await page.goto("about:blank");
  assert.deepEqual(await exited, [0, null]);
});
