// Content script entry point. It handles only messages from the background script and trusted input events,
// neither of which a page can forge.

(() => {
  /** @type {PageSetup} */
  let setup = { site: null, button: false, capture: false };
  /** @type {Set<string>} */
  const insertedLines = new Set();
  const overlay = new Overlay(recallMemories);
  let isRecalling = false;

  /** @param {ContentScriptMessage} message */
  async function sendToBackground(message) {
    if (!chrome.runtime?.id) throw new Error("The extension was updated. Reload this page.");
    const reply = await chrome.runtime.sendMessage(message);
    if (reply.error) throw new Error(reply.error);
    return reply;
  }

  async function refreshSetup() {
    setup = await sendToBackground({ type: "setup" }).catch(() => ({
      ...setup,
      button: false,
      capture: false,
    }));
    return setup;
  }

  /** @param {unknown} error */
  const showError = (error) => overlay.showMessage(/** @type {Error} */ (error).message, true);

  async function recallMemories() {
    if (isRecalling) return;
    isRecalling = true;
    await refreshSetup()
      .then(insertMemories)
      .then((outcome) => overlay.showMessage(outcome), showError);
    isRecalling = false;
  }

  /** @param {PageSetup} setup */
  async function insertMemories({ site }) {
    const textBox = findTextBox(site);
    if (!textBox) throw new Error("Click in a text box first.");
    const isFirst = queryAll(site?.prompts ?? []).length === 0;
    /** @type {RecallResult} */
    const {
      text,
      count,
      known: duplicateCount,
      weak,
    } = await sendToBackground({ type: "recall", draft: getDraftText(textBox), isFirst });
    if (count === 0)
      return duplicateCount ? "The draft already has what bears on it." : "No memory bears on this draft.";
    // `memhooks` strips the first and last lines, which are markers.
    for (const line of text.split("\n").slice(1, -1))
      if (extractLetters(line)) insertedLines.add(extractLetters(line));
    if (!(await appendToDraft(textBox, text))) throw new Error("This text box did not take the memories.");
    const countLabel = count === 1 ? "1 memory" : `${count} memories`;
    return `Added ${countLabel} to your draft${weak ? ", with only a weak match" : ""}. Read before you send.`;
  }

  function positionButton() {
    const composer =
      setup.button && !document.hidden ? queryAll(setup.site?.composer ?? []).find(isUsable) : null;
    overlay.positionButton(composer && getDraftText(composer).trim() ? composer : null);
  }

  chrome.runtime.onMessage.addListener((/** @type {BackgroundMessage} */ message, _, sendResponse) => {
    if (message.type === "say") overlay.showMessage(message.text, message.isProblem);
    if (message.type === "recall") recallMemories().then(sendResponse);
    else sendResponse(message.type === "selection" ? String(getSelection()) : null);
    return true;
  });

  refreshSetup().then(({ site }) => {
    if (!site) return;
    watchTurns(site, {
      isCaptureEnabled: async () => (await refreshSetup()).capture,
      insertedLines,
      saveTurn: async (turn) =>
        (await refreshSetup()).capture && sendToBackground({ type: "capture", ...turn }).catch(showError),
    });
    // Settings are edited in another window, so reload them when this one regains the focus.
    addEventListener("focus", refreshSetup);
    setInterval(positionButton, 250);
  });
})();
