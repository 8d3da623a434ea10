/** @typedef {{ session: { header: { id: string, cwd?: string, origin?: string } } }} Agent */
/** @typedef {{ content: Part[], source: { kind: string } }} Message */
/** @typedef {{ name: string, arguments: unknown, agent?: Agent }} ToolCall */

/** @param {Agent | undefined} agent */
function buildSessionPayload(agent) {
  const { id, cwd, origin } = agent?.session.header ?? {};
  return { session_id: id, cwd, agent_id: origin === "subagent" ? id : undefined };
}

/** @param {ToolCall} call */
const buildToolPayload = (call) => ({
  ...buildSessionPayload(call.agent),
  tool_name: call.name,
  tool_input: call.arguments,
});

/** @param {string} text */
const createContextMessage = (text) => ({
  id: crypto.randomUUID(),
  role: "user",
  content: [{ type: "text", text }],
  source: { kind: "plugin", plugin: "memvault" },
});

/** @param {{ agent: Agent, source: string }} event */
async function handleSessionStart({ agent, source }) {
  await runHook("agent/session-start", { ...buildSessionPayload(agent), source });
}

/**
 * @param {{ agent: Agent, turn: number, step: number }} event
 * @param {() => Promise<{ kind: string, messages: Message[] }>} next
 */
async function handlePreStep({ agent, turn, step }, next) {
  const plan = await next();
  if (plan.kind !== "enter") return plan;
  const prompt = joinTextParts(plan.messages.flatMap(({ source, content }) => (source.kind === "user" ? content : [])));
  // A step after the first has a prompt only if the user sent one during the turn.
  if (step !== 1 && !prompt) return plan;
  const { context } = await runHook("agent/pre-step", { ...buildSessionPayload(agent), turn_id: String(turn), prompt });
  return context ? { ...plan, messages: [...plan.messages, createContextMessage(context)] } : plan;
}

/**
 * @param {ToolCall} call
 * @param {() => Promise<object>} next
 */
async function handlePreExecute(call, next) {
  const { deny } = await runHook("tools/pre-execute", buildToolPayload(call));
  return deny ? { kind: "deny", reason: deny } : next();
}

/**
 * @param {ToolCall} call
 * @param {unknown} _result
 * @param {() => Promise<{ additionalContexts?: Message[] }>} next
 */
async function handlePostExecute(call, _result, next) {
  const decision = await next();
  const { context } = await runHook("tools/post-execute", buildToolPayload(call));
  if (!context) return decision;
  return { ...decision, additionalContexts: [...(decision.additionalContexts ?? []), createContextMessage(context)] };
}

/** The model's latest message in each session. @type {WeakMap<object, string>} */
const lastAssistantMessages = new WeakMap();

/**
 * @param {object} session
 * @param {{ type: string, data: { message: Message } }} event
 */
function handleSessionEvent(session, { type, data }) {
  if (type === "assistant/message") lastAssistantMessages.set(session, joinTextParts(data.message.content));
}

/** @param {{ agent: Agent, turn: number }} event */
async function handleTurnStopping({ agent, turn }) {
  const assistantMessage = lastAssistantMessages.get(agent.session);
  lastAssistantMessages.delete(agent.session);
  await runHook("agent/turn-stopping", {
    ...buildSessionPayload(agent),
    turn_id: String(turn),
    last_assistant_message: assistantMessage,
  });
}

/** @param {{ on: (event: string, listener: Function) => void }} harness */
export function apply(harness) {
  harness.on("agent/session-start", handleSessionStart);
  harness.on("agent/pre-step", handlePreStep);
  harness.on("tools/pre-execute", handlePreExecute);
  harness.on("tools/post-execute", handlePostExecute);
  harness.on("session/event", handleSessionEvent);
  harness.on("agent/turn-stopping", handleTurnStopping);
}
