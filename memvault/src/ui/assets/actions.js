// Write operations, their toast notifications, and undo.

import { callApi, notifyChange, formatError } from "./api.js";
import { getElementById, replaceChildren, createElement } from "./dom.js";
import { renderButton } from "./parts.js";

const TOAST_DURATION_MS = 8000;

/** @type {Record<string, string>} */
const OUTCOME_MESSAGES = {
  duplicate: "Nothing changed: the vault already had that.",
  superseded: "Saved, in place of the older memory.",
  conflict: "Saved. It disagrees with another memory, so both wait in Review.",
  quarantined: "Saved in quarantine. No agent sees it until you release it in Review.",
};

/** @type {number[]} */
const undoIds = [];

/**
 * @param {string} message
 * @param {Child} action
 */
export function showToast(message, action = null) {
  const toastElement = createElement("div", "toast", createElement("span", "", message), action);
  replaceChildren(getElementById("toasts"), toastElement);
  const scheduleRemoval = () =>
    toastElement.matches(":hover, :focus-within")
      ? setTimeout(scheduleRemoval, TOAST_DURATION_MS)
      : toastElement.remove();
  setTimeout(scheduleRemoval, TOAST_DURATION_MS);
}

/** @typedef {"add" | "edit" | "move" | "delete" | "restore" | "decide"} WriteOperation */

/**
 * Calls the write operation `name`, records its undo id and shows a toast. Rejects if the write fails.
 * @param {WriteOperation} name
 * @param {object} args
 * @param {string} successMessage
 */
export async function submitWrite(name, args, successMessage) {
  const result = await callApi(name, args).finally(notifyChange);
  const message =
    (OUTCOME_MESSAGES[result.outcome ?? ""] ?? successMessage) +
    (result.redacted ? " Secrets in it were redacted." : "");
  if (result.undo) undoIds.push(result.undo);
  showToast(
    message,
    result.undo ? renderButton(["Undo", createElement("kbd", { "aria-hidden": "true" }, "U")], undoLastWrite) : null,
  );
  return result;
}

/**
 * Calls `submitWrite` and shows any error as a toast.
 * @param {WriteOperation} name
 * @param {object} args
 * @param {string} successMessage
 */
export const runAction = (name, args, successMessage) =>
  submitWrite(name, args, successMessage).catch((error) => showToast(formatError(error)));

/** Undoes the most recent write in `undoIds`. */
export async function undoLastWrite() {
  const undoId = undoIds.pop();
  if (!undoId) return showToast("There is nothing to undo.");
  showToast(await callApi("undo", { ticket: undoId }).then(() => "Undone.", formatError));
  notifyChange();
}
