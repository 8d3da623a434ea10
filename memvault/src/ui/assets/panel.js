// The detail panel, which shows one memory beside the current view.

import { runAction } from "./actions.js";
import { callApi, createLoader } from "./api.js";
import { getElementById, createElement } from "./dom.js";
import { openEditDialog, openMoveDialog, openSupersedeDialog } from "./editor.js";
import { renderIcon } from "./icons.js";
import { renderBadge, renderButton, renderKindLabel, renderMemoryList, renderSection } from "./parts.js";
import { navigateTo, buildCurrentUrl, buildUrl } from "./route.js";
import { getDestination, listDestinations } from "./state.js";
import { renderAge, capitalizeText, formatDateTime, formatCount, renderText, findDistinctWords } from "./text.js";

/** @type {Record<string, string>} */
const INTERFACE_LABELS = { hook: "by a hook", mcp: "by a tool", rules: "in a rules file", cli: "on the command line" };

/**
 * Builds the URL of `view`. Keeps memory `id` open unless the panel would cover the view.
 * @param {string} view
 * @param {import("./route.js").Params} params
 * @param {string} id
 */
const buildViewUrl = (view, params, id) =>
  buildUrl(view, { ...params, id: getComputedStyle(getElementById("panel")).position === "fixed" ? null : id });

/**
 * @param {string} id
 * @returns {View}
 */
export function createDetailPanel(id) {
  const [body, recipients] = [createElement("div"), createElement("div")];
  const loadBody = createLoader(body, () => callApi("memory", { id }), renderDetail);
  const loadRecipients = createLoader(recipients, () => callApi("readers", { id }).catch(() => null), renderRecipients);
  const closeButtonProps = { class: "quiet square", "aria-label": "Close", "aria-keyshortcuts": "Escape" };
  const header = createElement(
    "header",
    "panel-head",
    createElement("code", "id", id),
    createElement(
      "a",
      {
        class: "button quiet",
        href: buildViewUrl("graph", { focus: id }, id),
        title: "Links (L)",
        "aria-keyshortcuts": "L",
      },
      renderIcon("graph"),
      "Links",
    ),
    renderButton(renderIcon("close"), () => navigateTo(buildCurrentUrl({ id: null })), closeButtonProps),
  );
  return {
    element: createElement("div", "", header, createElement("div", "panel-body", body, recipients)),
    load: () => loadBody().then(loadRecipients),
  };
}

/** @param {MemoryDetail} detail */
function renderDetail(detail) {
  const { memory, successors, predecessors, conflicts, restates } = detail;
  const renderLinkedMemories = (/** @type {string} */ title, /** @type {MemorySummary[]} */ summaries) =>
    summaries.length > 0 && renderSection(title, renderMemoryList(summaries));
  return [
    createElement(
      "p",
      "meta",
      renderKindLabel(memory.kind),
      memory.status !== "active" && renderBadge(capitalizeText(memory.status)),
    ),
    createElement(
      "div",
      { class: "memory-text", dir: "auto" },
      renderText(memory.text, { suspect: Boolean(memory.threat) }),
    ),
    renderNotices(detail),
    renderActions(memory),
    renderFields(detail),
    renderLinkedMemories("Disagrees with", conflicts),
    renderLinkedMemories("Superseded by", successors),
    renderLinkedMemories("Supersedes", predecessors),
    renderLinkedMemories("Restates", restates),
    renderVersions(detail),
  ];
}

/** @param {MemoryDetail} detail */
function renderNotices({ memory, threat, conflicts }) {
  const reviewLink = createElement("a", { href: buildUrl("review") }, "Review it");
  if (memory.status === "quarantined")
    return createElement("p", "notice bad", `No agent sees this, because it ${threat}. `, reviewLink);
  if (memory.waiting)
    return createElement("p", "notice warn", "A change to this waits for your approval. ", reviewLink);
  if (conflicts.length)
    return createElement("p", "notice warn", "Agents are given both sides of its conflict. ", reviewLink);
  return memory.reason && createElement("p", "notice", "Superseded: ", renderText(memory.reason));
}

/** @param {Memory} memory */
function renderActions(memory) {
  const { id, status } = memory;
  /** @type {(label: string, key: string, onClick: () => unknown, variant?: string) => HTMLElement} */
  const renderActionButton = (label, key, onClick, variant) =>
    renderButton(label, onClick, {
      class: variant,
      title: `${label} (${key})`,
      "aria-keyshortcuts": key,
      "data-key": label,
    });
  const activeButtons = [
    renderActionButton("Edit", "E", () => openEditDialog(memory)),
    status === "active" && renderActionButton("Supersede", "S", () => openSupersedeDialog(memory)),
    renderActionButton("Move", "M", () => openMoveDialog(memory)),
    renderActionButton("Delete", "Delete", () => runAction("delete", { id }, "Deleted."), "danger"),
  ];
  const restoreButton = renderActionButton("Restore", "R", () => runAction("restore", { id }, "Restored."));
  return createElement(
    "div",
    "actions",
    status === "active" || status === "quarantined" ? activeButtons : restoreButton,
  );
}

/** @param {Memory} memory */
function renderDeliveryToggle({ id, rule, status }) {
  /** @type {(label: string, always: boolean, successMessage: string) => HTMLElement} */
  const renderChoice = (label, always, successMessage) => {
    const isSelected = always === Boolean(rule);
    const props = { "aria-pressed": String(isSelected), "aria-keyshortcuts": !isSelected && "A", "data-key": label };
    return renderButton(label, () => isSelected || runAction("edit", { id, edit: { always } }, successMessage), props);
  };
  const choices = [
    renderChoice("On demand", false, "Agents get it when it is relevant."),
    renderChoice("Always", true, "Agents get it at the start of every session."),
  ];
  return (
    status === "active" && createElement("div", { class: "segmented", role: "group", "aria-label": "Given" }, choices)
  );
}

