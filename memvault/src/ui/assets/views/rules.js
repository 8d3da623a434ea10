// Rules view: the memories that are delivered at the start of every session.

import { callApi, createLoader } from "../api.js";
import { createElement } from "../dom.js";
import { openAddDialog } from "../editor.js";
import { renderIcon } from "../icons.js";
import { renderButton, renderEmptyState, renderPageLayout, renderMemoryRow } from "../parts.js";

/** @returns {View} */
export function createRulesView() {
  const list = createElement("div");
  const addRule = () => openAddDialog({ rule: { priority: 0, audience: [] } });
  const loadView = createLoader(
    list,
    () => callApi("rules"),
    ({ results }) => {
      const hint = "A rule is given at the start of every session. Open any memory and choose Always to make it one.";
      if (!results.length)
        return renderEmptyState("rules", "No rules yet", hint, renderButton("Write a rule", addRule));
      return [
        createElement(
          "p",
          "lead",
          "Given at the start of every session, in this order. If they do not all fit, the last are left out.",
        ),
        createElement(
          "ul",
          "rows",
          results.map((summary) =>
            renderMemoryRow({ ...summary, rule: null }, summary.rule && renderRuleSettings(summary.rule)),
          ),
        ),
      ];
    },
  );
  return {
    element: renderPageLayout(
      "Rules",
      renderButton([renderIcon("plus"), "New rule"], addRule, { class: "primary" }),
      list,
    ),
    load: loadView,
  };
}

/** @param {Rule} rule */
const renderRuleSettings = ({ priority, audience }) =>
  createElement("span", "", `Priority ${priority} · for ${audience.join(", ") || "everyone"}`);
