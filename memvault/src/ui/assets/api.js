// API client, and polling for vault changes.

import { getElementById, replaceChildren, createElement } from "./dom.js";
import { getParameter } from "./route.js";

const HEARTBEAT_INTERVAL_MS = 2000;
/** Receipts, history, cited files and relative times change without changing the heartbeat's change token. */
const REFRESH_INTERVAL_MS = 30_000;

/** Fires `change` after a write by any process, on window focus, and every `REFRESH_INTERVAL_MS`. */
export const vaultEvents = new EventTarget();

export const notifyChange = () => vaultEvents.dispatchEvent(new Event("change"));

/**
 * @param {string} path
 * @param {object} body
 * @param {RequestInit} options
 */
async function postJson(path, body, options = {}) {
  const request = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, { ...request, ...options });
  const isJson = response.headers.get("content-type") === "application/json";
  const responseBody = isJson ? await response.json() : { error: await response.text() };
  if (!response.ok) throw new Error(responseBody.error);
  return responseBody;
}

/**
 * @template {keyof ApiResponses} Name
 * @param {Name} name
 * @param {object} args
 * @returns {Promise<ApiResponses[Name]>}
 */
export function callApi(name, args = {}) {
  const project = getParameter("project");
  return postJson(`api/${name}${project && `?${new URLSearchParams({ project })}`}`, args);
}

/** @param {unknown} error */
export function formatError(error) {
  const text = error instanceof Error ? error.message : String(error);
  return text.replace(/^./, (first) => first.toUpperCase()).replace(/[^.]$/, "$&.");
}

/**
 * Returns a function that renders the result of `fetchData` into `element`. It keeps at most one request in flight,
 * discards stale responses, and skips rendering if the response is unchanged.
 * @template T
 * @param {HTMLElement} element
 * @param {() => Promise<T>} fetchData
 * @param {(response: T) => Child} renderResponse
 */
export function createLoader(element, fetchData, renderResponse) {
  let [latestRequestId, renderedJson] = [0, ""];
  /** @type {Promise<{response: T} | {failure: string}> | undefined} */
  let pendingRequest;
  return async () => {
    const requestId = ++latestRequestId;
    element.ariaBusy = "true";
    if (pendingRequest) await pendingRequest;
    // `fetchData` reads the route, which may have changed to another view during the wait.
    if (requestId !== latestRequestId || !element.isConnected) return;
    pendingRequest = fetchData().then(
      (response) => ({ response }),
      (error) => ({ failure: formatError(error) }),
    );
    const result = await pendingRequest;
    if (requestId !== latestRequestId) return;
    element.ariaBusy = null;
    if (renderedJson === (renderedJson = JSON.stringify(result))) return;
    replaceChildren(
      element,
      "response" in result
        ? renderResponse(result.response)
        : createElement("p", { class: "notice bad", role: "alert" }, result.failure),
    );
  };
}

/** Polls the change token. The heartbeats also report to the server whether this tab is open. */
export function startPolling() {
  let tabId = crypto.randomUUID();
  /** @type {string | null | undefined} */
  let changeToken;
  let lastRefreshTime = Date.now();
  async function sendHeartbeat() {
    const response = await postJson("pulse", { tab: tabId }).catch(() => null);
    getElementById("stopped").hidden = response !== null;
    if (!response) return;
    if (
      (changeToken !== undefined && changeToken !== response.stamp) ||
      Date.now() - lastRefreshTime > REFRESH_INTERVAL_MS
    ) {
      lastRefreshTime = Date.now();
      notifyChange();
    }
    changeToken = response.stamp;
  }
  const sendHeartbeatIfVisible = () => document.hidden || sendHeartbeat();
  setInterval(sendHeartbeatIfVisible, HEARTBEAT_INTERVAL_MS);
  document.addEventListener("visibilitychange", sendHeartbeatIfVisible);
  addEventListener("focus", () => {
    lastRefreshTime = 0;
    sendHeartbeat();
  });
  addEventListener("pagehide", () => {
    postJson("pulse", { tab: tabId, closing: true }, { keepalive: true }).catch(() => {});
  });
  addEventListener("pageshow", (event) => event.persisted && (tabId = crypto.randomUUID()));
  return sendHeartbeat();
}
