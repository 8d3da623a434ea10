// Prompt view: previews the packet for a prompt.

import { callApi, createLoader } from "../api.js";
import { createElement } from "../dom.js";
import { renderEmptyState, renderFilter, renderPageLayout, renderMemoryList, renderSection } from "../parts.js";
import { updateParameters, getParameter } from "../route.js";
import { overview } from "../state.js";
import { formatCount } from "../text.js";

/** @returns {View} */
export function createPromptView() {
  const result = createElement("div");
  const label = "What would this prompt be given?";
  /** @type {() => void} */
  const oninput = () => updateParameters({ q: field.value });
  const field = createElement("textarea", {
    class: "prompt",
    rows: 3,
    placeholder: label,
    "aria-label": label,
    "data-param": "q",
    oninput,
  });
  const fetchData = async () => {
    const args = {
      prompt: getParameter("q"),
      host: getParameter("host") || null,
      subagent: Boolean(getParameter("role")),
    };
    return { ...(await callApi("context", args)), isStart: !args.prompt.trim() };
  };
  /** @type {[string, string][]} */
  const hosts = overview.hosts.map((host) => [host, host]);
  const filters = createElement(
    "div",
    "filters",
    renderFilter("host", "Host", [["", "Any host"], ...hosts]),
    renderFilter("role", "Role", [
      ["", "Main agent"],
      ["subagent", "Subagent"],
    ]),
  );
  return {
    element: renderPageLayout("Try a prompt", null, field, filters, result),
    load: createLoader(result, fetchData, renderPacket),
  };
}

/** @param {ApiResponses["context"] & {isStart: boolean}} answer */
function renderPacket({ text, given: delivered, held_back, rules_left_out, isStart }) {
  const [rules, recalled] = [delivered.filter((summary) => summary.rule), delivered.filter((summary) => !summary.rule)];
  const emptyState = isStart
    ? renderEmptyState(
        "prompt",
        "A session would start with nothing",
        "Rules and the newest memories appear here once there are some.",
      )
    : createElement("p", "notice", "Nothing is recalled: no memory is likely enough to help with this prompt.");
  return [
    rules_left_out > 0 &&
      createElement(
        "p",
        "notice warn",
        `${formatCount(rules_left_out, "rule")} did not fit. Shorten some, or change their priorities.`,
      ),
    recalled.length > 0 &&
      renderSection(
        isStart ? "The digest that starts a session" : "Recalled for this prompt",
        renderMemoryList(recalled),
      ),
    (isStart ? !text : !recalled.length) && emptyState,
    rules.length > 0 && renderSection("Rules, given once a session", renderMemoryList(rules)),
    held_back.length > 0 && renderSection("Held back, but found if the agent searches", renderMemoryList(held_back)),
    text &&
      renderSection(
        `What the model reads: about ${formatCount(Math.ceil(text.length / 4), "token")}`,
        createElement("pre", "", text),
      ),
  ];
}
