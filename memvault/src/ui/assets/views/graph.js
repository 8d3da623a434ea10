// Graph view of a subset of memories and their links. Selecting a memory, tag or file loads its neighbourhood.

import { callApi, createLoader } from "../api.js";
import { replaceChildren, createElement, createSvgElement } from "../dom.js";
import { renderFilterChips, renderEmptyState, renderPageLayout, renderSearchBox } from "../parts.js";
import { navigateTo, buildCurrentUrl, getParameter, buildUrl } from "../route.js";
import { formatCount } from "../text.js";
import { layoutGraph, getBorderPoint } from "./graph-layout.js";

/** @typedef {import("./graph-layout.js").Box & {element: HTMLElement}} Node */

const LEGEND = [
  ["supersedes", "Supersedes"],
  ["conflicts", "Conflicts"],
  ["related", "Related"],
  ["file", "Same file"],
  ["tag", "Same tag"],
];
const MARGIN = 24;
/** Labels are illegible below this scale, so a larger graph scrolls. */
const MIN_SCALE = 0.8;

/** @returns {View} */
export function createGraphView() {
  const [container, filterChips, caption] = [
    createElement("div", "stage"),
    createElement("span", "chips"),
    createElement("span", "muted"),
  ];
  /** @type {(() => void) | undefined} */
  let updateLayout;
  const fetchData = async () => {
    const request = {
      query: getParameter("q"),
      focus: getParameter("focus") || null,
      tag: getParameter("tag") || null,
      file: getParameter("file") || null,
    };
    return {
      ...(await callApi("graph", request)),
      focus: request.focus,
      isSearch: ["q", "tag", "file"].some(getParameter),
    };
  };
  const loadContent = createLoader(container, fetchData, (response) => {
    const selectionLabel = response.focus
      ? "around this one"
      : response.isSearch
        ? "from what matches"
        : "from the newest";
    caption.textContent = response.memories.length
      ? `${formatCount(response.memories.length, "memory")} ${selectionLabel}. Double-click one to go there.`
      : "";
    updateLayout = undefined;
    if (!response.memories.length && response.isSearch)
      return renderEmptyState("search", "Nothing matches", "Try other words.");
    if (!response.memories.length)
      return renderEmptyState(
        "graph",
        "Nothing to draw",
        "Memories appear here with what they replace, contradict and have in common.",
      );
    const diagram = createDiagram(response, container);
    updateLayout = diagram.updateLayout;
    queueMicrotask(updateLayout);
    return diagram.element;
  });
  new ResizeObserver(() => updateLayout?.()).observe(container);
  const legend = LEGEND.map(([link, label]) =>
    createElement(
      "span",
      "",
      createSvgElement(
        "svg",
        { viewBox: "0 0 22 6", "aria-hidden": "true" },
        createSvgElement("path", { class: `link ${link}`, d: "M0 3h22" }),
      ),
      label,
    ),
  );
  const searchBox = renderSearchBox("Draw what matches", { focus: null, tag: null, file: null });
  const element = renderPageLayout(
    "Graph",
    [filterChips, searchBox],
    container,
    createElement("p", "meta graph-key", legend, createElement("span", "end", caption)),
  );
  element.classList.add("full");
  return {
    element,
    load: () => (replaceChildren(filterChips, renderFilterChips(["focus", "tag", "file"])), loadContent()),
  };
}

/** @param {MemorySummary} card */
function renderMemoryNode({ id, headline, kind, status }) {
  const props = {
    class: `node ${status}${id === getParameter("focus") ? " focus" : ""}`,
    href: buildCurrentUrl({ id }),
    title: headline,
    "data-item": true,
    "data-key": id,
    "data-kind": kind,
    "aria-current": id === getParameter("id") && "true",
    onclick: (/** @type {MouseEvent} */ event) => {
      event.preventDefault();
      // Opening the panel shifts the node, so delay it until a double click is ruled out.
      clearTimeout(clickTimer);
      if (event.detail > 1) navigateTo(buildUrl("graph", { focus: id, id: getParameter("id") && id }));
      else
        clickTimer = setTimeout(
          () => navigateTo(buildCurrentUrl({ id })),
          event.detail && !getParameter("id") ? 220 : 0,
        );
    },
  };
  let clickTimer = 0;
  return createElement("a", props, createElement("span", { dir: "auto" }, headline.replaceAll("`", "")));
}

/**
 * @param {Graph} graph
 * @param {HTMLElement} container
 */
