// Outline icons in a 16x16 view box.

import { createSvgElement } from "./dom.js";

const PATHS = {
  memories: "M2.5 4h11M2.5 8h11M2.5 12h7",
  rules: "M4 2.5h8v11l-4-3-4 3z",
  prompt: "M2.5 3h11v8H7l-3 2.5V11H2.5z",
  review: "M2 9l2-6h8l2 6v4H2zM2 9h3.5l1 2h3l1-2H14",
  graph:
    "M5.5 4a1.7 1.7 0 1 1-3.4 0 1.7 1.7 0 0 1 3.4 0M14 6a1.7 1.7 0 1 1-3.4 0A1.7 1.7 0 0 1 14 6M8.5 12.3a1.7 1.7 0 1 1-3.4 0 1.7 1.7 0 0 1 3.4 0M5.5 4.4l5 1.2M4.4 5.7l1.8 5M11.2 7.3L8 11",
  history: "M14 8A6 6 0 1 1 2 8a6 6 0 0 1 12 0M8 4.5V8l2.5 1.5",
  hosts: "M2 3h12v10H2zM4.5 6.5l2 1.5-2 1.5M8.5 10h3",
  sync: "M5 13V3M2.5 5.5L5 3l2.5 2.5M11 3v10M8.5 10.5L11 13l2.5-2.5",
  enrich: "M8 2l1.5 4.5L14 8l-4.5 1.5L8 14l-1.5-4.5L2 8l4.5-1.5z",
  search: "M11.5 7a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0M10.3 10.3L14 14",
  plus: "M8 3v10M3 8h10",
  minus: "M3 8h10",
  close: "M4 4l8 8M12 4l-8 8",
  check: "M3 8.5l3.5 3.5L13 4.5",
  back: "M10 3L5 8l5 5",
  keys: "M1.5 4h13v8h-13zM4 6.7h.01M6.7 6.7h.01M9.3 6.7h.01M12 6.7h.01M5 9.5h6",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function renderIcon(name) {
  return createSvgElement(
    "svg",
    { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" },
    createSvgElement("path", { d: PATHS[name] }),
  );
}
