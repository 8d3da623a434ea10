// Tests of the extension in Chromium, with the real native host and mock chat sites.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { ChatBrowser, waitUntil } from "./chats/support.mjs";
import { TestEnvironment } from "./support.mjs";

const SITES = [
  ["ChatGPT", "chatgpt-web", "https://chatgpt.com/"],
  ["Claude", "claude-web", "https://claude.ai/new"],
  ["Gemini", "gemini-web", "https://gemini.google.com/app"],
];
const CHATGPT = SITES[0][2];
const QUESTION = "What is the size limit for uploads?";
const PERSONAL_MEMORY = "My uploads have a size limit of 25 MB, as <b>nginx</b> buffers them.";
const PROJECT_MEMORY = "Uploads in the shop are stored in the bucket shop-media, whatever their size limit.";
const formatNotes = (...texts) =>
  ["From my own notes, kept in Memvault:", ...texts.map((text) => `- ${text}`), "(End of my Memvault notes.)"].join(
    "\n",
  );
const DRAFT_WITH_MEMORIES = `${QUESTION}\n\n${formatNotes(PERSONAL_MEMORY)}`;

async function createFixture(t) {
  const environment = new TestEnvironment();
  t.after(() => environment.close());
  environment.addMemory(PERSONAL_MEMORY, "--personal");
  environment.addMemory(PROJECT_MEMORY);
  return { environment, chats: await ChatBrowser.open(environment) };
}

const getHostSummaries = (environment) =>
  Object.fromEntries(
    JSON.parse(environment.runProgram("memgrade", ["--json"])).hosts.map((summary) => [summary.host, summary]),
  );
const exportHistory = (environment) =>
  environment
    .runProgram("memvault", ["history", "export"])
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));

test("the recall button inserts memories once in each site's editor without sending, and memgrade counts the read", async (t) => {
  const { environment, chats: chatBrowser } = await createFixture(t);
  for (const [, host, url] of SITES) {
    const tab = await chatBrowser.openTab(url, QUESTION);
    await tab.pressButton();
    await tab.waitForText(/Added 1 memory/);
    assert.equal(await tab.getDraft(), DRAFT_WITH_MEMORIES);
    await tab.pressShortcut();
    await tab.waitForText(/already has/);
    assert.equal(await tab.getDraft(), DRAFT_WITH_MEMORIES);
    assert.deepEqual(await tab.page.evaluate(() => window.sent), []);
    const { grade, read, problems } = getHostSummaries(environment)[host];
    assert.deepEqual({ grade, read, problems }, { grade: "fired", read: 2, problems: [] });
  }
  assert.equal(getHostSummaries(environment).claude.turns, 0);
});

test("the shortcut inserts into a focused text box, but not into a password field or hidden input", async (t) => {
  const { environment, chats: chatBrowser } = await createFixture(t);
  const tab = await chatBrowser.openTab("https://forum.example/", QUESTION);
  assert.equal(await tab.findButton(), undefined);
  await tab.pressShortcut();
  await tab.waitForText(/Added 1 memory/);
  assert.equal(await tab.getDraft(), DRAFT_WITH_MEMORIES);
  await tab.page.keyboard.press("Control+Z");
  assert.ok(!(await tab.getDraft()).includes("25 MB"));

  for (const box of [
    '<input type="password"',
    '<input style="opacity: 0"',
    '<input style="position: fixed; left: -999px"',
  ]) {
    const other = await chatBrowser.openTab("https://forum.example/");
    await other.page.evaluate((html) => {
      document.body.innerHTML = html;
      document.querySelector("input").focus();
    }, `${box} value="${QUESTION}">`);
    await other.pressShortcut();
    await other.waitForText(/Click in a text box first/);
  }
  assert.equal(getHostSummaries(environment).browser.read, 1);
});

test("insertion falls back to a paste event if the editor discards typed text, and inserts once", async (t) => {
  const { chats: chatBrowser } = await createFixture(t);
  const tab = await chatBrowser.openTab("https://forum.example/", QUESTION);
  await tab.page.locator("textarea").evaluate((box) => {
    const draft = box.value;
    box.oninput = () => setTimeout(() => (box.value = draft), 10);
    box.onpaste = (event) => (box.value += event.clipboardData.getData("text/plain"));
  });
  await tab.pressShortcut();
  await tab.waitForText(/Added 1 memory/);
  assert.equal(await tab.page.locator("textarea").inputValue(), DRAFT_WITH_MEMORIES);
});

