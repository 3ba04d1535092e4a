import { createHash } from "node:crypto";
import type { Engine } from "../../engine/engine.ts";
import type { Budget } from "../../domain/spec.ts";
import { noUsage, type Usage } from "../../events/result.ts";
import type { OutputFormat, ToolResult, ToolReturn } from "../../domain/task.ts";
import type { Runs } from "../../runs/runs.ts";
import { oneLine } from "../../text/shorten.ts";
import { HttpError } from "../errors.ts";
import { instructionsOf, type Message } from "./conversation.ts";
import { idOf, type SegmentId, parseId } from "./ids.ts";
import { type SegmentEnd, readRun, type StoredRun } from "./segments.ts";
import { trimmedHistory } from "./trimmed-history.ts";
import type { ApiRequest } from "./request.ts";

type ToolMessage = Extract<Message, { role: "tool" }>;

/** How the tool results that end a conversation go on. */
type Continuation =
  /** With no `toolResults`, the run has them already and was cut short. */
  | ({ kind: "resume"; id: SegmentId; usedBefore: Usage } & ToolReturn)
  /** A client's retry of a request that was answered. */
  | { kind: "repeat"; id: SegmentId; usedBefore: Usage; end: SegmentEnd }
  /** The first try of the same request is still being answered. */
  | { kind: "wait"; run: string }
  | { kind: "start"; why?: string; takeover?: Takeover };

/** A run's history is fixed, so when the client shortens its own, a new run goes on in the old one's place. */
export interface Takeover {
  messages: Message[];
  worker: string | undefined;
  /** What the old run had left. */
  budget: Budget;
  requestKey: string;
}

export function continuationOf({ runs, registry }: Engine, { messages, output }: ApiRequest): Continuation {
  const given = lastResults(messages);
  const asked = given.map(({ callId }) => parseId("call", callId)).find(Boolean);
  const stored = asked && readRun(runs, asked.run);
  const end = asked && stored?.segments[asked.segment]?.end;
  if (!asked || !stored || !end?.toolCalls) return { kind: "start" };

  const { run } = asked;
  const toolResults = inOrderOfCalls(given, asked, end);
  const next = stored.segments[asked.segment + 1];
  const onward = { id: { run, segment: asked.segment + 1 }, usedBefore: end.usage };
  const anew = (why: string): Extract<Continuation, { kind: "start" }> => ({
    kind: "start",
    why: `This run starts from the conversation instead of going on with run ${run}, because ${why}.`,
  });
  if (given.some(({ images }) => images?.length)) return anew("a tool result holds an image");
  // As when one agent hands over to another. The run's own may end with those of a check.
  const instructions = registry.secrets.hide(instructionsOf(messages)).trim();
  if (!(stored.spec.task.instructions ?? "").includes(instructions)) return anew("the instructions changed");
  const wasCancelled = !next && stored.status !== "waiting";
  if (wasCancelled) {
    throw new HttpError(
      410,
      "run_cancelled",
      `Run ${run} was cancelled. Add a user message to start another.`,
    );
  }
  const trimmed = trimmedHistory(messages, stored, asked, registry.secrets);
  if (trimmed) {
    const requestKey = createHash("sha256")
      .update(JSON.stringify([trimmed, output]))
      .digest("hex");
    const takeover = { messages: trimmed, worker: stored.worker, budget: budgetLeft(stored), requestKey };
    return earlierTry(runs, requestKey) ?? { ...anew("the client shortened its history"), takeover };
  }
  const resume = {
    kind: "resume" as const,
    ...onward,
    output: changedOutput(output, stored.spec.task.output),
  };
  if (!next) return { ...resume, toolResults };
  const isRetry = toolResults.every(
    ({ text }, index) => registry.secrets.hide(text) === next.results[index]?.text,
  );
  if (!isRetry) return anew("that one was given other tool results");
  switch (next.end?.status) {
    case undefined:
      return { kind: "wait", run };
    case "failed":
      // The same conversation would overflow again.
      if (next.end.errorCode !== "context_overflow") return anew("that one failed");
      return { kind: "repeat", ...onward, end: next.end };
    case "cancelled":
    case "interrupted":
      return resume;
    default:
      return { kind: "repeat", ...onward, end: next.end as SegmentEnd };
  }
}

function budgetLeft({ spec: { limits }, segments }: StoredRun): Budget {
  const used = segments.findLast(({ end }) => end)?.end?.usage ?? noUsage();
  return {
    usd: Math.max(0, limits.usd - used.usd),
    tokens: Math.max(0, limits.tokens - used.inputTokens - used.outputTokens),
    calls: Math.max(0, limits.calls - used.calls),
    seconds: Math.max(0, limits.seconds - used.seconds),
  };
}

/** The run that took over for this very request, unless it came to nothing. */
function earlierTry(runs: Runs, requestKey: string): Continuation | undefined {
  const run = runs.store.latestWithKey(requestKey)?.id;
  const first = run && readRun(runs, run)?.segments[0];
  if (!run || !first) return undefined;
  if (!first.end) return { kind: "wait", run };
  const hasReply = ["waiting", "done", "partial"].includes(first.end.status);
  return hasReply
    ? { kind: "repeat", id: { run, segment: 0 }, usedBefore: noUsage(), end: first.end }
    : undefined;
}

function lastResults(messages: readonly Message[]): ToolMessage[] {
  const start = messages.findLastIndex(({ role }) => role === "user" || role === "assistant") + 1;
  return messages.slice(start).filter((message) => message.role === "tool");
}

/** One result for each call, under the id that the provider gave it. */
function inOrderOfCalls(
  given: ToolMessage[],
  segment: SegmentId,
  { toolCalls = [] }: SegmentEnd,
): ToolResult[] {
  const ids = toolCalls.map((_, position) => idOf("call", segment, position));
  const texts = new Map<string, string>();
  for (const { callId, text } of given) {
    if (!ids.includes(callId) || texts.has(callId)) {
      const message = `The tool result "${oneLine(callId, 60)}" is repeated, or answers no call of the last message.`;
      throw new HttpError(400, "invalid_input", `${message} Send one result for each call.`);
    }
    texts.set(callId, text);
  }
  const missing = ids.filter((id) => !texts.has(id));
  if (missing.length > 0) {
    const message = `These tool calls have no result: ${missing.join(", ")}. Send one result for each call.`;
    throw new HttpError(400, "missing_tool_results", message);
  }
  return toolCalls.map(({ id }, position) => ({
    id,
    text: texts.get(idOf("call", segment, position)) ?? "",
  }));
}

/** Undefined when the run's own still holds, so that a long list of tools is not stored again on every turn. */
function changedOutput(
  now: OutputFormat | undefined,
  before: OutputFormat | undefined,
): OutputFormat | undefined {
  const meant: OutputFormat = {
    json: now?.json,
    // Providers refuse tool results without tools, so a request that lists none keeps them and forbids their use.
    tools: now?.tools ?? before?.tools,
    toolChoice: now?.toolChoice ?? "none",
  };
  return JSON.stringify(meant) === JSON.stringify(before) ? undefined : meant;
}
