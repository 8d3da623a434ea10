// The recall button and status messages. They are in a closed shadow root and in the top layer, so the page's
// scripts and styles cannot read, click or fade them.
/* exported Overlay */

// A reloaded extension runs this again in the same scope, where `class Overlay` would be declared twice.
// eslint-disable-next-line no-var
var Overlay = class {
  static #STYLE = `
    :host { all: initial !important; }
    :where([popover]) {
      inset: auto; margin: 0; box-sizing: border-box; color-scheme: light dark;
      font: 13px/1.45 system-ui, sans-serif; color: light-dark(#1d1f27, #e8e9ef);
      background: light-dark(#fff, #1e2027); border: 1px solid light-dark(#d2d4de, #3f424f);
    }
    button { width: 80px; height: 26px; padding: 0; border-radius: 13px; font-weight: 500; cursor: pointer; }
    button::before { content: "M"; margin-right: 6px; font-weight: 800; color: light-dark(#4f5bd5, #9aa3ff); }
    button:hover { border-color: light-dark(#4f5bd5, #9aa3ff); }
    p {
      top: 16px; right: 16px; max-width: 360px; padding: 10px 14px; border-radius: 8px; pointer-events: none;
      border-left: 4px solid #6672e8; box-shadow: 0 6px 24px #0003; overflow-wrap: anywhere;
    }
    p::before { content: "Memvault"; display: block; font-weight: 600; }
    code { display: inline-block; font: 12px ui-monospace, monospace; }
    p.problem { border-left-color: #d9822b; }`;
  /** Clicks are rejected for this long after the button appears or moves, to prevent clickjacking. */
  static #MIN_STABLE_MS = 400;

  #host = document.createElement("div");
  #button = Object.assign(document.createElement("button"), { popover: "manual", textContent: "Recall" });
  #message = Object.assign(document.createElement("p"), { popover: "manual", role: "status" });
  #timer = 0;
  #isVisible = false;
  #changedAt = 0;

  /** @param {() => void} onPress */
  constructor(onPress) {
    const style = Object.assign(document.createElement("style"), { textContent: Overlay.#STYLE });
    this.#host.attachShadow({ mode: "closed" }).append(style, this.#button, this.#message);
    this.#button.title = "Add memories from Memvault to this draft";
    // Not focusable: a page could redirect Tab and Enter to it. Keyboard users have the shortcut.
    this.#button.tabIndex = -1;
    this.#button.addEventListener("mousedown", (event) => event.preventDefault());
    const observer = new IntersectionObserver((entries) => this.#recordVisibility(entries), {
      trackVisibility: true,
      delay: 100,
    });
    observer.observe(this.#button);
    this.#button.addEventListener("click", (event) => {
      if (!event.isTrusted) return;
      this.#recordVisibility(observer.takeRecords());
      if (this.#isVisible && performance.now() - this.#changedAt > Overlay.#MIN_STABLE_MS) onPress();
      else this.showMessage("The button was covered or moving. Press it again, or use the shortcut.", true);
    });
  }

  /** @param {IntersectionObserverEntry[]} entries */
  #recordVisibility(entries) {
    for (const entry of entries)
      [this.#isVisible, this.#changedAt] = [entry.isVisible === true, performance.now()];
  }

  /** @param {HTMLElement} popover @param {boolean} isShown */
  #togglePopover(popover, isShown) {
    if (isShown && !this.#host.isConnected) document.documentElement.append(this.#host);
    if (this.#host.isConnected) popover.togglePopover(isShown);
  }

  /**
   * Positions the button above the top right corner of `textBox`. `null` hides it.
   * @param {HTMLElement | null} textBox
   */
  positionButton(textBox) {
    this.#togglePopover(this.#button, textBox !== null);
    if (!textBox) return;
    // A long draft scrolls inside its parent.
    const top = Math.max(
      textBox.getBoundingClientRect().top,
      textBox.parentElement?.getBoundingClientRect().top ?? 0,
    );
    const left = Math.round(textBox.getBoundingClientRect().right) - 80;
    const positionCss = `top: ${Math.max(4, Math.round(top) - 44)}px; left: ${left}px;`;
    if (this.#button.style.cssText === positionCss) return;
    this.#button.style.cssText = positionCss;
    this.#changedAt = performance.now();
  }

  /** @param {string} text @param {boolean} [isError] */
  showMessage(text, isError = false) {
    this.#togglePopover(this.#message, true);
    const renderCode = (/** @type {string} */ textContent) =>
      Object.assign(document.createElement("code"), { textContent });
    this.#message.replaceChildren(
      ...text.split("`").map((part, index) => (index % 2 ? renderCode(part) : part)),
    );
    this.#message.className = isError ? "problem" : "";
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#togglePopover(this.#message, false), isError ? 9000 : 5000);
  }
};