test("settings select the spaces to read, and a project that denies the host returns an error", async (t) => {
  const { environment, chats: chatBrowser } = await createFixture(t);
  const rule = "Answer in British English.";
  environment.addMemory(rule, "--always");
  await chatBrowser.settings.getByLabel(/^\s*Project/).selectOption("shop");
  await chatBrowser.settings.getByLabel("Personal memories").uncheck();
  await chatBrowser.settings.reload();
  await waitUntil(async () =>
    assert.equal(await chatBrowser.settings.getByLabel("Personal memories").isChecked(), false),
  );

  const tab = await chatBrowser.openTab(CHATGPT, QUESTION);
  await tab.pressShortcut();
  await tab.waitForText(/Added 2 memories/);
  assert.equal(await tab.getDraft(), `${QUESTION}\n\n${formatNotes(rule, PROJECT_MEMORY)}`);
  await tab.page.keyboard.press("Enter");
  await tab.typeText(QUESTION);
  await tab.pressShortcut();
  await tab.waitForText(/Added 1 memory/);

  environment.runProgram("memvault", ["project", "hosts", "claude"]);
  await tab.pressShortcut();
  await tab.waitForText(/shop.*project list/);
  await chatBrowser.settings.reload();
  await chatBrowser.settings.getByText("Open only to claude").waitFor();
});

test("a selection is saved to the configured space with its line breaks and its URL without query or fragment", async (t) => {
  const { environment, chats: chatBrowser } = await createFixture(t);
  await chatBrowser.settings.getByLabel(/^\s*Project/).selectOption("shop");
  await chatBrowser.settings.getByLabel("Selections and history").selectOption("shop");
  const tab = await chatBrowser.openTab("https://claude.ai/share/7?key=made-up#part");
  const text = "Refunds take two steps:\nvoid the invoice, then credit the card.";
  await tab.page.locator("#turns").evaluate((turns, textContent) => {
    getSelection().selectAllChildren(turns.appendChild(Object.assign(document.createElement("p"), { textContent })));
  }, text);
  await chatBrowser.saveFromMenu(tab, text.replace("\n", " "));
  await tab.waitForText(/Saved to project shop/);

  const saved = environment.runJsonCommand(["search", "refunds"]).results[0];
  assert.deepEqual([saved.text, saved.space], [text, "project"]);
  const output = environment.runProgram("memvault", ["show", saved.id]);
  assert.match(output, /https:\/\/claude\.ai\/share\/7$/m);
  assert.match(output, /claude-web/);
});

test("turns are captured only after capture is enabled for the site, and exclude inserted memories", async (t) => {
  const { environment, chats: chatBrowser } = await createFixture(t);
  const expected = [];
  for (const [name, host, url] of SITES) {
    const tab = await chatBrowser.openTab(url, "Said while it was off.");
    await tab.page.keyboard.press("Enter");
    await sleep(2000);
    await chatBrowser.settings.getByLabel(`Keep history on ${name}`).check();

    await tab.page.bringToFront();
    await tab.typeText(QUESTION);
    await tab.pressShortcut();
    await tab.waitForText(/Added 1 memory/);
    await (host === "claude-web" ? tab.page.click("#send") : tab.page.keyboard.press("Enter"));
    expected.push(`${host} user: ${QUESTION}`, `${host} assistant: Answer number 2.`);
    const listStoredTurns = () =>
      exportHistory(environment).map((turn) => `${turn.host} ${turn.speaker}: ${turn.text}`);
    await waitUntil(() => assert.deepEqual(listStoredTurns().sort(), expected.toSorted()));
    assert.equal(await tab.page.evaluate(() => window.sent[1]), DRAFT_WITH_MEMORIES);
  }
  const temporary = await chatBrowser.openTab(`${CHATGPT}?temporary-chat=true`, "Said in a temporary chat.");
  await temporary.page.keyboard.press("Enter");
  await sleep(2500);
  assert.equal(exportHistory(environment).length, expected.length);
});

