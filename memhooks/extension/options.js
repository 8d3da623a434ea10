// The settings form, used as the toolbar popup and the options page. Each change is saved immediately.

import { SUPPORTS_BUTTON, loadSettings, saveSettings } from "./settings.js";
import { SITES } from "./sites.js";
import * as vault from "./vault.js";

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} elementType
 */
function requireElement(selector, elementType) {
  const element = document.querySelector(selector);
  if (!(element instanceof elementType)) throw new Error(`options.html has no ${selector}`);
  return element;
}

const form = requireElement("form", HTMLFormElement);
const personal = requireElement("[name=personal]", HTMLInputElement);
const rules = requireElement("[name=rules]", HTMLInputElement);
const project = requireElement("[name=project]", HTMLSelectElement);
const destination = requireElement("[name=destination]", HTMLSelectElement);
/** @type {VaultStatus["projects"]} */
let projects = [];

/** @param {"button" | "capture"} name @param {Site} site */
const getSiteCheckbox = (name, site) => requireElement(`[name=${name}][value=${site.id}]`, HTMLInputElement);

/** @param {Site} site */
function addSiteRow(site) {
  const row = document.importNode(requireElement("template", HTMLTemplateElement).content, true);
  row.querySelector("th")?.append(site.name);
  for (const input of row.querySelectorAll("input")) {
    input.value = site.id;
    input.ariaLabel = `${input.name === "button" ? "Recall button" : "Keep history"} on ${site.name}`;
  }
  requireElement("tbody", HTMLElement).append(row);
}

/** @param {Settings} settings */
function renderSettings(settings) {
  const options = projects.map(({ id, name, dir }) => {
    const isAmbiguous = projects.some((other) => other.name === name && other.id !== id);
    return new Option(isAmbiguous ? `${name} (${dir})` : name, id);
  });
  const selectedProject = projects.find(({ id }) => id === settings.project);
  // Keep `settings.project` selected while the vault is unreachable.
  if (settings.project && !selectedProject) options.push(new Option("Not found", settings.project));
  project.replaceChildren(new Option("None", ""), ...options);
  project.value = settings.project ?? "";
  renderProjectNote(selectedProject, settings.personal);

  Object.assign(destination.options[1], {
    text: selectedProject?.name ?? "The project",
    disabled: !settings.project,
  });
  destination.value = settings.savesToProject ? "project" : "personal";
  [personal.checked, rules.checked] = [settings.personal, settings.rules];
  for (const site of SITES) {
    getSiteCheckbox("button", site).checked = !settings.withoutButton.includes(site.id);
    getSiteCheckbox("capture", site).checked = settings.captured.includes(site.id);
  }
}

/** @param {VaultStatus["projects"][number] | undefined} selectedProject @param {boolean} withPersonal */
function renderProjectNote(selectedProject, withPersonal) {
  const note = requireElement("#project-note", HTMLElement);
  const limit = selectedProject?.hosts.length ? `Open only to ${selectedProject.hosts.join(", ")}` : "";
  const warning = selectedProject?.off ? "Turned off for every agent" : limit;
  note.classList.toggle("warning", warning !== "");
  note.textContent = warning || (selectedProject && withPersonal ? "With its groups" : "");
}

/** @returns {Settings} */
function readForm() {
  return {
    personal: personal.checked,
    project: project.value || null,
    savesToProject: project.value !== "" && destination.value === "project",
    rules: rules.checked,
    withoutButton: SITES.filter((site) => !getSiteCheckbox("button", site).checked).map((site) => site.id),
    captured: SITES.filter((site) => getSiteCheckbox("capture", site).checked).map((site) => site.id),
  };
}

/** @param {Error} error */
function showError({ message }) {
  const renderCode = (/** @type {string} */ textContent) =>
    Object.assign(document.createElement("code"), { textContent });
  const errorElement = requireElement("#problem", HTMLElement);
  errorElement.replaceChildren(
    ...message.split("`").map((part, index) => (index % 2 ? renderCode(part) : part)),
  );
  errorElement.hidden = false;
}

/** Reloads the vault status and the settings, which another open copy of this form may have changed. */
async function refreshConnection() {
  const connection = requireElement("#connection", HTMLElement);
  const status = await vault.getStatus().catch(showError);
  connection.textContent = connection.title = status ? `Connected to ${status.vault}` : "Not connected";
  connection.classList.toggle("connected", Boolean(status));
  if (status) requireElement("#problem", HTMLElement).hidden = true;
  projects = status?.projects ?? [];
  renderSettings(await loadSettings());
}

document.body.classList.toggle("popup", location.search === "?popup");
document.body.classList.toggle("no-button", !SUPPORTS_BUTTON);
SITES.forEach(addSiteRow);
renderSettings(await loadSettings());

form.addEventListener("change", () => {
  const settings = readForm();
  renderSettings(settings);
  saveSettings(settings).catch(showError);
});
requireElement("#recall", HTMLElement).addEventListener("click", async () => {
  const [tab] = await chrome.tabs.query({ active: true, currentWindow: true });
  chrome.runtime.sendMessage({ tabId: tab.id });
  close();
});
addEventListener("focus", refreshConnection);
refreshConnection();

const shortcut = (await chrome.commands.getAll()).find((command) => command.name === "recall")?.shortcut;
requireElement("kbd", HTMLElement).textContent = shortcut ?? "";
requireElement("#shortcut", HTMLElement).hidden = !shortcut;
