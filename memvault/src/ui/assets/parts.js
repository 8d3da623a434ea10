// UI components shared by the views.

import { replaceChildren, createElement } from "./dom.js";
import { renderIcon } from "./icons.js";
import { updateParameters, buildCurrentUrl, getParameter } from "./route.js";
import { renderAge, capitalizeText, renderText } from "./text.js";

/**
 * @param {string} title
 * @param {Child} toolbar Shown to the right of `title`.
 * @param {Child[]} children
 */
export function renderPageLayout(title, toolbar, ...children) {
  return createElement(
    "div",
    "page",
    createElement("header", "page-head", createElement("h1", "", title), toolbar),
    ...children,
  );
}

/**
 * @param {Child} label
 * @param {(event: MouseEvent) => unknown} onclick
 * @param {Props} props `aria-keyshortcuts` declares the key that clicks the button.
 */
export const renderButton = (label, onclick, props = {}) =>
  createElement("button", { type: "button", onclick, ...props }, label);

/**
 * @param {string} title
 * @param {Child[]} children
 */
export const renderSection = (title, ...children) =>
  createElement("section", "section", createElement("h2", "", title), ...children);

/**
 * @param {Child} label
 * @param {string} variant
 */
export const renderBadge = (label, variant = "") => createElement("span", `badge ${variant}`, label);

/** @param {string} kind */
export const renderKindLabel = (kind) =>
  createElement("span", { class: "kind", "data-kind": kind }, capitalizeText(kind));

/**
 * @param {import("./icons.js").IconName} name
 * @param {string} title
 * @param {string} hint
 * @param {Child[]} children
 */
export function renderEmptyState(name, title, hint, ...children) {
  return createElement(
    "div",
    "empty",
    renderIcon(name),
    createElement("h2", "", title),
    createElement("p", "", renderText(hint)),
    ...children,
  );
}

/**
 * @param {[value: string, label: string][]} choices
 * @param {string} selectedValue
 * @param {Props} props
 */
export function renderSelect(choices, selectedValue, props) {
  return createElement(
    "select",
    props,
    choices.map(([value, label]) => createElement("option", { value, selected: value === selectedValue }, label)),
  );
}

/**
 * Renders a `<select>` bound to the route parameter `name`.
 * @param {string} name
 * @param {string} label
 * @param {[value: string, label: string][]} choices
 */
export function renderFilter(name, label, choices) {
  const onchange = () => updateParameters({ [name]: menu.value });
  const menu = renderSelect(choices, getParameter(name), {
    class: "filter",
    "aria-label": label,
    "data-param": name,
    onchange,
  });
  return menu;
}

/**
 * Renders a search input bound to the parameter `q`.
 * @param {string} label
 * @param {import("./route.js").Params} resetParams The route parameters to reset on input.
 */
export function renderSearchBox(label, resetParams = {}) {
  /** @type {() => void} */
  const oninput = () => updateParameters({ q: input.value, ...resetParams });
  const input = createElement("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    "data-param": "q",
    oninput,
  });
  input.spellcheck = false;
  return createElement(
    "label",
    "search",
    renderIcon("search"),
    input,
    createElement("kbd", { "aria-hidden": "true" }, "/"),
  );
}

/**
 * Renders a removable chip for each route parameter in `names` that is set.
 * @param {string[]} names
 */
export function renderFilterChips(names) {
  return names.filter(getParameter).map((name) => {
    const props = {
      class: "chip",
      href: buildCurrentUrl({ [name]: null }),
      "aria-label": `Remove the filter by ${name}`,
    };
    return createElement(
      "a",
      props,
      name === "focus" ? "Around one memory" : `${capitalizeText(name)}: ${getParameter(name)}`,
      renderIcon("close"),
    );
  });
}

/**
 * Renders a list row that is a link.
 * @param {import("./route.js").Params} changes Applied to the route that is current when the row is activated.
 * @param {Child} title
 * @param {Child[]} meta
 */
export function renderLinkRow(changes, title, ...meta) {
  const key = String(Object.values(changes)[0]);
  /** @type {() => void} */
  const updateHref = () => link.setAttribute("href", buildCurrentUrl(changes));
  const props = {
    class: "row",
    "data-item": true,
    "data-key": key,
    onpointerdown: updateHref,
    onfocus: updateHref,
    onclick: updateHref,
  };
  const link = createElement(
    "a",
    props,
    createElement("span", { class: "row-title", dir: "auto" }, title),
    createElement("span", "meta", ...meta),
  );
  link.ariaCurrent = key === getParameter("id") ? "true" : null;
  updateHref();
  return createElement("li", "", link);
}

/**
 * @param {MemorySummary} summary
 * @param {Child} extra
 */
export function renderMemoryRow(summary, extra = null) {
  const { id, headline, kind, status, space, group, local, rule, tags, time, host, why: match } = summary;
  return renderLinkRow(
    { id },
    renderText(headline, { words: match?.words, suspect: status === "quarantined" }),
    renderKindLabel(kind),
    status !== "active" && renderBadge(capitalizeText(status), status === "quarantined" ? "bad" : ""),
    rule && renderBadge("Always", "accent"),
    summary.in_conflict && renderBadge("Conflict", "warn"),
    summary.waiting && renderBadge("Waiting", "warn"),
    summary.stale && renderBadge("Code moved", "warn"),
    (space !== "project" || local) && renderBadge(local ? "Local" : (group ?? capitalizeText(space))),
    match
      ? createElement("span", "why", formatMatchReason(match))
      : tags.slice(0, 3).map((tag) => createElement("span", "", `#${tag}`)),
    extra,
    createElement("span", "end", host && `${host} · `, renderAge(time)),
  );
}

/** @param {NonNullable<MemorySummary["why"]>} why */
function formatMatchReason({ words, cosine, weak, rival: conflictsWithMatch }) {
  const sharedWords = [...new Set(words.map((word) => word.toLowerCase()))].slice(0, 4);
  const reasons = [
    weak && "weak match",
    conflictsWithMatch && "disagrees with a match",
    sharedWords.length > 0 && `has ${sharedWords.map((word) => `“${word}”`).join(", ")}`,
    cosine != null && cosine > 0 && `${Math.round(Math.min(cosine, 1) * 100)}% alike in meaning`,
  ];
  return capitalizeText(reasons.filter(Boolean).join(" · "));
}

/** @param {MemorySummary[]} summaries */
export const renderMemoryList = (summaries) =>
  createElement(
    "ul",
    "rows",
    summaries.map((summary) => renderMemoryRow(summary)),
  );

/**
 * Opens a dialog, which is removed when it closes.
 * @param {string} title
 * @param {(close: () => void) => Child} renderContent
 */
export function openDialog(title, renderContent) {
  const dialog = createElement("dialog", { "aria-label": title });
  replaceChildren(
    dialog,
    createElement("h2", "", title),
    renderContent(() => dialog.close()),
  );
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
