// Finds, reads and appends to the text box that the user is editing.
// Content scripts cannot be modules, so these files share one global scope, isolated from the page.
/* exported findTextBox, appendToDraft, queryAll */

/** @param {string[]} selectors @returns {HTMLElement[]} The matches of the first selector that has any. */
function queryAll(selectors) {
  const matches = selectors.map((selector) => [...document.querySelectorAll(selector)]);
  return /** @type {HTMLElement[]} */ (matches.find((elements) => elements.length > 0) ?? []);
}

/** @param {number} ms */
function waitMilliseconds(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** Keeps only letters and digits, which editors and Markdown renderers preserve. @param {string} text */
function extractLetters(text) {
  return text.replace(/[^\p{L}\p{N}]/gu, "");
}

/**
 * Tests the tag name, because `instanceof` is false for an element of another frame.
 * @param {Element} element
 * @returns {element is HTMLTextAreaElement | HTMLInputElement}
 */
function isField(element) {
  return element.matches("textarea, input");
}

/** Whether `textBox` is editable and visible. @param {HTMLElement} textBox */
function isUsable(textBox) {
  const isEditable = isField(textBox)
    ? ["textarea", "text", "search"].includes(textBox.type) && textBox.matches(":read-write")
    : textBox.isContentEditable;
  return isEditable && isOnScreen(textBox);
}

/** @param {Element} element @returns {boolean} */
function isOnScreen(element) {
  const view = element.ownerDocument.defaultView;
  if (!view || !element.checkVisibility({ opacityProperty: true, visibilityProperty: true })) return false;
  const { top, left, bottom, right } = element.getBoundingClientRect();
  const width = Math.min(right, view.innerWidth) - Math.max(left, 0);
  const height = Math.min(bottom, view.innerHeight) - Math.max(top, 0);
  return width >= 40 && height >= 10 && (!view.frameElement || isOnScreen(view.frameElement));
}

/** @param {DocumentOrShadowRoot} root @returns {HTMLElement | null} */
function findFocusedElement(root) {
  const element = /** @type {HTMLIFrameElement | null} */ (root.activeElement);
  const inner = element?.shadowRoot ?? element?.contentDocument;
  return (inner && findFocusedElement(inner)) ?? element;
}

/** Returns the focused text box, or else the composer of `site`. @param {Site | null} site */
function findTextBox(site) {
  return (
    [findFocusedElement(document), ...queryAll(site?.composer ?? [])].find(
      (textBox) => textBox && isUsable(textBox),
    ) ?? null
  );
}

/** @param {HTMLElement} textBox */
function getDraftText(textBox) {
  if (isField(textBox)) return textBox.value;
  // Rich text editors use one paragraph per line, and `innerText` would add a blank line after each.
  const isParagraphs = [...textBox.childNodes].every((node) => node.nodeName === "P");
  const lines = isParagraphs ? /** @type {HTMLElement[]} */ ([...textBox.children]) : [textBox];
  return lines
    .map((line) => line.innerText.replace(/\n$/, ""))
    .join("\n")
    .replaceAll("\u00a0", " ");
}

/** @param {HTMLElement} textBox */
function moveCaretToEnd(textBox) {
  textBox.focus();
  if (isField(textBox)) return textBox.setSelectionRange(textBox.value.length, textBox.value.length);
  let last = textBox;
  while (last.lastChild instanceof HTMLElement && last.lastChild.matches("p, div, ul, ol, li"))
    last = last.lastChild;
  textBox.ownerDocument.getSelection()?.collapse(last, last.childNodes.length);
}

/** @param {HTMLElement} textBox @param {string} text */
function typeText(textBox, text) {
  // Firefox converts each line break to a `<br>`, which rich text editors discard.
  const isOneEdit = isField(textBox) || chrome.runtime.getURL("").startsWith("chrome-extension:");
  for (const [index, line] of (isOneEdit ? [text] : text.split("\n")).entries()) {
    if (index > 0) textBox.ownerDocument.execCommand("insertParagraph");
    if (line) textBox.ownerDocument.execCommand("insertText", false, line);
  }
}

/**
 * Appends `notes` to `textBox` through input events, so the site's editor updates its model and undo stack.
 * @param {HTMLElement} textBox
 * @param {string} notes
 * @returns {Promise<boolean>} Whether the text was inserted.
 */
async function appendToDraft(textBox, notes) {
  const initialText = getDraftText(textBox);
  const text = textBox.matches("input") ? ` ${notes.replaceAll("\n", " ")}` : `\n\n${notes}`;
  const eventOptions = { bubbles: true, cancelable: true, composed: true };
  const insertionStrategies = [
    () => typeText(textBox, text),
    () =>
      textBox.dispatchEvent(
        new InputEvent("beforeinput", { ...eventOptions, inputType: "insertText", data: text }),
      ),
    () => {
      const clipboardData = new DataTransfer();
      clipboardData.setData("text/plain", text);
      textBox.dispatchEvent(new ClipboardEvent("paste", { ...eventOptions, clipboardData }));
    },
  ];
  for (const insertText of insertionStrategies) {
    // Editors process caret moves and edits asynchronously.
    moveCaretToEnd(textBox);
    await waitMilliseconds(20);
    // Text is inserted at the focused element, and the page may have moved the focus.
    if (!textBox.contains(findFocusedElement(document)) || !isUsable(textBox)) return false;
    insertText();
    await waitMilliseconds(120);
    if (extractLetters(getDraftText(textBox)).length > extractLetters(initialText).length) return true;
  }
  return false;
}
