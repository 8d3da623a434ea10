// Keyboard shortcuts. A button declares its shortcut in `aria-keyshortcuts`.

import { undoLastWrite } from "./actions.js";
import { getElementById, createElement, queryItems } from "./dom.js";
import { openAddDialog } from "./editor.js";
import { renderButton, openDialog, renderSection } from "./parts.js";
import { updateParameters, navigateTo, getParameter, buildUrl } from "./route.js";
import { VIEWS } from "./views.js";

/** @type {Record<string, [keys: string, effect: string][]>} */
const HELP = {
  Anywhere: [
    ["/", "Search"],
    ["N", "New memory"],
    ["J K", "Next, previous"],
    ["Enter", "Open"],
    ["U", "Undo"],
    ["Esc", "Close"],
  ],
  "With a memory open": [
    ["→ ←", "Into it, back to the list"],
    ["E", "Edit"],
    ["S", "Supersede"],
    ["M", "Move"],
    ["L", "Links"],
    ["A", "Always or on demand"],
    ["Del", "Delete"],
    ["R", "Restore"],
  ],
  "In Review": [["1 2 3", "Answer the chosen item"]],
};

export function showHelp() {
  const renderShortcut = (/** @type {string[]} */ [keys, description]) =>
    createElement(
      "li",
      "",
      description,
      createElement(
        "span",
        "end",
        keys.split(" ").map((key) => createElement("kbd", "", key)),
      ),
    );
  const groups = Object.entries({ ...HELP, "Go to": VIEWS.map(({ key, title }) => [`G ${key}`, title]) });
  openDialog("Keyboard shortcuts", (close) => [
    createElement(
      "div",
      { class: "help", tabindex: -1, autofocus: true },
      groups.map(([title, shortcuts]) => renderSection(title, createElement("ul", "", shortcuts.map(renderShortcut)))),
    ),
    createElement("footer", "", renderButton("Close", close)),
  ]);
}

/** @param {number} offset */
function moveSelection(offset) {
  const items = queryItems(getElementById("view"));
  const focusedIndex = items.findIndex((item) => item.contains(document.activeElement));
  const index = focusedIndex < 0 ? items.findIndex((item) => item.ariaCurrent) : focusedIndex;
  const nextItem = items[Math.max(0, index + offset)];
  if (index + offset < 0 && index === 0) return findSearchField()?.focus();
  nextItem?.focus();
  // If the detail panel is open, show the newly selected memory in it.
  if (nextItem instanceof HTMLAnchorElement && getParameter("id"))
    updateParameters({ id: nextItem.dataset.key ?? null });
}

const findSearchField = () =>
  /** @type {HTMLElement | null} */ (getElementById("view").querySelector("[data-param=q]"));

function focusSearchField() {
  if (findSearchField()) return findSearchField()?.focus();
  addEventListener("hashchange", () => findSearchField()?.focus(), { once: true });
  navigateTo(buildUrl("memories"));
}

/** @param {string} key */
function findButtonHandler(key) {
  const selector = `[aria-keyshortcuts="${CSS.escape(key)}"]`;
  const button =
    document.activeElement?.closest("[data-item]")?.querySelector(selector) ??
    getElementById("panel").querySelector(selector) ??
    getElementById("view").querySelector(`${selector}:not([data-item] *)`);
  return button instanceof HTMLElement ? () => button.click() : undefined;
}

/** @type {Record<string, () => unknown>} */
const GLOBAL_HANDLERS = {
  "/": focusSearchField,
  "?": showHelp,
  N: () => openAddDialog(),
  U: undoLastWrite,
  J: () => moveSelection(1),
  K: () => moveSelection(-1),
};

/**
 * Moves the focus between the list and the detail panel. Tab would visit every row first.
 * @type {Record<string, () => unknown>}
 */
const PANEL_HANDLERS = {
  ArrowRight: () => getElementById("panel").focus(),
  ArrowLeft: () =>
    (queryItems(getElementById("view")).find((item) => item.ariaCurrent) ?? getElementById("view")).focus(),
};

let isAwaitingViewKey = false;

/**
 * @param {KeyboardEvent} event
 * @returns {(() => unknown) | undefined}
 */
function findKeyHandler({ key: pressedKey, target, ctrlKey, metaKey, altKey, isComposing }) {
  if (!(target instanceof Element) || document.querySelector("dialog[open]") || isComposing || altKey) return;
  const key = pressedKey.length === 1 ? pressedKey.toUpperCase() : pressedKey.replace("Backspace", "Delete");
  if (target.matches("input, textarea, select")) {
    if (key === "Escape") return () => getElementById("view").focus();
    return target.matches("[type=search]") && (key === "ArrowDown" || key === "Enter")
      ? () => queryItems(getElementById("view"))[0]?.focus()
      : undefined;
  }
  if (ctrlKey || metaKey) return { Z: undoLastWrite, K: focusSearchField }[key];
  const view = isAwaitingViewKey && VIEWS.find((view) => view.key === key);
  isAwaitingViewKey = !view && key === "G";
  if (view) return () => navigateTo(buildUrl(view.name));
  const arrowAlias = target.closest("[data-item]") && { ArrowDown: "J", ArrowUp: "K" }[key];
  return (
    findButtonHandler(key) ??
    GLOBAL_HANDLERS[arrowAlias || key] ??
    (getParameter("id") ? PANEL_HANDLERS[key] : undefined)
  );
}

export function registerKeyListener() {
  addEventListener("keydown", (event) => {
    const handler = findKeyHandler(event);
    if (handler) event.preventDefault();
    // Only navigation keys auto-repeat, so a held key cannot resolve or delete several items.
    if (!event.repeat || /^(j|k|Arrow.*)$/i.test(event.key)) handler?.();
  });
}
