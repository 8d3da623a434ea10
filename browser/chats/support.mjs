// Chromium with the extension installed. Every HTTP request is served by the mock site in this directory.

import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { repositoryRoot } from "../support.mjs";

/** Waits until `check` no longer throws. */
export async function waitUntil(check) {
  for (const deadline = Date.now() + 20_000; ; await sleep(100)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

export class ChatBrowser {
  /** Runs `memhooks install browser` and loads the extension from the directory that it prints. */
  static async open(environment, options) {
    const [, extensionDirectory] = environment
      .runProgram("memhooks", ["install", "browser"])
      .match(/Load unpacked.*\n\s*(.*)/);
    const context = await environment.launchBrowser({
      profile: join(environment.home, ".config", "chromium"),
      args: [`--load-extension=${extensionDirectory}`, "--host-resolver-rules=MAP * ~NOTFOUND"],
      ignoreDefaultArgs: ["--disable-extensions"],
      ...options,
    });
    await context.route(/^https?:/, (route) => {
      const { pathname } = new URL(route.request().url());
      const file = pathname.endsWith(".js") ? pathname : "chats/index.html";
      return route.fulfill({ path: join(repositoryRoot, "browser", file) });
    });
    const worker = context.serviceWorkers()[0] ?? (await context.waitForEvent("serviceworker"));
    // The extension opens its options page on installation.
    const settings = await waitUntil(
      () => context.pages().find((page) => page.url().endsWith("options.html")) ?? assert.fail(),
    );
    await settings.getByText("Connected to").waitFor();
    return Object.assign(new ChatBrowser(), { context, worker, settings });
  }

  /** Opens `url` in a new tab and types `draft`, if given. */
  async openTab(url, draft) {
    const page = await this.context.newPage();
    await page.goto(url);
    await page.waitForFunction(() => window.draft);
    const tab = new Tab(page, await this.context.newCDPSession(page));
    if (draft) await tab.typeText(draft);
    return tab;
  }

  /** Dispatches the context menu's "save" event, because automation cannot open the native menu. */
  async saveFromMenu(tab, selectionText) {
    await this.worker.evaluate(
      async (click) => {
        const [activeTab] = await chrome.tabs.query({ active: true, lastFocusedWindow: true });
        chrome.contextMenus.onClicked.dispatch(click, activeTab);
      },
      { menuItemId: "save", selectionText, pageUrl: tab.page.url() },
    );
  }
}

class Tab {
  constructor(page, devtools) {
    Object.assign(this, { page, devtools });
  }

  async typeText(text) {
    await this.page.locator("#editor [contenteditable], #editor textarea").first().click();
    await this.page.keyboard.insertText(text);
  }

  getDraft() {
    return this.page.evaluate(() => window.draft());
  }

  /** With `nativeVirtualKeyCode`, a key event that the page does not handle reaches the browser's shortcuts. */
  async pressShortcut() {
    const key = {
      key: "M",
      code: "KeyM",
      windowsVirtualKeyCode: 77,
      nativeVirtualKeyCode: 58,
      modifiers: 1 | 8,
    };
    for (const type of ["rawKeyDown", "keyUp"]) await this.devtools.send("Input.dispatchKeyEvent", { type, ...key });
  }

  /** The accessibility tree includes the closed shadow root, which page scripts cannot access. */
  async #getAccessibilityNodes() {
    return (await this.devtools.send("Accessibility.getFullAXTree")).nodes;
  }

  async waitForText(pattern) {
    await waitUntil(async () => {
      const nodes = await this.#getAccessibilityNodes();
      const getChildren = (parent) => nodes.filter((node) => node.parentId === parent.nodeId);
      const getText = (node) =>
        node.role?.value === "StaticText" ? node.name.value : getChildren(node).map(getText).join("");
      assert.match(getText(nodes[0]), pattern);
    });
  }

  async findButton() {
    return (await this.#getAccessibilityNodes()).find(
      (node) => node.role?.value === "button" && node.name.value.endsWith("Recall"),
    );
  }

  async pressButton() {
    const { backendDOMNodeId: backendNodeId } = await waitUntil(
      async () => (await this.findButton()) ?? assert.fail("no button"),
    );
    await sleep(1200);
    const [x, y] = (await this.devtools.send("DOM.getBoxModel", { backendNodeId })).model.content;
    await this.page.mouse.click(x + 30, y + 10);
  }

  /** Evaluates `expression` in the content script's context, as a compromised renderer process could. */
  async evaluateInContentScript(expression) {
    const contexts = [];
    this.devtools.on("Runtime.executionContextCreated", ({ context }) => contexts.push(context));
    await this.devtools.send("Runtime.enable");
    const contextId = contexts.find(({ origin }) => origin.startsWith("chrome-extension:")).id;
    const { result } = await this.devtools.send("Runtime.evaluate", {
      expression,
      contextId,
      awaitPromise: true,
      returnByValue: true,
    });
    await this.devtools.send("Runtime.disable");
    return result.value;
  }
}