function createDiagram({ memories, links, hubs }, container) {
  /** @type {(element: HTMLElement) => Node} */
  const createNode = (element) => ({ element, x: 0, y: 0, width: 0, height: 0 });
  const nodesById = Object.fromEntries(memories.map((summary) => [summary.id, createNode(renderMemoryNode(summary))]));
  const nodes = Object.values(nodesById);
  const endpoints = links.map(({ from, to, link }) => ({ from: nodesById[from], to: nodesById[to], link }));
  for (const { link, name, members } of hubs) {
    const label = link === "tag" ? `#${name}` : name.split("/").pop();
    const hub = createNode(
      createElement("a", { class: `hub ${link}`, href: buildUrl("graph", { [link]: name }), title: name }, label),
    );
    nodes.push(hub);
    endpoints.push(...members.map((id) => ({ from: hub, to: nodesById[id], link })));
  }
  const edges = endpoints.map((edge) => ({ ...edge, path: createSvgElement("path", `link ${edge.link}`) }));
  const arrow = createSvgElement(
    "marker",
    { id: "arrow", viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 5, markerHeight: 5, orient: "auto" },
    createSvgElement("path", { d: "M0 0l8 4-8 4z" }),
  );
  const lines = createSvgElement(
    "svg",
    { "aria-hidden": "true" },
    arrow,
    edges.map(({ path }) => path),
  );
  const element = createElement(
    "div",
    "diagram",
    lines,
    nodes.map(({ element }) => element),
  );

  const highlightNeighbors = (/** @type {Node | null} */ centre) => {
    const incidentEdges = edges.filter(({ from, to }) => from === centre || to === centre);
    edges.forEach((edge) => edge.path.classList.toggle("dim", Boolean(centre) && !incidentEdges.includes(edge)));
    const highlightedNodes = new Set([centre, ...incidentEdges.flatMap(({ from, to }) => [from, to])]);
    nodes.forEach((other) => other.element.classList.toggle("dim", Boolean(centre) && !highlightedNodes.has(other)));
  };
  for (const node of nodes) {
    node.element.onpointerenter = node.element.onfocus = () => highlightNeighbors(node);
    node.element.onpointerleave = node.element.onblur = () => highlightNeighbors(null);
  }

  let isLaidOut = false;
  const updateLayout = () => {
    const viewport = { width: container.offsetWidth, height: container.offsetHeight };
    if (!viewport.width) return;
    if (!isLaidOut) {
      nodes.forEach((node) =>
        Object.assign(node, { width: node.element.offsetWidth, height: node.element.offsetHeight }),
      );
      layoutGraph(
        nodes,
        edges.map(({ from, to }) => [from, to]),
        { width: viewport.width - 4 * MARGIN, height: viewport.height - 4 * MARGIN },
      );
    }
    const { width, height } = positionNodes(nodes);
    for (const { from, to, path } of edges) {
      const [start, end] = [getBorderPoint(from, to), getBorderPoint(to, from)];
      path.setAttribute("d", `M${start.x} ${start.y}L${end.x} ${end.y}`);
    }
    const zoom = Math.min(
      1,
      Math.max(MIN_SCALE, Math.min((viewport.width - 4) / width, (viewport.height - 4) / height)),
    );
    Object.assign(element.style, { width: `${width}px`, height: `${height}px`, zoom });
    if (!isLaidOut)
      container.scrollTo((container.scrollWidth - viewport.width) / 2, (container.scrollHeight - viewport.height) / 2);
    isLaidOut = true;
    (element.querySelector("[aria-current]") ?? element.querySelector(".focus"))?.scrollIntoView({
      block: "nearest",
      inline: "nearest",
    });
  };
  return { element, updateLayout };
}

/**
 * Translates `nodes` to the top left corner, positions their elements, and returns the size of the diagram.
 * @param {Node[]} nodes
 */
function positionNodes(nodes) {
  const left = Math.min(...nodes.map(({ x, width }) => x - width / 2)) - MARGIN;
  const top = Math.min(...nodes.map(({ y, height }) => y - height / 2)) - MARGIN;
  for (const node of nodes) {
    [node.x, node.y] = [node.x - left, node.y - top];
    Object.assign(node.element.style, { left: `${node.x - node.width / 2}px`, top: `${node.y - node.height / 2}px` });
  }
  return {
    width: Math.max(...nodes.map(({ x, width }) => x + width / 2)) + MARGIN,
    height: Math.max(...nodes.map(({ y, height }) => y + height / 2)) + MARGIN,
  };
}
