// Sync view: changes pending import from, or export to, the project's repository.

import { callApi, createLoader } from "../api.js";
import { createElement } from "../dom.js";
import { renderBadge, renderButton, renderEmptyState, renderPageLayout, renderSection } from "../parts.js";
import { capitalizeText, formatNumber, formatCount, renderText } from "../text.js";

/** @type {Record<string, [title: string, advice: string]>} */
const STATES = {
  "no project": ["Choose a project", "A project's memories travel in its own repository."],
  off: [
    "This project is not shared",
    "`memvault sync init` lets its memories travel with the repository, as small text files. Local and personal memories never do.",
  ],
  offered: [
    "Your team shares memories here",
    "This repository came with memories. `memvault sync init` agrees to import them.",
  ],
  large: ["This project is large", "Comparing it with the repository reads every memory, and can take some seconds."],
};

/** @returns {View} */
export function createSyncView() {
  const body = createElement("div");
  let isFullComparison = false;
  const runFullComparison = () => {
    isFullComparison = true;
    loadView();
  };
  const loadView = createLoader(
    body,
    () => callApi("sync", { all: isFullComparison }),
    (response) => {
      if (response.state !== "on")
        return renderEmptyState(
          "sync",
          ...STATES[response.state],
          response.state === "large" && renderButton("Compare now", runFullComparison),
        );
      const { dir, incoming, outgoing } = response;
      const problems = [...new Set([...incoming.problems, ...outgoing.problems])];
      if (!incoming.total && !outgoing.total && !problems.length)
        return renderEmptyState("check", "Nothing waits", `The vault agrees with \`${dir}\`.`);
      return [
        createElement(
          "p",
          "lead",
          renderText(`Run \`memvault sync\` to exchange these with \`${dir}\`, then commit that folder.`),
        ),
        problems.map((problem) => createElement("p", "notice bad", renderText(problem))),
        renderSyncDirection("to import", incoming),
        renderSyncDirection("to export", outgoing),
        outgoing.excluded > 0 &&
          createElement(
            "p",
            "more muted",
            `The folder's config leaves out ${formatCount(outgoing.excluded, "memory")}.`,
          ),
      ];
    },
  );
  // A large project is compared only on request, not on each `change` event.
  return {
    element: renderPageLayout("Sync", renderButton("Look again", loadView), body),
    load: () => isFullComparison || loadView(),
  };
}

/**
 * @param {string} directionLabel
 * @param {SyncDirection} way
 */
function renderSyncDirection(directionLabel, { total, changes }) {
  const entries = changes.map(({ action, author, text, rule }) =>
    createElement(
      "li",
      "row change",
      createElement(
        "span",
        { class: "row-title", dir: "auto" },
        renderText(text ?? "A memory is taken out of recall."),
      ),
      createElement(
        "span",
        "meta",
        author,
        rule && renderBadge("Always", "accent"),
        renderBadge(action === "add" ? "New" : capitalizeText(action), action === "add" ? "good" : ""),
      ),
    ),
  );
  const overflowNotice =
    total > changes.length && createElement("p", "more muted", `And ${formatNumber(total - changes.length)} more.`);
  return renderSection(
    total ? `${formatCount(total, "change")} ${directionLabel}` : `Nothing ${directionLabel}`,
    createElement("ul", "rows", entries),
    overflowNotice,
  );
}
