import type { Task, ToolCall } from "../../domain/task.ts";
import { parseJson } from "../../text/json.ts";
import type { Secrets } from "../../text/secrets.ts";
import { earlierRequestIn, type Message, taskOf } from "./conversation.ts";
import { idOf, parseId, type SegmentId } from "./ids.ts";
import type { StoredRun } from "./segments.ts";

/**
 * The client's conversation, if it lacks something that the run would send its worker: agents drop old messages
 * and clear old tool results to stay within a window. What a client adds to old messages does not count.
 */
export function trimmedHistory(
  sent: Message[],
  stored: StoredRun,
  asked: SegmentId,
  secrets: Secrets,
): Message[] | undefined {
  const { task } = stored.spec;
  const isOurs = (message: Message): boolean =>
    message.role === "assistant" &&
    (message.calls ?? []).some(({ id }) => parseId("call", id)?.run === asked.run);
  // Results that come without their calls are no conversation, and rely on the one that the run holds.
  if (!sent.some(isOurs)) return undefined;
  const hasRequest = sent.slice(0, sent.findIndex(isOurs)).some(({ role }) => role === "user");
  const messages: Message[] = hasRequest
    ? sent
    : [{ role: "user", text: earlierRequestIn(task) ?? task.text }, ...sent];
  const holds = (text: string | undefined, kept: string): boolean =>
    text !== undefined && (text === kept || secrets.hide(text).includes(kept));
  const opening = taskOf(messages.slice(0, messages.findIndex(isOurs)));
  return hasOpening(opening, task, holds) && hasTurns(messages, stored, asked, holds) ? undefined : messages;
}

type Holds = (text: string | undefined, kept: string) => boolean;

function hasOpening(sent: Task, kept: Task, holds: Holds): boolean {
  const textsOf = (task: Task): string[] => [
    ...(task.history ?? []).map(({ text }) => text),
    ...(earlierRequestIn(task) === undefined ? [task.text] : []),
  ];
  const wanted = textsOf(kept);
  let found = 0;
  for (const text of textsOf(sent)) if (found < wanted.length && holds(text, wanted[found] ?? "")) found += 1;
  return found === wanted.length && (sent.images?.length ?? 0) >= (kept.images?.length ?? 0);
}

function hasTurns(
  messages: readonly Message[],
  { segments }: StoredRun,
  asked: SegmentId,
  holds: Holds,
): boolean {
  const calls = new Map<string, ToolCall>();
  const results = new Map<string, string>();
  for (const message of messages) {
    if (message.role === "tool") results.set(message.callId, message.text);
    if (message.role === "assistant") for (const call of message.calls ?? []) calls.set(call.id, call);
  }
  return segments.slice(0, asked.segment).every(({ end }, segment) =>
    (end?.toolCalls ?? []).every((call, position) => {
      const id = idOf("call", { run: asked.run, segment }, position);
      const result = segments[segment + 1]?.results[position]?.text ?? "";
      return holds(results.get(id), result) && sizeOfArguments(calls.get(id)) >= sizeOfArguments(call);
    }),
  );
}

/** Clients write a call's JSON again in their own way, so only its size shows that it was cleared. */
function sizeOfArguments(call: ToolCall | undefined): number {
  return JSON.stringify(parseJson(call?.arguments ?? "") ?? {}).length;
}
