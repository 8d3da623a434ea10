/** A chat site. Each list of selectors is tried in order. */
interface Site {
  /** The host name in receipts, `memgrade` and `memvault project hosts`. */
  id: string;
  name: string;
  origin: string;
  composer: string[];
  prompts: string[];
  answers: string[];
  /** Selects the controls and hidden labels to exclude from an answer's text. */
  noise: string;
  /** A regex that captures the conversation id in the URL path. Temporary chats have no id. */
  conversation: string;
}

interface Settings {
  personal: boolean;
  /** The id of the one project to read. */
  project: string | null;
  /** Whether to save to that project, and not to the personal space. */
  savesToProject: boolean;
  /** Whether rules are included for the first message of a conversation. */
  rules: boolean;
  /** The sites on which the button is not shown. */
  withoutButton: string[];
  /** The sites whose turns are stored as history. */
  captured: string[];
}

/** The subset of the settings that is exposed to content scripts. */
interface PageSetup {
  site: Site | null;
  button: boolean;
  capture: boolean;
}

interface Turn {
  conversation: string;
  turn: string;
  prompt: string;
  answer: string | null;
}

/** A message that the user sent, and the last saved state of its turn. */
interface SentMessage {
  draft: string;
  /** The prompt elements that existed before it was sent. */
  existingPrompts: WeakSet<Element>;
  conversation: string | undefined;
  turn: string;
  answer?: string;
}

type ContentScriptMessage =
  { type: "setup" } | { type: "recall"; draft: string; isFirst: boolean } | ({ type: "capture" } & Turn);

type BackgroundMessage =
  { type: "selection" } | { type: "recall" } | { type: "say"; text: string; isProblem: boolean };

interface RecallResult {
  text: string;
  count: number;
  /** The number of memories omitted because the draft already contains them. */
  known: number;
  weak: boolean;
}

interface SaveResult {
  id: string;
  outcome: "added" | "duplicate" | "updated" | "superseded" | "conflict" | "quarantined";
  project: string | null;
  replaced: string | null;
  redacted: boolean;
}

interface VaultStatus {
  vault: string;
  projects: { id: string; name: string; dir: string; off: boolean; hosts: string[] }[];
}

/** Intersection Observer v2, which only Chromium implements. */
interface IntersectionObserverEntry {
  readonly isVisible?: boolean;
}
interface IntersectionObserverInit {
  trackVisibility?: boolean;
  delay?: number;
}
