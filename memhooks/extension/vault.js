// Native messaging client for the vault. The browser starts `memhooks` for each request.

const MAX_MESSAGE_BYTES = 1 << 20;

/**
 * @param {object} request
 * @returns {Promise<any>} The reply. An error reply is thrown, with its hint.
 */
async function sendNativeMessage(request) {
  // memhooks closes the pipe on a larger message, which is indistinguishable from a missing installation.
  if (new Blob([JSON.stringify(request)]).size > MAX_MESSAGE_BYTES)
    throw new Error("That is over 1 MiB of text.");
  const reply = await chrome.runtime.sendNativeMessage("memvault", request).catch((cause) => {
    throw new Error("The vault cannot be reached. Run `memhooks install browser` in a terminal.", { cause });
  });
  if (!reply.error) return reply;
  const text = [reply.error, reply.hint].filter(Boolean).join("; ");
  throw new Error(`${text.replace(/^./, (first) => first.toUpperCase())}.`);
}

/** @param {Settings} settings */
const getDestinationProject = (settings) => (settings.savesToProject ? settings.project : null);

/** @returns {Promise<VaultStatus>} */
export const getStatus = () => sendNativeMessage({ type: "status" });

/** @type {(site: string, settings: Settings, draft: string, rules: boolean) => Promise<RecallResult>} */
export const recallMemories = (site, { project, personal }, draft, rules) =>
  sendNativeMessage({
    type: "recall",
    site,
    spaces: { project, personal },
    draft: draft.toWellFormed(),
    rules,
  });

/** @type {(site: string, settings: Settings, text: string, url: string) => Promise<SaveResult>} */
export const saveMemory = (site, settings, text, url) =>
  sendNativeMessage({
    type: "save",
    site,
    project: getDestinationProject(settings),
    text: text.toWellFormed(),
    url,
  });

/** @type {(site: string, settings: Settings, turn: Turn) => Promise<object>} */
export const captureTurn = (site, settings, { conversation, turn, prompt, answer }) =>
  sendNativeMessage({
    type: "capture",
    site,
    project: getDestinationProject(settings),
    conversation,
    turn,
    prompt,
    answer,
  });
