// Sites change their markup without notice. Where no composer is found, the focused text box is used.

/** @type {Site[]} */
export const SITES = [
  {
    id: "chatgpt-web",
    name: "ChatGPT",
    origin: "https://chatgpt.com",
    composer: ["#prompt-textarea", "form .ProseMirror", "form textarea"],
    prompts: ['[data-message-author-role="user"]'],
    answers: ['[data-message-author-role="assistant"]'],
    noise: "button, .sr-only",
    conversation: "/c/([\\w-]+)",
  },
  {
    id: "claude-web",
    name: "Claude",
    origin: "https://claude.ai",
    composer: ['[data-testid="chat-input"]', 'div.ProseMirror[contenteditable="true"]'],
    prompts: ['[data-testid="user-message"]'],
    answers: [".font-claude-response", ".font-claude-message"],
    noise: "button, .sr-only",
    conversation: "/chat/([\\w-]+)",
  },
  {
    id: "gemini-web",
    name: "Gemini",
    origin: "https://gemini.google.com",
    composer: ["rich-textarea .ql-editor"],
    prompts: ["user-query-content", "user-query"],
    answers: ["message-content"],
    noise: "button, model-thoughts, .cdk-visually-hidden",
    conversation: "/(?:app|gem/[\\w-]+)/([\\w-]+)",
  },
];

/** The host name for pages that match no entry of `SITES`. */
export const DEFAULT_SITE = "browser";

/** @param {string | undefined} url */
export function findSite(url) {
  return SITES.find((site) => url?.startsWith(`${site.origin}/`)) ?? null;
}
