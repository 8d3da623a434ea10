// Re-renders the view and the detail panel when the route or the vault changes.

import { formatError, vaultEvents, startPolling } from "./api.js";
import { getElementById, replaceChildren, createElement, queryItems } from "./dom.js";
import { registerKeyListener } from "./keys.js";
import { createDetailPanel } from "./panel.js";
import { renderEmptyState } from "./parts.js";
import { buildCurrentUrl, getParameter, getViewName } from "./route.js";
import { renderSidebar } from "./sidebar.js";
import { overview, refreshOverview } from "./state.js";
import { refreshAges } from "./text.js";
import { VIEWS } from "./views.js";

/** An element in which one view at a time is mounted. */
class ViewContainer {
  /** @type {View | null} */
  #view = null;
  #identity = "";
  #loadKey = "";

  /** @param {string} id */
  constructor(id) {
    this.element = getElementById(id);
  }

  /**
   * @param {string} identity When it changes, `createView` is called.
   * @param {() => View | null} createView
   * @param {string} loadKey When it changes, the view is reloaded.
   * @returns {boolean} Whether `createView` was called.
   */
  showView(identity, createView, loadKey) {
    const isNew = this.#identity !== identity;
    if (isNew) {
      this.#view = createView();
      this.element.replaceChildren(this.#view?.element ?? "");
      this.element.hidden = !this.#view;
      this.element.scrollTop = 0;
    }
    if (isNew || this.#loadKey !== loadKey) this.#view?.load();
    [this.#identity, this.#loadKey] = [identity, loadKey];
    return isNew;
  }
}

const [mainContainer, panelContainer] = [new ViewContainer("view"), new ViewContainer("panel")];
/** The number of `change` events received. */
let revision = 0;
let loadedOverviewKey = "";

async function renderPage() {
  const project = getParameter("project");
  const overviewKey = `${revision} ${project}`;
  if (loadedOverviewKey !== overviewKey) {
    try {
      await refreshOverview();
    } catch (error) {
      return showFailure(error);
    }
    // A newer `renderPage` call has started.
    if (overviewKey !== `${revision} ${getParameter("project")}`) return;
    loadedOverviewKey = overviewKey;
  }
  const view = VIEWS.find(({ name }) => name === getViewName()) ?? VIEWS[0];
  const id = getParameter("id");
  document.title = `${view.title} · ${overview.name ?? "No project"} · Memvault`;
  renderSidebar();
  const wasInPanel = panelContainer.element.contains(document.activeElement);
  const isNewView = mainContainer.showView(
    `${project} ${view.name}`,
    view.open,
    `${revision} ${buildCurrentUrl({ id: null })} ${getParameter("q")}`,
  );
  const isNewPanel = panelContainer.showView(
    `${project} ${id}`,
    () => (id ? createDetailPanel(id) : null),
    String(revision),
  );
  // Keyboard scrolling needs the focus. The project menu keeps it, because its arrow keys change the view.
  if (wasInPanel && isNewPanel) (id ? panelContainer : mainContainer).element.focus();
  else if (isNewView && !document.activeElement?.matches("#sidebar select")) mainContainer.element.focus();
  for (const item of queryItems(mainContainer.element)) {
    if (wasInPanel && !id && item.ariaCurrent) item.focus();
    item.ariaCurrent = item.dataset.key === id ? "true" : null;
  }
  syncFieldsWithRoute();
  refreshAges();
}

/** Sets each `data-param` field to the value of its route parameter. */
function syncFieldsWithRoute() {
  for (const field of /** @type {NodeListOf<HTMLInputElement>} */ (
    mainContainer.element.querySelectorAll("[data-param]")
  )) {
    const value = getParameter(field.dataset.param ?? "");
    if (field.value !== value) field.value = value;
    field.classList.toggle("set", Boolean(value));
  }
}

/** @param {unknown} error */
function showFailure(error) {
  const element = createElement("div", "page");
  const backLink =
    getParameter("project") && createElement("a", { class: "button", href: "#/" }, "Back to where you started");
  replaceChildren(element, renderEmptyState("review", "This cannot be shown", formatError(error), backLink));
  loadedOverviewKey = "";
  mainContainer.showView(`failure ${formatError(error)}`, () => ({ element, load() {} }), "");
  panelContainer.showView("", () => null, "");
}

addEventListener("hashchange", renderPage);
vaultEvents.addEventListener("change", () => {
  revision++;
  renderPage();
});
registerKeyListener();
await startPolling();
renderPage();
