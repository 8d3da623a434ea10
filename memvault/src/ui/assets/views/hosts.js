// Hosts view: the integration level and delivery statistics of each host.

import { callApi, createLoader } from "../api.js";
import { createElement, createSvgElement } from "../dom.js";
import { renderBadge, renderEmptyState, renderPageLayout } from "../parts.js";
import { renderAge, capitalizeText, formatNumber, formatCount, renderText } from "../text.js";

const GRADES = {
  delivered: { variant: "good", meaning: "Memories are proven to reach its model." },
  fired: { variant: "warn", meaning: "It calls Memvault, but delivery is not proven." },
  configured: { variant: "", meaning: "Attached, and not yet heard from." },
  absent: { variant: "", meaning: "Not attached." },
};
const CHART_HEIGHT = 40;

/** @returns {View} */
export function createHostsView() {
  const list = createElement("div");
  const loadView = createLoader(
    list,
    () => callApi("hosts"),
    ({ hosts }) => {
      const isAbsent = (/** @type {HostSummary} */ host) => host.grade === "absent" && !host.problems.length;
      const attached = hosts.filter((host) => !isAbsent(host));
      attached.sort((a, b) => (b.last_seen ?? "").localeCompare(a.last_seen ?? ""));
      if (!attached.length)
        return renderEmptyState(
          "hosts",
          "No agent is attached yet",
          "Run `memhooks install`, then work as usual. Each agent's reads appear here.",
        );
      const absent = hosts.filter(isAbsent).map((host) => host.name);
      return [
        createElement(
          "p",
          "lead",
          "Graded from receipts and the hosts' own transcripts, over 90 days and all projects.",
        ),
        attached.map(renderHost),
        absent.length > 0 && createElement("p", "more muted", `Not attached: ${absent.join(", ")}.`),
      ];
    },
  );
  return { element: renderPageLayout("Hosts", null, list), load: loadView };
}

/** @param {HostSummary} host */
function renderHost({ name, grade, turns, read, delivered, tokens, verbs, hook_ms, last_seen, problems, notes, days }) {
  const statistics = [
    ["Turns", formatNumber(turns)],
    ["Read", formatNumber(read)],
    ["Proven", formatNumber(delivered)],
    ["Writes", formatNumber(verbs.write)],
    ["Tokens", formatNumber(tokens)],
    ["Hook", hook_ms ? `${Math.ceil(hook_ms.median)} ms` : "–"],
  ];
  return createElement(
    "article",
    { class: "card host", "aria-label": name },
    createElement(
      "header",
      "",
      createElement("h2", "", name),
      renderBadge(capitalizeText(grade), GRADES[grade].variant),
      createElement(
        "span",
        "muted",
        grade === "delivered" && !delivered ? "Its model has called Memvault's tools." : GRADES[grade].meaning,
      ),
      last_seen && createElement("span", "end muted", "Seen ", renderAge(last_seen)),
    ),
    last_seen &&
      createElement(
        "div",
        "host-body",
        createElement(
          "dl",
          "figures",
          statistics.map(([name, value]) =>
            createElement("div", "", createElement("dt", "", name), createElement("dd", "", value)),
          ),
        ),
        renderChart(days),
      ),
    problems.map((problem) => createElement("p", "notice bad", renderText(capitalizeText(problem)))),
    notes.map((note) => createElement("p", "muted", `${capitalizeText(note)}.`)),
  );
}

/** @param {HostSummary["days"]} days */
function renderChart(days) {
  const totals = days.map(([deliveredCount, emptyCount]) => deliveredCount + emptyCount);
  const scale = CHART_HEIGHT / Math.max(1, ...totals);
  const bars = days.map(([deliveredCount, emptyCount], index) => {
    const date = new Date();
    date.setDate(date.getDate() - (days.length - 1 - index));
    /** @type {(variant: string, height: number) => SVGElement} */
    const renderBar = (variant, height) =>
      createSvgElement("rect", { class: variant, x: index * 10, y: CHART_HEIGHT - height, width: 7, height, rx: 1 });
    const title = createSvgElement(
      "title",
      "",
      `${date.toLocaleDateString()}: ${deliveredCount} given memories, ${emptyCount} with nothing to say`,
    );
    return createSvgElement(
      "g",
      "",
      title,
      renderBar("silent", Math.max(1.5, (deliveredCount + emptyCount) * scale)),
      renderBar("given", deliveredCount * scale),
    );
  });
  const label = `${formatCount(
    totals.reduce((sum, total) => sum + total),
    "read",
  )} in ${days.length} days`;
  const svgProps = {
    viewBox: `0 0 ${days.length * 10 - 3} ${CHART_HEIGHT}`,
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": label,
  };
  const legend = createElement(
    "span",
    "end legend",
    createElement("i", "given"),
    "given",
    createElement("i", "silent"),
    "silent",
  );
  return createElement(
    "figure",
    "chart",
    createSvgElement("svg", svgProps, bars),
    createElement("figcaption", "meta", label, legend),
  );
}
