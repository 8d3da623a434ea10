// DOM construction. Strings become text nodes, so stored text is never parsed as HTML.

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
function convertToNodes(child) {
  if (Array.isArray(child)) return child.flatMap(convertToNodes);
  if (child instanceof Node) return [child];
  return child || child === 0 ? [String(child)] : [];
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Props | string} props Attributes and `onevent` listeners, or a class name.
 * @param {Child[]} children
 */
function populateElement(element, props, children) {
  for (const [name, value] of Object.entries(typeof props === "string" ? { class: props || null } : props)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...convertToNodes(children));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Props | string} props
 * @param {Child[]} children
 */
export function createElement(tag, props = "", ...children) {
  return populateElement(document.createElement(tag), props, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Props | string} props
 * @param {Child[]} children
 */
export function createSvgElement(tag, props = "", ...children) {
  return populateElement(document.createElementNS("http://www.w3.org/2000/svg", tag), props, children);
}

/**
 * Replaces the children of `parent` and restores the focus: to the element with the same `data-key`, else to the item
 * at the same index, else to the enclosing pane.
 * @param {HTMLElement} parent
 * @param {Child[]} children
 */
export function replaceChildren(parent, ...children) {
  const focused = parent.contains(document.activeElement) ? document.activeElement : null;
  const key = focused?.closest("[data-key]")?.getAttribute("data-key");
  const previousItems = queryItems(parent);
  // After "Show more", focus the first appended item.
  const focusedIndex =
    key === "more" ? previousItems.length : previousItems.findIndex((item) => item.contains(focused));
  parent.replaceChildren(...convertToNodes(children));
  if (!focused) return;
  const currentItems = queryItems(parent);
  const elementWithSameKey =
    key &&
    !(key === "more" && currentItems.length > previousItems.length) &&
    parent.querySelector(`[data-key="${CSS.escape(key)}"]`);
  const focusTarget =
    elementWithSameKey ||
    currentItems[Math.min(focusedIndex, currentItems.length - 1)] ||
    parent.closest("main, aside");
  if (focusTarget instanceof HTMLElement) focusTarget.focus({ preventScroll: true });
}

/**
 * Returns the keyboard-navigable items in `parent`.
 * @param {Element} parent
 */
export function queryItems(parent) {
  return /** @type {HTMLElement[]} */ ([...parent.querySelectorAll("[data-item]")]);
}

/** @param {string} id */
export function getElementById(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}
