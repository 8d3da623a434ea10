// The forms that add, edit, supersede or move a memory.

import { submitWrite } from "./actions.js";
import { formatError } from "./api.js";
import { createElement } from "./dom.js";
import { renderButton, openDialog, renderSelect } from "./parts.js";
import { navigateTo, buildCurrentUrl } from "./route.js";
import { getDestination, listDestinations, overview } from "./state.js";
import { capitalizeText } from "./text.js";

/** @typedef {ReturnType<typeof readForm>} FormValues */

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {string} className
 */
const renderField = (label, control, className = "") =>
  createElement("label", `field ${className}`, createElement("span", "", label), control);

/**
 * @param {string} name
 * @param {string | null | undefined} value
 * @param {Props} props
 */
const renderInput = (name, value, props = {}) => createElement("input", { name, value, autocomplete: "off", ...props });

/** @param {HTMLFormElement} form */
function readForm(form) {
  const data = new FormData(form);
  const getText = (/** @type {string} */ name) => String(data.get(name) ?? "").trim();
  const getList = (/** @type {string} */ name) =>
    getText(name)
      .split(",")
      .map((item) => item.trim())
      .filter(Boolean);
  const always = data.has("always");
  return {
    text: getText("text"),
    kind: getText("kind") || null,
    summary: getText("summary"),
    tags: getList("tags"),
    files: getList("files"),
    block: getText("block"),
    always,
    priority: always ? Number(getText("priority")) : 0,
    audience: always ? getList("audience") : [],
    to: getText("to") || null,
    reason: getText("reason") || null,
  };
}

/** @param {string} [text] */
function renderTextField(text) {
  const placeholder = "One thing that an agent should know, worded to stand alone";
  return createElement(
    "textarea",
    { name: "text", class: "wide", rows: 4, required: true, "aria-label": "Text", placeholder },
    text,
  );
}

/** @param {Partial<Memory>} memory Initial field values. */
function renderMetadataFields({ kind, summary, tags, files, block, rule }) {
  /** @type {[string, string][]} */
  const kinds = overview.kinds.map((name) => [name, capitalizeText(name)]);
  return [
    summary && renderField("Summary", renderInput("summary", summary), "wide"),
    renderField("Kind", renderSelect(kind ? kinds : [["", "Work it out"], ...kinds], kind ?? "", { name: "kind" })),
    renderField("Block", renderInput("block", block, { placeholder: "auth-service" })),
    renderField("Tags", renderInput("tags", tags?.join(", "), { placeholder: "billing, postgres" })),
    renderField("Files", renderInput("files", files?.join(", "), { placeholder: "src/db.rs" })),
    createElement(
      "label",
      "toggle wide",
      renderInput("always", null, { type: "checkbox", checked: Boolean(rule) }),
      createElement(
        "span",
        "",
        createElement("b", "", "Always"),
        " give it at the start of every session, not only when it is relevant",
      ),
    ),
    renderField("Priority", renderInput("priority", String(rule?.priority ?? 0), { type: "number" }), "of-rule"),
    renderField(
      "Audience",
      renderInput("audience", rule?.audience.join(", "), { placeholder: "everyone, or: codex, subagents" }),
      "of-rule",
    ),
  ];
}

/**
 * @param {string} title
 * @param {Child} fields
 * @param {(values: FormValues, initialValues: FormValues) => Promise<unknown>} saveValues
 * @param {string} submitLabel
 */
function openEditor(title, fields, saveValues, submitLabel = "Save") {
  const errorNotice = createElement("p", { class: "notice bad wide", role: "alert", hidden: true });
  const submitButton = createElement("button", { class: "primary", title: "Ctrl+Enter" }, submitLabel);
  const form = createElement("form", "editor", fields, errorNotice);
  const initialValues = readForm(form);
  const dialog = openDialog(title, (close) => {
    form.append(createElement("footer", "wide", renderButton("Cancel", close), submitButton));
    return form;
  });
  const textArea = form.querySelector("textarea");
  textArea?.setSelectionRange(textArea.value.length, textArea.value.length);
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  dialog.addEventListener("cancel", (event) => {
    if (readForm(form).text !== initialValues.text && !confirm("Discard what you have written?"))
      event.preventDefault();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (submitButton.disabled) return;
    submitButton.disabled = true;
    await saveValues(readForm(form), initialValues).then(
      () => dialog.close(),
      (error) => Object.assign(errorNotice, { textContent: formatError(error), hidden: false }),
    );
    submitButton.disabled = false;
  });
}

/** @param {Partial<Memory>} initialFields */
export function openAddDialog(initialFields = {}) {
  const destinationField = renderField("Where", renderSelect(listDestinations(), "", { name: "to" }), "wide");
  openEditor(
    initialFields.rule ? "New rule" : "New memory",
    [renderTextField(), destinationField, renderMetadataFields(initialFields)],
    ({ always, priority, audience, ...fields }) =>
      submitWrite("add", { ...fields, rule: always ? { priority, audience } : null }, "Saved."),
  );
}

/**
 * The form has no metadata fields, because the successor inherits every field that is empty.
 * @param {Memory} memory
 */
export function openSupersedeDialog({ id, text }) {
  const reasonField = renderField("Why it no longer holds", renderInput("reason", "", { required: true }), "wide");
  const note = createElement(
    "p",
    "muted wide",
    "The new memory takes the old one's place and labels. The old one is kept, out of recall.",
  );
  openEditor("Supersede: what is true now?", [renderTextField(text), reasonField, note], async ({ text, reason }) => {
    const { card: successor } = await submitWrite("add", { text, reason, replaces: id }, "Saved.");
    if (successor) navigateTo(buildCurrentUrl({ id: successor.id }));
  });
}

/**
 * Uses radio buttons and a submit button. A `<select>` would move `memory` on each arrow key, including into shared
 * spaces.
 * @param {Memory} memory
 */
export function openMoveDialog(memory) {
  const choices = listDestinations().map(([value, label]) => {
    const checked = value === getDestination(memory);
    return createElement(
      "label",
      "toggle wide",
      renderInput("to", value, { type: "radio", required: true, checked, autofocus: checked }),
      createElement("b", "", label),
    );
  });
  openEditor("Where should it be?", choices, ({ to }) => submitWrite("move", { id: memory.id, to }, "Moved."), "Move");
}

/** @param {Memory} memory */
export function openEditDialog(memory) {
  openEditor("Edit memory", [renderTextField(memory.text), renderMetadataFields(memory)], (values, initialValues) => {
    const isChanged = (/** @type {[string, unknown]} */ [name, value]) =>
      JSON.stringify(value) !== JSON.stringify(initialValues[/** @type {keyof FormValues} */ (name)]);
    const changes = Object.fromEntries(Object.entries(values).filter(isChanged));
    const version = "text" in changes ? memory.version : null;
    return submitWrite("edit", { id: memory.id, edit: changes, version }, "Saved.");
  });
}
