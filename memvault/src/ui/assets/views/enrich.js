// Requests kinds, summaries and translations from a host's CLI. Nothing is sent until the user confirms.

import { showToast } from "../actions.js";
import { callApi, notifyChange, formatError, createLoader } from "../api.js";
import { replaceChildren, createElement } from "../dom.js";
import {
  renderButton,
  openDialog,
  renderEmptyState,
  renderPageLayout,
  renderMemoryRow,
  renderMemoryList,
  renderSection,
} from "../parts.js";
import { overview } from "../state.js";
import { formatNumber, formatCount, renderText } from "../text.js";

/**
 * The result of the last run, by project name. A run takes minutes and can outlive the view.
 * @type {Record<string, HTMLElement>}
 */
const resultElements = {};

/** @returns {View} */
export function createEnrichView() {
  const [body, resultElement] = [createElement("div"), (resultElements[overview.name ?? ""] ??= createElement("div"))];
  const requestPlan = (/** @type {HeadlessClient} */ { host }) => {
    if (resultElement.querySelector(".working")) return showToast("The last run has not finished.");
    callApi("plan", { host }).then(
      (plan) => confirmPlan(plan, resultElement),
      (error) => showToast(formatError(error)),
    );
  };
  const loadView = createLoader(
    body,
    () => callApi("pending"),
    ({ agents, counts, total, pending }) => {
      if (!total)
        return renderEmptyState(
          "enrich",
          "Nothing needs enriching",
          "Memories that lack a kind, a summary or an English translation appear here.",
        );
      const statistics = Object.entries(counts).map(([need, count]) =>
        createElement(
          "div",
          "",
          createElement("dt", "", `Need a ${need}`),
          createElement("dd", "", formatNumber(count)),
        ),
      );
      const agentButtons = agents.map((agent) => renderButton(`Ask ${agent.name}…`, () => requestPlan(agent)));
      const noAgentMessage =
        "No agent's command line is on PATH. Claude Code, Codex, Gemini CLI, Copilot CLI and OpenCode can be asked.";
      return [
        createElement(
          "p",
          "lead",
          "An agent that you already use can fill these in. You see what would be sent before anything is.",
        ),
        createElement(
          "div",
          "card queue",
          createElement("dl", "figures", statistics),
          agents.length ? createElement("div", "actions", agentButtons) : createElement("p", "muted", noAgentMessage),
        ),
        renderSection(
          `${formatCount(total, "memory")} in the queue`,
          createElement(
            "ul",
            "rows",
            pending.map(({ card: summary, needs }) =>
              renderMemoryRow(summary, createElement("span", "why", `Needs a ${needs.join(" and a ")}`)),
            ),
          ),
        ),
        total > pending.length && createElement("p", "more muted", `And ${formatNumber(total - pending.length)} more.`),
      ];
    },
  );
  return { element: renderPageLayout("Enrich", null, resultElement, body), load: loadView };
}

/**
 * @param {EnrichmentPlan} plan
 * @param {HTMLElement} resultElement
 */
function confirmPlan({ agent, memories, notice, prompts, ticket: operationId }, resultElement) {
  if (!memories) return showToast(`There is nothing that ${agent.name} may be sent.`);
  const runEnrichment = async () => {
    replaceChildren(
      resultElement,
      createElement(
        "p",
        { class: "notice working", role: "status" },
        `Waiting for ${agent.name}. This can take a few minutes.`,
      ),
    );
    const result = await callApi("enrich", { ticket: operationId }).catch((error) => ({
      written: [],
      skipped: [],
      failure: formatError(error),
    }));
    replaceChildren(resultElement, renderReport(result));
    showToast(
      result.failure ? `${agent.name} could not finish.` : `Enriched ${formatCount(result.written.length, "memory")}.`,
    );
    notifyChange();
  };
  const command = [agent.program, ...agent.args].map((word) => [createElement("span", "word", word || '""'), " "]);
  openDialog(`Send ${formatCount(memories, "memory")} to ${agent.name}?`, (close) => [
    createElement("p", "", notice),
    createElement("pre", "", command),
    createElement(
      "details",
      "",
      createElement("summary", "", "Exactly what is sent"),
      prompts.map((prompt) => createElement("pre", "", prompt)),
    ),
    createElement(
      "footer",
      "",
      renderButton("Cancel", close, { autofocus: true }),
      renderButton("Send", () => (close(), runEnrichment()), { class: "primary" }),
    ),
  ]);
}

/** @param {ApiResponses["enrich"]} result */
function renderReport({ written, skipped, failure }) {
  return [
    failure && createElement("p", { class: "notice bad", role: "alert" }, renderText(failure)),
    skipped.length > 0 &&
      createElement(
        "ul",
        "notice warn",
        skipped.map(([id, reason]) =>
          createElement("li", "", createElement("code", "", id), ` was left as it is: ${reason}.`),
        ),
      ),
    written.length > 0 &&
      renderSection(
        `Enriched ${formatCount(written.length, "memory")}, each as a new version`,
        renderMemoryList(written),
      ),
  ];
}
