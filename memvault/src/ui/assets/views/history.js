// History view: the session timeline, turn search, and the turns of one session.

import { callApi, createLoader } from "../api.js";
import { createElement } from "../dom.js";
import { renderIcon } from "../icons.js";
import {
  renderBadge,
  renderButton,
  renderEmptyState,
  renderLinkRow,
  renderPageLayout,
  renderSearchBox,
  renderSection,
} from "../parts.js";
import { buildCurrentUrl, getParameter } from "../route.js";
import { renderAge, capitalizeText, formatDateTime, formatCount, renderText } from "../text.js";

const PAGE_SIZE = 50;
const MAX_RESULT_COUNT = 1000;

/** @param {Origin} origin */
const getOriginLabel = ({ host, source }) => host ?? source ?? "imported";

/** @returns {View} */
export function createHistoryView() {
  const body = createElement("div");
  let limit = PAGE_SIZE;
  const loadMoreResults = () => {
    limit = Math.min(limit * 2, MAX_RESULT_COUNT);
    loadView();
  };
  const fetchData = async () => {
    const [turn, query] = [getParameter("turn"), getParameter("q").trim()];
    if (turn) return { turn, passage: await callApi("passage", { id: turn }) };
    return query ? { found: await callApi("turns", { query }) } : { timeline: await callApi("sessions", { limit }) };
  };
  const loadContent = createLoader(body, fetchData, (response) => {
    if (response.passage) return renderTurnRange(response.passage, response.turn);
    if (response.found) return renderSearchResults(response.found);
    return [
      renderTimeline(response.timeline),
      response.timeline.more &&
        limit < MAX_RESULT_COUNT &&
        createElement("p", "more", renderButton("Show earlier sessions", loadMoreResults, { "data-key": "more" })),
    ];
  });
  let renderedTurnId = "";
  const loadView = async () => {
    await loadContent();
    if (renderedTurnId === (renderedTurnId = getParameter("turn"))) return;
    (body.querySelector(".turn.chosen") ?? body).scrollIntoView({ block: renderedTurnId ? "nearest" : "start" });
  };
  return {
    element: renderPageLayout("History", null, renderSearchBox("Search what was said", { turn: null }), body),
    load: loadView,
  };
}

/** @param {ApiResponses["sessions"]} answer */
function renderTimeline({ sessions }) {
  const hint =
    "Hooks keep each turn from now on, and `memvault history import` reads your agents' earlier transcripts.";
  if (!sessions.length) return [renderEmptyState("history", "No sessions yet", hint)];
  const formatDay = (/** @type {Session} */ { ended }) =>
    new Date(ended).toLocaleDateString(undefined, { dateStyle: "full" });
  const renderSessionRow = (/** @type {Session} */ session) =>
    renderLinkRow(
      { turn: session.id },
      renderText(session.opening),
      renderBadge(getOriginLabel(session)),
      formatCount(session.turns, "turn"),
      session.withdrawn && renderBadge("Withdrawn by an agent", "warn"),
      createElement("span", "end", new Date(session.ended).toLocaleTimeString(undefined, { timeStyle: "short" })),
    );
  const days = sessions.map(formatDay);
  return [...new Set(days)].map((day) =>
    renderSection(
      day,
      createElement("ul", "rows", sessions.filter((_, index) => days[index] === day).map(renderSessionRow)),
    ),
  );
}

/** @param {ApiResponses["turns"]} answer */
function renderSearchResults({ results }) {
  if (!results.length)
    return renderEmptyState("search", "No turn matches", "Try other words, or name a time such as “last Tuesday”.");
  const entries = results.map((hit) =>
    renderLinkRow(
      { turn: hit.id },
      renderText(hit.snippet, { words: hit.words }),
      renderBadge(getOriginLabel(hit)),
      capitalizeText(hit.speaker),
      hit.weak && createElement("span", "", "Weak match"),
      createElement("span", "end", renderAge(hit.time)),
    ),
  );
  return createElement("ul", "rows spaced", entries);
}

/**
 * @param {ApiResponses["passage"]} answer
 * @param {string} selectedTurnId
 */
function renderTurnRange({ session, turns, previous, next }, selectedTurnId) {
  /** @type {(turn: string | null, label: string) => Child} */
  const renderPagingLink = (turn, label) =>
    turn && createElement("p", "more", createElement("a", { class: "button", href: buildCurrentUrl({ turn }) }, label));
  const turnElements = turns.map(({ id, speaker, time, text }) =>
    createElement(
      "li",
      { class: id === selectedTurnId ? "turn chosen" : "turn", "data-speaker": speaker },
      createElement("p", "meta", createElement("b", "", capitalizeText(speaker)), formatDateTime(time)),
      createElement("p", { class: "turn-text", dir: "auto" }, renderText(text)),
    ),
  );
  const backLink = createElement(
    "a",
    { class: "button quiet", href: buildCurrentUrl({ turn: null }), "aria-keyshortcuts": "Escape" },
    renderIcon("back"),
    "Back",
  );
  return [
    createElement(
      "p",
      "meta session-head",
      backLink,
      renderBadge(getOriginLabel(session)),
      `${formatCount(session.turns, "turn")} from ${formatDateTime(session.started)}`,
    ),
    renderPagingLink(previous, "Earlier turns"),
    createElement("ol", "", turnElements),
    renderPagingLink(next, "Later turns"),
  ];
}
