// The URL fragment, `#/VIEW?name=value`, holds the view state, so links and the back button work. Search text is kept
// out of the browser history: it is in session storage, under the key in the `search` parameter.

/** @typedef {Record<string, string | null>} Params */

function parseRoute() {
  const { pathname, searchParams } = new URL(location.hash.slice(1).replace(/^\/+/, ""), "http://page/");
  return { name: pathname.slice(1) || "memories", params: searchParams };
}

export const getViewName = () => parseRoute().name;

/** @param {string} name */
export const getParameter = (name) =>
  (name === "q" ? sessionStorage.getItem(getSearchKey()) : parseRoute().params.get(name)) ?? "";

const getSearchKey = () => parseRoute().params.get("search") ?? "";

/**
 * Builds the URL of `view` in the current project.
 * @param {string} view
 * @param {Params} params
 */
export function buildUrl(view, params = {}) {
  const entries = Object.entries({ project: getParameter("project"), ...params, q: "" }).filter(([, value]) => value);
  const query = String(new URLSearchParams(entries));
  return `#/${view}${query && "?"}${query}`;
}

/**
 * Builds the current URL with `changes` applied to its parameters.
 * @param {Params} changes
 */
export const buildCurrentUrl = (changes) =>
  buildUrl(getViewName(), { ...Object.fromEntries(parseRoute().params), ...changes });

/** @param {string} url */
export const navigateTo = (url) => location.assign(url);

/**
 * Applies `changes` to the route without adding a browser history entry.
 * @param {Params} changes `q` is the search text.
 */
export function updateParameters({ q: searchText, ...changes }) {
  if (searchText) {
    changes.search = getSearchKey() || crypto.randomUUID();
    sessionStorage.setItem(changes.search, searchText);
  } else if (searchText !== undefined) {
    changes.search = null;
  }
  const previousUrl = location.href;
  location.replace(buildCurrentUrl(changes));
  if (searchText && location.href === previousUrl) dispatchEvent(new HashChangeEvent("hashchange"));
}
