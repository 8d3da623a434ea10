// Mock chat site. `location.host` selects the site, and the editor library that the real site uses.
// `window.draft()` returns the text of the editor's model. `window.sent` lists the submitted messages.

import { Schema } from "prosemirror-model";
import { EditorState } from "prosemirror-state";
import { EditorView } from "prosemirror-view";

const container = document.querySelector("#editor");

function createProseMirrorEditor(attributes) {
  const paragraph = { content: "text*", toDOM: () => ["p", 0], parseDOM: [{ tag: "p" }] };
  const schema = new Schema({ nodes: { doc: { content: "paragraph+" }, paragraph, text: {} } });
  const view = new EditorView(container, {
    state: EditorState.create({ schema }),
    attributes,
    handleKeyDown: (_, event) => event.key === "Enter" && (sendMessage(), true),
  });
  return {
    getText: () => view.state.doc.content.content.map((line) => line.textContent).join("\n"),
    clearText: () => view.updateState(EditorState.create({ schema })),
  };
}

function createQuillEditor() {
  const keyboard = { bindings: { send: { key: "Enter", handler: () => sendMessage() } } };
  const editor = new Quill(container.appendChild(document.createElement("rich-textarea")), {
    modules: { keyboard },
  });
  return { getText: () => editor.getText().slice(0, -1), clearText: () => editor.setText("") };
}

/** Like a controlled component, it updates `value` only on `input` events. */
function createTextareaEditor() {
  const textArea = container.appendChild(Object.assign(document.createElement("textarea"), { rows: 6 }));
  let value = "";
  textArea.addEventListener("input", () => (value = textArea.value));
  return { getText: () => value, clearText: () => (textArea.value = value = "") };
}

const SITES = {
  "chatgpt.com": {
    createEditor: () => createProseMirrorEditor({ id: "prompt-textarea" }),
    path: "/c/",
    turn: ['<div data-message-author-role="user"></div>', '<div data-message-author-role="assistant"></div>'],
  },
  "claude.ai": {
    createEditor: createProseMirrorEditor,
    path: "/chat/",
    turn: ['<div data-testid="user-message"></div>', '<div class="font-claude-message"></div>'],
  },
  "gemini.google.com": {
    createEditor: createQuillEditor,
    path: "/app/",
    turn: ["<user-query-content></user-query-content>", "<message-content></message-content>"],
  },
};
const site = SITES[location.host] ?? { createEditor: createTextareaEditor };
const editor = site.createEditor();

function sendMessage() {
  const turns = document.querySelector("#turns");
  turns.insertAdjacentHTML("beforeend", site.turn.join(""));
  const [prompt, answer] = [...turns.children].slice(-2);
  window.sent.push((prompt.textContent = editor.getText()));
  editor.clearText();
  answer.innerHTML = "<p>Answer</p><div><button>Copy</button></div>";
  setTimeout(() => answer.firstChild.append(` number ${window.sent.length}.`), 300);
  if (!location.search.includes("temporary")) setTimeout(() => history.pushState(null, "", `${site.path}c0ffee`), 100);
}

document.querySelector("#send").addEventListener("click", sendMessage);
Object.assign(window, { draft: editor.getText, sent: [] });
