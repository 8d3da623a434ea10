// Background script: the only component that content scripts can message. The site comes from the sender's
// URL and the spaces from the settings, never from a message. No message changes a setting.

import { drawIcon } from "./icon.js";
import { SUPPORTS_BUTTON, loadSettings } from "./settings.js";
import { DEFAULT_SITE, findSite } from "./sites.js";
import * as vault from "./vault.js";

/** Tabs in which the user requested a recall through the browser's UI. Each entry authorizes one recall. */
const authorizedTabIds = new Set();

/**
 * Sends `message` to tab `tabId`, injecting the content scripts if they are not loaded.
 * @param {number} tabId
 * @param {BackgroundMessage} message
 */
async function sendToTab(tabId, message) {
  const sendMessage = () => chrome.tabs.sendMessage(tabId, message, { frameId: 0 });
  try {
    return await sendMessage();
  } catch {
    const files = chrome.runtime.getManifest().content_scripts?.[0].js ?? [];
    await chrome.scripting.executeScript({ target: { tabId }, files: files.map(getPathname) });
    return sendMessage();
  }
}

/** Firefox returns the manifest's paths as absolute URLs. @param {string} file */
const getPathname = (file) => new URL(file, location.href).pathname;

/**
 * Shows `text` in the page, or on the toolbar button if scripts cannot run in the page.
 * @param {number} tabId
 * @param {string} text
 * @param {boolean} isError
 */
async function showMessage(tabId, text, isError) {
  await sendToTab(tabId, { type: "say", text, isProblem: isError }).catch(async () => {
    await chrome.action.setBadgeText({ tabId, text: isError ? "!" : "✓" });
    await chrome.action.setTitle({ tabId, title: `Memvault: ${text}` });
  });
}

/** @param {number} tabId */
async function recallIntoTab(tabId) {
  authorizedTabIds.add(tabId);
  await sendToTab(tabId, { type: "recall" }).catch(() =>
    showMessage(tabId, "Extensions cannot type on this page.", true),
  );
  authorizedTabIds.delete(tabId);
}

/** @param {SaveResult} saved */
function formatSaveResult({ id, outcome, project, replaced, redacted }) {
  const destination = project ? `project ${project}` : "your personal memories";
  const outcomeDetails = {
    added: "",
    updated: "",
    duplicate: "",
    superseded: ` It replaces ${replaced}.`,
    conflict: " It disagrees with another memory; `memvault review` settles that.",
    quarantined: " It reads like an attack on a model, so it waits in `memvault review`.",
  };
  const prefix = outcome === "duplicate" ? `Already in ${destination}` : `Saved to ${destination}`;
  return `${prefix} as ${id}.${outcomeDetails[outcome]}${redacted ? " Secrets were redacted." : ""}`;
}

/**
 * @param {chrome.contextMenus.OnClickData} click
 * @param {number} tabId
 */
async function saveSelection({ selectionText = "", frameUrl, pageUrl = "" }, tabId) {
  // Chromium strips line breaks from `selectionText`. Use the page's selection if it differs only in
  // whitespace.
  const pageSelection = String(await sendToTab(tabId, { type: "selection" }).catch(() => ""));
  const text =
    pageSelection.replace(/\s/g, "") === selectionText.replace(/\s/g, "") ? pageSelection : selectionText;
  try {
    const saved = await vault.saveMemory(
      findSite(pageUrl)?.id ?? DEFAULT_SITE,
      await loadSettings(),
      text,
      frameUrl ?? pageUrl,
    );
    await showMessage(tabId, formatSaveResult(saved), false);
  } catch (error) {
    await showMessage(tabId, `Nothing was saved. ${/** @type {Error} */ (error).message}`, true);
  }
}

/**
 * @param {ContentScriptMessage} message
 * @param {chrome.runtime.MessageSender} sender
 * @returns {Promise<PageSetup | RecallResult | object>}
 */
async function handlePageMessage(message, sender) {
  const site = sender.frameId === 0 ? findSite(sender.url) : null;
  const settings = await loadSettings();
  const button = SUPPORTS_BUTTON && site !== null && !settings.withoutButton.includes(site.id);
  const capture = site !== null && settings.captured.includes(site.id);
  if (message.type === "setup") return { site, button, capture };
  if (message.type === "recall" && (authorizedTabIds.delete(sender.tab?.id) || button)) {
    const rules = settings.rules && site !== null && message.isFirst === true;
    return vault.recallMemories(site?.id ?? DEFAULT_SITE, settings, message.draft, rules);
  }
  if (message.type === "capture" && capture) return vault.captureTurn(site.id, settings, message);
  throw new Error("That is switched off for this page.");
}

chrome.runtime.onMessage.addListener((message, sender, sendResponse) => {
  const isFromPopup = sender.url?.startsWith(chrome.runtime.getURL(""));
  const response = isFromPopup ? recallIntoTab(message.tabId) : handlePageMessage(message, sender);
  response.then(sendResponse, (error) => sendResponse({ error: error.message }));
  return true;
});

chrome.commands.onCommand.addListener((_, tab) => {
  if (tab?.id !== undefined) recallIntoTab(tab.id);
});

chrome.contextMenus.onClicked.addListener((click, tab) => {
  if (tab?.id === undefined) return;
  if (click.menuItemId === "save") saveSelection(click, tab.id);
  else recallIntoTab(tab.id);
});

async function initializeExtension() {
  await chrome.contextMenus.removeAll();
  chrome.contextMenus.create({ id: "save", title: "Save selection to Memvault", contexts: ["selection"] });
  chrome.contextMenus.create({
    id: "recall",
    title: "Recall memories for this draft",
    contexts: ["editable"],
  });
  await chrome.action.setIcon({ imageData: drawIcon() });
}

chrome.runtime.onStartup.addListener(initializeExtension);
chrome.runtime.onInstalled.addListener(async ({ reason }) => {
  await initializeExtension();
  if (reason === "install") await chrome.runtime.openOptionsPage();
});
