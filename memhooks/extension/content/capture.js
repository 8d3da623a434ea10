// Captures a message that the user sends, and its answer. Turns that were already on the page are never read.
/* exported watchTurns */

/**
 * Returns the text of `element` without the descendants that match `ignoredSelector`.
 * @param {HTMLElement} element
 * @param {string} ignoredSelector
 */
function getMessageText(element, ignoredSelector) {
  let text = element.innerText;
  for (const part of /** @type {NodeListOf<HTMLElement>} */ (element.querySelectorAll(ignoredSelector))) {
    const ignoredText = part.innerText.trim();
    // Match a whole line, because a button label such as "Copy" can also occur in the answer.
    if (ignoredText) text = `\n${text}\n`.replace(`\n${ignoredText}\n`, "\n").trim();
  }
  return text.trim();
}

/**
 * Returns the current answer text, or `undefined` if the last prompt on the page is not `draft`.
 * @param {Site} site
 * @param {SentMessage} sent
 */
function findAnswer(site, { draft, existingPrompts }) {
  const prompt = queryAll(site.prompts).at(-1);
  const draftPrefix = extractLetters(draft.trim().split("\n")[0]).slice(0, 40);
  if (
    !prompt ||
    existingPrompts.has(prompt) ||
    !extractLetters(prompt.textContent ?? "").includes(draftPrefix)
  )
    return undefined;
  const isAfterPrompt = (/** @type {Element} */ answer) =>
    prompt.compareDocumentPosition(answer) & Node.DOCUMENT_POSITION_FOLLOWING &&
    !answer.closest(site.noise);
  return queryAll(site.answers)
    .filter(isAfterPrompt)
    .map((answer) => getMessageText(answer, site.noise))
    .join("\n\n");
}

/**
 * @param {Site} site
 * @param {object} page
 * @param {() => Promise<boolean>} page.isCaptureEnabled
 * @param {Set<string>} page.insertedLines `extractLetters` of each line that the extension inserted.
 * @param {(turn: Turn) => void} page.saveTurn
 */
function watchTurns(site, { isCaptureEnabled, insertedLines, saveTurn }) {
  /** The message whose turn is being captured. @type {SentMessage | undefined} */
  let sentMessage;
  let timer = 0;
  /** The last Enter or click event with a non-empty draft. @type {Event | undefined} */
  let latestEvent;
  const observer = new MutationObserver(() => {
    timer ||= setTimeout(() => ((timer = 0), flushTurn()), 1500);
  });

  const getConversationId = () => location.pathname.match(site.conversation)?.[1];

  /** Saves the turn of `sentMessage` if its answer has changed. */
  function flushTurn() {
    const answer = sentMessage && findAnswer(site, sentMessage);
    if (!sentMessage || answer === undefined) return;
    // The URL of a new conversation is assigned shortly after its first message.
    const conversation = (sentMessage.conversation ??= getConversationId());
    if (!conversation || conversation !== getConversationId() || answer === sentMessage.answer) return;
    sentMessage.answer = answer;
    const prompt = sentMessage.draft
      .split("\n")
      .filter((line) => !insertedLines.has(extractLetters(line)))
      .join("\n");
    saveTurn({
      conversation,
      turn: sentMessage.turn,
      prompt: prompt.toWellFormed(),
      answer: answer.toWellFormed() || null,
    });
  }

  /**
   * Drops `sentMessage` if it has no conversation id yet, because the next URL may be another conversation's.
   */
  function handlePossibleNavigation() {
    flushTurn();
    if (!sentMessage?.conversation) sentMessage = undefined;
  }

  /** Treats an Enter or click `event` as a submit if the draft is then cleared. @param {Event} event */
  async function handlePossibleSubmit(event) {
    if (!event.isTrusted) return;
    handlePossibleNavigation();
    const textBox = queryAll(site.composer).find(isUsable);
    const draft = textBox ? getDraftText(textBox) : "";
    if (!textBox || !draft.trim()) return;
    latestEvent = event;
    if (event.target instanceof Element && event.target.closest("a")) return;
    const [existingPrompts, conversation] = [new WeakSet(queryAll(site.prompts)), getConversationId()];
    if (!(await isCaptureEnabled())) return void (sentMessage = undefined);
    const isDraftCleared = () => !textBox.isConnected || !getDraftText(textBox).trim();
    for (let elapsedMs = 0; elapsedMs < 2000 && !isDraftCleared(); elapsedMs += 100)
      await waitMilliseconds(100);
    if (latestEvent !== event || !isDraftCleared()) return;
    sentMessage = { draft, existingPrompts, conversation, turn: crypto.randomUUID() };
    observer.observe(document.body, { subtree: true, childList: true, characterData: true });
    flushTurn();
  }

  addEventListener("click", handlePossibleSubmit, true);
  addEventListener(
    "keydown",
    (event) => event.key === "Enter" && !event.isComposing && handlePossibleSubmit(event),
    true,
  );
  addEventListener("popstate", () => (sentMessage = undefined));
  addEventListener("pagehide", flushTurn);
}
