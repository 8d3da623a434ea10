// The project switcher and the navigation links.

import { getElementById, replaceChildren, createElement } from "./dom.js";
import { renderIcon } from "./icons.js";
import { showHelp } from "./keys.js";
import { renderButton, renderSelect } from "./parts.js";
import { navigateTo, getParameter, buildUrl, getViewName } from "./route.js";
import { overview } from "./state.js";
import { formatNumber } from "./text.js";
import { VIEWS } from "./views.js";

let renderedJson = "";

export function renderSidebar() {
  // Skip unchanged renders, which would close an open project switcher.
  if (renderedJson === (renderedJson = JSON.stringify([overview, getViewName(), getParameter("project")]))) return;
  const { project, personal, unfiled, rules, review } = overview.counts;
  /** @type {Record<string, number>} */
  const counts = { memories: personal + (overview.name ? project : unfiled), rules, review };
  const links = VIEWS.map(({ name, title, group }, index) => [
    group !== VIEWS[index - 1]?.group && createElement("h2", "", group),
    createElement(
      "a",
      { href: buildUrl(name), title, "data-key": name, "aria-current": name === getViewName() && "page" },
      renderIcon(name),
      createElement("span", "label", title),
      counts[name] > 0 &&
        (name === "review"
          ? createElement("span", "count due", review > 99 ? "99+" : review)
          : createElement("span", "count", formatNumber(counts[name]))),
    ),
  ]);
  const helpButton = renderButton(
    [
      renderIcon("keys"),
      createElement("span", "label", "Shortcuts"),
      createElement("kbd", { "aria-hidden": "true" }, "?"),
    ],
    showHelp,
  );
  replaceChildren(
    getElementById("sidebar"),
    createElement("div", "brand", createElement("img", { src: "icon.svg", alt: "Memvault" }), renderProjectSwitcher()),
    links,
    helpButton,
  );
}

function renderProjectSwitcher() {
  const { project, name, projects } = overview;
  const isAmbiguousName = (/** @type {string} */ name) => projects.filter((other) => other.name === name).length > 1;
  /** @type {[string, string][]} */
  const choices = projects.map(({ id, name, dir }) => [id, isAmbiguousName(name) ? `${name} (${dir})` : name]);
  choices.sort(([, a], [, b]) => a.localeCompare(b));
  // The workspace's project has no id until its first write.
  if (!project && name) choices.unshift(["", name]);
  choices.push(["none", "No project"]);
  const onchange = () => navigateTo(buildUrl(getViewName(), { project: menu.value }));
  const menu = renderSelect(choices, project ?? (name ? "" : "none"), {
    "aria-label": "Project",
    "data-key": "project",
    onchange,
  });
  return menu;
}