/** @param {MemoryDetail} detail */
function renderFields({ memory, origin }) {
  const { id, rule, tags, files, block, drift } = memory;
  const destinationLabel =
    listDestinations().find(([value]) => value === getDestination(memory))?.[1] ?? capitalizeText(memory.space);
  /** @type {(name: string, value: string, label?: string) => HTMLElement} */
  const renderFilterLink = (name, value, label = value) =>
    createElement("a", { href: buildViewUrl("memories", { [name]: value }, id) }, label);
  const renderFile = (/** @type {string} */ name) => {
    const state = drift?.gone.includes(name) ? "Gone" : drift?.changed.includes(name) && "Changed since";
    return createElement("span", "file", renderFilterLink("file", name), state && renderBadge(state, "warn"));
  };
  const { author, host, session, turn, branch, commit } = origin;
  const source = memory.provenance.source ?? origin.source;
  /** @type {[string, Child][]} */
  const fields = [
    ["Given", renderDeliveryToggle(memory)],
    ["Priority", rule && String(rule.priority)],
    ["Audience", rule && (rule.audience.join(", ") || "Everyone")],
    ["Where", destinationLabel],
    ["Summary", memory.summary && renderText(memory.summary)],
    ["Tags", tags.length > 0 && tags.map((tag) => renderFilterLink("tag", tag, `#${tag}`))],
    ["Files", files.length > 0 && files.map(renderFile)],
    ["Block", block && renderFilterLink("block", block)],
    ["Stated", formatDateTime(memory.time)],
    ["Written by", [author, host].filter(Boolean).join(", with ") || "You"],
    ["Session", session && createElement("code", "", session, turn && ` · ${turn}`)],
    [
      "Commit",
      (branch || commit) && [
        createElement("code", "", [branch, commit?.slice(0, 8)].filter(Boolean).join(" · ")),
        drift?.branch && renderBadge("Unmerged", "warn"),
      ],
    ],
    ["Source", source && renderText(source)],
    ["Key", memory.key && createElement("code", "", memory.key)],
  ];
  return createElement(
    "dl",
    "facts",
    fields
      .filter(([, value]) => value)
      .map(([name, value]) => [createElement("dt", "", name), createElement("dd", "", value)]),
  );
}

/** @param {MemoryDetail} detail */
function renderVersions({ memory, versions, version_count }) {
  const allVersions = [memory, ...versions];
  const renderVersion = (/** @type {Memory} */ version, /** @type {number} */ index) => {
    const previousVersion = allVersions[index + 1];
    const restoreVersion = () =>
      runAction("restore", { id: memory.id, version: version.version }, "Went back to that version.");
    const words = previousVersion ? findDistinctWords(version.text, previousVersion.text) : [];
    return createElement(
      "li",
      "",
      createElement(
        "p",
        "meta",
        createElement(
          "b",
          "",
          previousVersion
            ? describeChange(previousVersion, version)
            : allVersions.length === version_count
              ? "Added"
              : "Earlier",
        ),
        createElement(
          "span",
          "",
          version.provenance.host && `${version.provenance.host} · `,
          renderAge(version.changed),
        ),
        createElement(
          "span",
          "end",
          index
            ? version.status === "active" && renderButton("Go back to this", restoreVersion, { class: "link" })
            : "Current",
        ),
      ),
      version.text !== previousVersion?.text &&
        createElement("p", "version-text", renderText(version.text, { words, suspect: Boolean(version.threat) })),
    );
  };
  return (
    versions.length > 0 &&
    renderSection(
      formatCount(version_count, "version"),
      createElement("ol", "timeline", allVersions.map(renderVersion)),
    )
  );
}

/**
 * @param {Memory} before
 * @param {Memory} after
 */
function describeChange(before, after) {
  if (before.text !== after.text) return "Reworded";
  if (before.status !== after.status) return after.status === "active" ? "Restored" : capitalizeText(after.status);
  if (getDestination(before) !== getDestination(after)) return "Moved";
  if (!before.rule !== !after.rule) return after.rule ? "Made a rule" : "No longer a rule";
  const fields = /** @type {const} */ (["kind", "summary", "tags", "files", "block", "rule"]);
  const changedFields = fields.filter((name) => JSON.stringify(before[name]) !== JSON.stringify(after[name]));
  return changedFields.length ? `Changed ${changedFields.join(", ")}` : "Confirmed";
}

/** @param {ApiResponses["readers"] | null} response */
function renderRecipients(response) {
  if (!response) return null;
  if (!response.total)
    return renderSection("Read by", createElement("p", "muted", "No agent has been given this in the last 90 days."));
  const recipientRows = response.readers.map(({ host, door: interfaceName, delivery, state, time }) =>
    createElement(
      "li",
      "meta",
      createElement("b", "", host),
      INTERFACE_LABELS[interfaceName],
      delivery !== "unknown" && renderBadge(capitalizeText(delivery), delivery === "delivered" ? "good" : "bad"),
      state !== "current" && renderBadge(capitalizeText(state)),
      createElement("span", "end", renderAge(time)),
    ),
  );
  return renderSection(`Read ${formatCount(response.total, "time")}`, createElement("ul", "readers", recipientRows));
}
