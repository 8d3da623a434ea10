// Memories view: incremental search, or a list with the newest memory first.

import { callApi, createLoader } from "../api.js";
import { replaceChildren, createElement } from "../dom.js";
import { openAddDialog } from "../editor.js";
import { renderIcon } from "../icons.js";
import {
  renderButton,
  renderFilterChips,
  renderEmptyState,
  renderFilter,
  renderPageLayout,
  renderMemoryList,
  renderSearchBox,
} from "../parts.js";
import { updateParameters, buildCurrentUrl, getParameter, buildUrl } from "../route.js";
import { overview } from "../state.js";
import { capitalizeText, formatNumber, formatCount, renderText } from "../text.js";

const PAGE_SIZE = 50;
const MAX_RESULT_COUNT = 1000;
const FILTERS = ["kind", "space", "status", "since", "tag", "block", "file"];

/** @returns {View} */
export function createMemoriesView() {
  const [list, filterChips] = [createElement("div"), createElement("span", "chips")];
  let [limit, requestKey] = [PAGE_SIZE, ""];
  const searchMemories = () => {
    const activeFilters = Object.fromEntries(
      [...FILTERS, "mode"].filter(getParameter).map((name) => [name, getParameter(name)]),
    );
    const args = { ...activeFilters, query: getParameter("q"), no_gate: Boolean(getParameter("all")) };
    if (requestKey !== (requestKey = JSON.stringify(args))) limit = PAGE_SIZE;
    return callApi("search", { ...args, limit }).then((response) => ({ ...response, asked: requestKey }));
  };
  const loadMoreResults = () => {
    limit = Math.min(limit * 2, MAX_RESULT_COUNT);
    loadView();
  };
  const loadView = createLoader(list, searchMemories, ({ results, more }) => [
    results.length ? renderMemoryList(results) : renderNoResults(),
    more &&
      limit < MAX_RESULT_COUNT &&
      createElement("p", "more", renderButton("Show more", loadMoreResults, { "data-key": "more" })),
    more &&
      limit === MAX_RESULT_COUNT &&
      createElement(
        "p",
        "more muted",
        `These are the first ${formatNumber(MAX_RESULT_COUNT)}. Search or filter to find others.`,
      ),
  ]);
  const element = renderPageLayout(
    "Memories",
    renderButton([renderIcon("plus"), "New memory"], () => openAddDialog(), {
      class: "primary",
      title: "New memory (N)",
    }),
    renderSearchBox("Search by words or by meaning", { all: null }),
    createElement("div", "filters", renderFilters(), filterChips),
    overview.no_model &&
      createElement(
        "p",
        "notice",
        renderText(`Search is by keyword until the model is there. \`memvault model fetch\` gets it.`),
      ),
    list,
  );
  return {
    element,
    load: () => (replaceChildren(filterChips, renderFilterChips(["tag", "block", "file"])), loadView()),
  };
}

function renderFilters() {
  /** @type {(values: string[]) => [string, string][]} */
  const buildChoices = (values) => values.map((value) => [value, capitalizeText(value)]);
  return [
    renderFilter("space", "Space", [["", "All spaces"], ...buildChoices(["project", "personal", "group", "unfiled"])]),
    renderFilter("kind", "Kind", [["", "Any kind"], ...buildChoices(overview.kinds)]),
    renderFilter("status", "Status", [["", "Active"], ...buildChoices(["superseded", "quarantined", "deleted"])]),
    renderFilter("since", "Stated", [
      ["", "Any time"],
      ["1d", "Past day"],
      ["7d", "Past week"],
      ["30d", "Past month"],
    ]),
    renderFilter("mode", "Match by", [
      ["", "Words and meaning"],
      ["keyword", "Words only"],
      ["semantic", "Meaning only"],
    ]),
  ];
}

function renderNoResults() {
  const clearFiltersLink =
    FILTERS.some(getParameter) &&
    createElement(
      "a",
      { class: "button", href: buildUrl("memories", { search: getParameter("search") }) },
      "Clear the filters",
    );
  if (getParameter("q").trim()) {
    const showClosestButton =
      !getParameter("all") && renderButton("Show the closest anyway", () => updateParameters({ all: "1" }));
    return renderEmptyState(
      "search",
      "Nothing matches",
      "Memvault would rather say nothing than guess.",
      createElement("div", "actions", showClosestButton, clearFiltersLink),
    );
  }
  if (clearFiltersLink)
    return renderEmptyState("search", "Nothing here", "No memory passes these filters.", clearFiltersLink);
  if (!overview.name && overview.projects.length) {
    const links = overview.projects
      .slice(0, 12)
      .map(({ id, name }) => createElement("a", { class: "button", href: buildCurrentUrl({ project: id }) }, name));
    const hint = `You have no personal memories yet. The vault knows ${formatCount(overview.projects.length, "project")}.`;
    return renderEmptyState("memories", "Choose a project", hint, createElement("div", "actions", links));
  }
  const hint = "Tell an agent “remember that…”, or bring in the notes that you have with `memvault import .`";
  return renderEmptyState(
    "memories",
    "No memories yet",
    hint,
    renderButton("Write the first one", () => openAddDialog()),
  );
}
