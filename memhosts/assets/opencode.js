/** @typedef {{ tool: string, sessionID: string, args?: unknown }} ToolCall */
/** @typedef {Part & { metadata?: { typedText?: string } } & Record<string, unknown>} PromptPart */

/** @param {{ directory: string }} app */
export const Memvault = async ({ directory }) => {
  /** Sessions that belong to subagents. @type {Set<string>} */
  const subagents = new Set();
  /** The assistant's text since its last tool call, by session id. @type {Map<string, string>} */
  const lastAssistantMessages = new Map();
  /** @param {string} id */
  const buildSessionPayload = (id) => ({
    session_id: id,
    cwd: directory,
    agent_id: subagents.has(id) ? id : undefined,
  });

  return {
    /** @param {{ event: { type: string, properties: { sessionID: string, info?: { parentID?: string } } } }} input */
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created" && properties.info?.parentID) subagents.add(properties.sessionID);
      if (type === "session.compacted") await runHook(type, buildSessionPayload(properties.sessionID));
      if (type === "session.idle") {
        const assistantMessage = lastAssistantMessages.get(properties.sessionID);
        lastAssistantMessages.delete(properties.sessionID);
        await runHook(type, { ...buildSessionPayload(properties.sessionID), last_assistant_message: assistantMessage });
      }
    },

    /**
     * @param {{ sessionID: string }} input
     * @param {{ text: string }} output
     */
    "experimental.text.complete": async ({ sessionID }, { text }) => void lastAssistantMessages.set(sessionID, text),

    /**
     * OpenCode stores a slash command as its expanded template, so record the typed text in `metadata.typedText`.
     * @param {{ command: string, arguments: string }} input
     * @param {{ parts: PromptPart[] }} output
     */
    "command.execute.before": async ({ command, arguments: commandArguments }, { parts }) => {
      const template = parts.find((part) => part.type === "text");
      if (template) template.metadata = { ...template.metadata, typedText: `/${command} ${commandArguments}`.trim() };
    },

    /**
     * @param {{ sessionID: string }} input
     * @param {{ message: { id: string }, parts: PromptPart[] }} output
     */
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const typedParts = parts.filter((part) => !part.synthetic);
      const prompt = joinTextParts(
        typedParts.map(({ type, text, metadata }) => ({ type, text: metadata?.typedText ?? text })),
      );
      const { context } = await runHook("chat.message", {
        ...buildSessionPayload(sessionID),
        turn_id: message.id,
        prompt,
      });
      const lastPart = parts.at(-1);
      if (!context || !lastPart) return;
      // Parts are sorted by id, so the new id is `lastPart.id` with a suffix.
      parts.push({
        id: `${lastPart.id}m`,
        sessionID,
        messageID: message.id,
        type: "text",
        text: context,
        synthetic: true,
      });
    },

    /**
     * @param {ToolCall} call
     * @param {{ args: unknown }} output
     */
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      lastAssistantMessages.delete(sessionID);
      const { deny } = await runHook("tool.execute.before", {
        ...buildSessionPayload(sessionID),
        tool_name: tool,
        tool_input: args,
      });
      if (deny) throw new Error(deny);
    },

    /**
     * @param {ToolCall} call
     * @param {{ output?: unknown } | undefined} result
     */
    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      const { context } = await runHook("tool.execute.after", {
        ...buildSessionPayload(sessionID),
        tool_name: tool,
        tool_input: args,
      });
      if (context && typeof result?.output === "string") result.output += `\n\n${context}`;
    },
  };
};
