// Formatting of stored text, times and counts.

import { createElement } from "./dom.js";

const WORD_PATTERN = /([\p{L}\p{N}\p{M}]+)/u;
const UNSPACED_SCRIPT_PATTERN = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;
/** Excludes joiners and variation selectors, which emoji and some scripts need. They are shown if `suspect` is set. */
const INVISIBLE_PATTERN = /((?![\n\t\u200c\u200d])[\p{Cc}\p{Cf}])/u;
const STRICT_INVISIBLE_PATTERN = /((?![\n\t])[\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}])/u;

/**
 * Splits `text` by `pattern`, which has one capture group. Maps matches with `renderMatch` and the rest with
 * `renderGap`.
 * @param {string} text
 * @param {RegExp} pattern
 * @param {(match: string) => (Node | string)[]} renderMatch
 * @param {(renderGap: string) => (Node | string)[]} renderGap
 */
function mapSegments(text, pattern, renderMatch, renderGap = (plain) => [plain]) {
  return text.split(pattern).flatMap((segment, index) => (index % 2 ? renderMatch : renderGap)(segment));
}

/**
 * Renders `text` with code spans as `<code>`, invisible characters as code points, and `words` highlighted.
 * @param {string} text
 * @param {{words?: string[], suspect?: boolean}} options
 */
export function renderText(text, { words = [], suspect = false } = {}) {
  const highlightedWords = new Set(words);
  // `words` contain only letters and digits, so they need no regex escaping.
  const unspacedWords = words.filter((word) => UNSPACED_SCRIPT_PATTERN.test(word));
  const renderHighlight = (/** @type {string} */ word) => [createElement("mark", "", word)];
  const renderWord = (/** @type {string} */ token) => {
    if (highlightedWords.has(token)) return renderHighlight(token);
    return unspacedWords.length
      ? mapSegments(token, new RegExp(`(${unspacedWords.join("|")})`), renderHighlight)
      : [token];
  };
  const renderCodePoint = (/** @type {string} */ char) => {
    return [
      createElement("span", "hidden-char", `U+${char.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`),
    ];
  };
  const renderWords = (/** @type {string} */ part) =>
    highlightedWords.size ? mapSegments(part, WORD_PATTERN, renderWord) : [part];
  const renderPlainText = (/** @type {string} */ part) =>
    mapSegments(part, suspect ? STRICT_INVISIBLE_PATTERN : INVISIBLE_PATTERN, renderCodePoint, renderWords);
  const fragment = document.createDocumentFragment();
  const nodes = mapSegments(
    text,
    /(?<!`)`([^`\n]+)`/,
    (code) => [createElement("code", "", renderPlainText(code))],
    renderPlainText,
  );
  nodes.forEach((segment) => fragment.append(segment));
  return fragment;
}

/**
 * Returns the words of `text` that are not in `other`, or none if they are more than half of `text`.
 * @param {string} text
 * @param {string} other
 */
export function findDistinctWords(text, other) {
  const splitWords = (/** @type {string} */ input) => input.split(WORD_PATTERN).filter((_, index) => index % 2);
  const otherWords = new Set(splitWords(other.toLowerCase()));
  const distinctWords = splitWords(text).filter((word) => !otherWords.has(word.toLowerCase()));
  return distinctWords.length > splitWords(text).length / 2 ? [] : distinctWords;
}

export const formatNumber = (/** @type {number} */ count) => count.toLocaleString("en");

/**
 * @param {number} count
 * @param {string} noun
 */
export const formatCount = (count, noun) =>
  `${formatNumber(count)} ${count === 1 ? noun : `${noun.replace(/y$/, "ie")}s`}`;

export const capitalizeText = (/** @type {string} */ word) => word.charAt(0).toUpperCase() + word.slice(1);

/** @param {string} time */
export const formatDateTime = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @type {[unit: string, minutes: number][]} */
const UNITS = [
  ["y", 525_600],
  ["mo", 43_800],
  ["d", 1440],
  ["h", 60],
  ["m", 1],
];

/** @param {string} time */
function formatAge(time) {
  const minutes = (Date.now() - Date.parse(time)) / 60_000;
  const unit = UNITS.find(([, length]) => minutes >= length);
  return unit ? `${Math.floor(minutes / unit[1])}${unit[0]} ago` : "just now";
}

/** @param {string} time */
export const renderAge = (time) =>
  createElement("time", { datetime: time, title: formatDateTime(time) }, formatAge(time));

export function refreshAges() {
  for (const element of document.querySelectorAll("time")) {
    const text = formatAge(element.dateTime);
    if (element.textContent !== text) element.textContent = text;
  }
}
