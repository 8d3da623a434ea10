// Review view: items pending review. Each decision takes one click and can be undone.

import { runAction } from "../actions.js";
import { callApi, createLoader } from "../api.js";
import { createElement } from "../dom.js";
import { renderBadge, renderButton, renderEmptyState, renderKindLabel, renderPageLayout } from "../parts.js";
import { buildCurrentUrl } from "../route.js";
import { renderAge, formatNumber, renderText, findDistinctWords } from "../text.js";

/** @typedef {[verdict: string, label: string, done: string]} Choice */

/** @type {Record<ReviewItem["concern"] | "new rule" | "binding", {label: string, variant: string, choices: Choice[]}>} */
const REVIEW_REASONS = {
  quarantine: {
    label: "Quarantined",
    variant: "bad",
    choices: [
      ["reject", "Discard", "Discarded."],
      ["approve", "Release to agents", "Released."],
    ],
  },
  rule: {
    label: "Rule",
    variant: "accent",
    choices: [
      ["approve", "Approve", "Approved."],
      ["keep", "Refuse", "Refused."],
    ],
  },
  "new rule": {
    label: "Rule",
    variant: "accent",
    choices: [
      ["approve", "Approve", "Approved."],
      ["reject", "Discard", "Discarded."],
      ["keep", "Keep it on demand", "Kept, but not as a rule."],
    ],
  },
  conflict: {
    label: "Conflict",
    variant: "warn",
    choices: [
      ["approve", "Keep the newer", "Kept the newer memory."],
      ["reject", "Keep the older", "Kept the older memory."],
      ["keep", "Both are true", "Kept both."],
    ],
  },
  personal: {
    label: "Preference",
    variant: "",
    choices: [
      ["approve", "Use in every project", "Made personal."],
      ["reject", "Leave it here", "Left in the project."],
    ],
  },
  stale: {
    label: "Code moved",
    variant: "warn",
    choices: [
      ["approve", "Still true", "Confirmed."],
      ["reject", "Delete", "Deleted."],
    ],
  },
  binding: {
    label: "Group",
    variant: "accent",
    choices: [
      ["approve", "Let it in", "Bound to the group."],
      ["reject", "Refuse", "Refused."],
    ],
  },
};

const DIFFERENCES = {
  value: "They give different values",
  negation: "One denies what the other says",
  roles: "They swap roles",
};

/** @returns {View} */
export function createReviewView() {
  const list = createElement("div");
  const loadView = createLoader(
    list,
    () => callApi("review"),
    ({ requests, reviews, total }) => {
      const shownCount = requests.length + reviews.length;
      const hint = "Conflicts, suspect text, and rules that an agent proposes will wait here for you.";
      return [
        requests.map(({ id, group, who }) =>
          renderDecisionCard(
            "binding",
            { id },
            `An agent asks to join ${group}`,
            createElement("p", "side", `For ${who}.`),
          ),
        ),
        reviews.map(renderReviewItem),
        !shownCount && renderEmptyState("check", "Nothing waits for you", hint),
        total > shownCount &&
          createElement("p", "more muted", `${formatNumber(total - shownCount)} more follow as you settle these.`),
      ];
    },
  );
  return { element: renderPageLayout("Review", null, list), load: loadView };
}

/**
 * @param {keyof typeof REVIEW_REASONS} reviewReason
 * @param {{id: string, seen?: string}} target
 * @param {string} title
 * @param {Child} content
 */
function renderDecisionCard(reviewReason, target, title, content) {
  const { label, variant, choices } = REVIEW_REASONS[reviewReason];
  const buttons = choices.map(([decision, label, successMessage], index) => {
    const submitDecision = (/** @type {MouseEvent} */ event) =>
      // Ignore the second click of a double click, which would apply to the next item.
      event.detail > 1 || runAction("decide", { ...target, verdict: decision }, successMessage);
    return renderButton([label, createElement("kbd", { "aria-hidden": "true" }, index + 1)], submitDecision, {
      "aria-keyshortcuts": index + 1,
    });
  });
  const props = {
    class: "card review",
    tabindex: -1,
    "data-item": true,
    "data-key": `review ${target.id}`,
    "aria-label": label,
  };
  return createElement(
    "article",
    props,
    createElement("header", "", renderBadge(label, variant), createElement("h2", "", title)),
    createElement("div", "sides", content),
    createElement("footer", "actions", buttons),
  );
}

/** @param {ReviewItem} review */
function renderReviewItem({ concern: reviewReason, memory, others, seen, threat, asked }) {
  const { id, drift, conflicts, waiting: pendingChange } = memory;
  if (reviewReason === "conflict") {
    const otherText = others.map((other) => other.text).join(" ");
    const sides = [
      renderComparedMemory(memory, "Newer", otherText),
      others.map((other) =>
        renderComparedMemory(other, other.time > memory.time ? "Newer still" : "Older", memory.text),
      ),
    ];
    return renderDecisionCard(reviewReason, { id, seen }, DIFFERENCES[conflicts?.[0]?.difference ?? "value"], sides);
  }
  const files = [drift?.changed.map((file) => `${file} has changed`), drift?.gone.map((file) => `${file} is gone`)];
  const titles = {
    quarantine: `It ${threat}${asked ? `. ${asked}` : ""}`,
    rule: asked ?? "",
    personal: "This reads like your own preference",
    stale: files.flat().filter(Boolean).join(", "),
  };
  const proposedText = pendingChange?.edit.text;
  const isNewRule = reviewReason === "rule" && pendingChange?.with_text && !memory.rule && !memory.replaces?.length;
  return renderDecisionCard(isNewRule ? "new rule" : reviewReason, { id, seen }, titles[reviewReason], [
    renderComparedMemory(memory, proposedText ? "Now" : "", proposedText),
    proposedText &&
      renderComparedMemory({ ...memory, text: proposedText, threat: "unchecked" }, "Proposed", memory.text),
    others.map((other) => renderComparedMemory(other, "To be replaced")),
  ]);
}

/**
 * @param {Memory} memory
 * @param {string} label
 * @param {string | null} [comparisonText] Words of `text` that are not in `comparisonText` are highlighted.
 */
function renderComparedMemory(
  { id, text, kind, time, provenance, threat, summary, tags, files, block },
  label,
  comparisonText,
) {
  const suspect = Boolean(threat);
  // The text that caused the quarantine can be in any field.
  const metadata = suspect ? [summary, block, provenance.source, ...tags, ...files].filter(Boolean).join(" · ") : "";
  return createElement(
    "div",
    "side",
    createElement(
      "p",
      { class: "side-text", dir: "auto" },
      renderText(text, { words: comparisonText ? findDistinctWords(text, comparisonText) : [], suspect }),
    ),
    metadata && createElement("p", "muted", renderText(metadata, { suspect })),
    createElement(
      "p",
      "meta",
      label && createElement("b", "", label),
      renderKindLabel(kind),
      createElement("span", "", `${provenance.author ?? provenance.host ?? "you"} · `, renderAge(time)),
      createElement("a", { class: "end", href: buildCurrentUrl({ id }) }, "Details"),
    ),
  );
}
