// Written by `memhooks install`, which also repairs it. `memhooks uninstall` removes it.
import { execFile } from "node:child_process";

/** @type {string[]} */
const MEMHOOKS = {argv};

/** @typedef {{ context?: string, deny?: string }} HookResponse */

/**
 * Runs one hook. Never rejects: a missing or failing memhooks must not fail the turn.
 * @param {string} event
 * @param {Record<string, unknown>} payload
 * @returns {Promise<HookResponse>}
 */
function runHook(event, payload) {
  const [program, ...args] = MEMHOOKS;
  return new Promise((resolve) => {
    const child = execFile(program, [...args, event], { timeout: 5000 }, (_error, stdout) => resolve(stdout));
    child.stdin?.on("error", () => {}).end(JSON.stringify(payload));
  })
    .then((stdout) => JSON.parse(stdout))
    .catch(() => ({}));
}

/** @typedef {{ type: string, text?: string }} Part */

/** @param {Part[]} parts */
const joinTextParts = (parts) => parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");