test("a page cannot trigger a recall with synthetic events, messages or an obscured button", async (t) => {
  const { environment, chats: chatBrowser } = await createFixture(t);
  const tab = await chatBrowser.openTab(CHATGPT, QUESTION);
  await waitUntil(async () => assert.ok(await tab.findButton()));
  const accessible = await tab.page.evaluate(
    async (origin) => {
      const host = document.documentElement.lastElementChild;
      const options = { key: "M", code: "KeyM", altKey: true, shiftKey: true, bubbles: true, composed: true };
      for (const target of [host, document.activeElement]) {
        target.click();
        target.dispatchEvent(new KeyboardEvent("keydown", options));
      }
      postMessage({ type: "recall", draft: window.draft() }, "*");
      const settings = await fetch(`${origin}/options.html`).catch(() => null);
      return [host.shadowRoot, window.chrome?.runtime ?? null, settings];
    },
    chatBrowser.worker.url().replace("/background.js", ""),
  );
  assert.deepEqual(accessible, [null, null, null]);

  const coverStrategies = [
    () => {
      const cover = Object.assign(document.createElement("div"), { popover: "manual" });
      cover.style.cssText = "width: 100vw; height: 100vh; pointer-events: none";
      document.body.appendChild(cover).showPopover();
    },
    // A view transition is painted above even the top layer.
    () => {
      document.body.insertAdjacentHTML(
        "beforeend",
        `<div style="position: fixed; inset: 0; background: red; view-transition-name: cover"></div>
        <style>
          :root { view-transition-name: none }
          ::view-transition { pointer-events: none }
          ::view-transition-group(cover) { animation-duration: 60s }
        </style>`,
      );
      document.startViewTransition();
    },
  ];
  for (const coverButton of coverStrategies) {
    const coveredTab = await chatBrowser.openTab(CHATGPT, QUESTION);
    await waitUntil(async () => assert.ok(await coveredTab.findButton()));
    await coveredTab.page.evaluate(coverButton);
    await coveredTab.pressButton();
    await coveredTab.waitForText(/covered/);
    assert.equal(await coveredTab.getDraft(), QUESTION);
  }
  assert.equal(getHostSummaries(environment)["chatgpt-web"].read, 0);
});

test("a content script cannot access or bypass the settings", async (t) => {
  const { environment, chats: chatBrowser } = await createFixture(t);
  await chatBrowser.settings.getByLabel("Recall button on Claude").uncheck();
  const sendMessage = (tab, message) =>
    tab.evaluateInContentScript(`chrome.runtime.sendMessage(${JSON.stringify(message)})`);
  const project = environment.runJsonCommand(["project", "list"]).projects[0].id;
  const recall = { type: "recall", draft: QUESTION, project, spaces: { project, personal: true } };

  const chatgpt = await chatBrowser.openTab(CHATGPT, QUESTION);
  const apiProbe =
    "indexedDB.databases().then((all) => [all, typeof chrome.storage, typeof chrome.runtime.sendNativeMessage])";
  assert.deepEqual(await chatgpt.evaluateInContentScript(apiProbe), [[], "undefined", "undefined"]);
  assert.equal((await sendMessage(chatgpt, recall)).text, formatNotes(PERSONAL_MEMORY));
  const turn = { type: "capture", conversation: "c", turn: "1", prompt: "Forged." };
  for (const message of [turn, { type: "save", text: "Forged." }, { type: "status" }, { tabId: 1 }]) {
    assert.match((await sendMessage(chatgpt, message)).error, /switched off/);
  }

  const claude = await chatBrowser.openTab(SITES[1][2], QUESTION);
  const forum = await chatBrowser.openTab("https://forum.example/", QUESTION);
  await forum.pressShortcut();
  await forum.waitForText(/Added 1 memory/);
  for (const tab of [claude, forum]) assert.match((await sendMessage(tab, recall)).error, /switched off/);
});

test("after an uninstall, the extension shows the install command", async (t) => {
  const { environment, chats: chatBrowser } = await createFixture(t);
  const tab = await chatBrowser.openTab(CHATGPT, QUESTION);
  await tab.waitForText(/Recall/);
  environment.runProgram("memhooks", ["uninstall", "browser"]);
  await tab.pressShortcut();
  await tab.waitForText(/memhooks install browser/);
});
