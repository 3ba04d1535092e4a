import { ConductorError } from "../../errors.ts";
import type { RunSpec } from "../../domain/spec.ts";
import type { RunEvent } from "../../events/events.ts";
import type { Result, Usage } from "../../events/result.ts";
import { RunRecord } from "../../events/run-record.ts";
import type { OutputFormat, ToolCall, ToolResult } from "../../domain/task.ts";
import type { Runs } from "../../runs/runs.ts";
import type { Message } from "./conversation.ts";
import { idOf, type SegmentId } from "./ids.ts";

/** How a segment ended. Its usage is the whole run's until then. */
export interface SegmentEnd extends Omit<Result, "rounds"> {
  /** What the worker wrote beside its tool calls. */
  preface: string;
}

interface Segment {
  /** The tool results that began it. */
  results: ToolResult[];
  /** The `head` of the request that began it, if that had one. */
  head: unknown;
  /** The tools and the format that it ran with. */
  output: OutputFormat | undefined;
  /** Absent while it runs. */
  end?: SegmentEnd;
}

export interface StoredRun {
  spec: RunSpec;
  startedAt: string;
  /** The last one to call the client's tools. */
  worker: string | undefined;
  status: Result["status"];
  segments: Segment[];
}

export function prefaceIn(event: RunEvent): string | undefined {
  return event.type === "call_ended" && event.reply?.finish === "tools" ? event.reply.text : undefined;
}

/** A copy, because a result changes when its run goes on. */
export function segmentEnd(result: Result, preface: string): SegmentEnd {
  return { ...result, usage: { ...result.usage }, warnings: [...result.warnings], preface };
}

/** Reads each run's journal once, however many ids of one request name it. */
export class StoredSegments {
  readonly #runs: Runs;
  readonly #read = new Map<string, StoredRun | undefined>();

  constructor(runs: Runs) {
    this.#runs = runs;
  }

  of(run: string): StoredRun | undefined {
    if (!this.#read.has(run)) this.#read.set(run, readRun(this.#runs, run));
    return this.#read.get(run);
  }
}

/** Undefined for a run that was deleted, or is another home's. */
export function readRun(runs: Runs, id: string): StoredRun | undefined {
  let events: RunEvent[];
  try {
    events = runs.store.events(id);
  } catch (error) {
    if (error instanceof ConductorError && error.code === "unknown_run") return undefined;
    throw error;
  }
  const record = RunRecord.of(events.slice(0, 1));
  let segment: Segment = { results: [], head: record.spec.api, output: record.spec.task.output };
  const segments = [segment];
  let preface = "";
  let worker: string | undefined;
  for (const event of events.slice(1)) {
    record.apply(event);
    preface = prefaceIn(event) ?? preface;
    if (event.type === "call_ended" && event.reply?.finish === "tools") worker = event.worker;
    // A run that is cancelled while it waits ends a second time, but its tool calls were already handed out.
    if (segment.end?.status === "waiting" && event.type !== "run_resumed") continue;
    if (event.type === "run_ended") segment.end = segmentEnd(record.result, preface);
    if (event.type !== "run_resumed") continue;
    if (event.toolResults) {
      segment = {
        results: event.toolResults,
        head: event.api ?? segment.head,
        output: record.spec.task.output,
      };
      segments.push(segment);
    } else segment.end = undefined;
  }
  return { spec: record.spec, startedAt: record.startedAt, worker, status: record.result.status, segments };
}

/** What the client was told in a segment. Tool calls get our ids, since providers' ids name no run and may repeat. */
export function assistantMessage(id: SegmentId, end: SegmentEnd): { text: string; calls: ToolCall[] } {
  if (end.status !== "waiting") return { text: end.answer ?? "", calls: [] };
  const calls = (end.toolCalls ?? []).map((call, position) => ({ ...call, id: idOf("call", id, position) }));
  return { text: end.preface, calls };
}

/** The conversation as it stood when a segment had ended, less the instructions. */
export function conversationUpTo(
  { spec: { task }, segments }: StoredRun,
  { run, segment: last }: SegmentId,
): Message[] {
  const messages: Message[] = [
    ...(task.history ?? []),
    { role: "user", text: task.text, images: task.images },
  ];
  for (const [segment, { results, end }] of segments.slice(0, last + 1).entries()) {
    for (const [position, { text }] of results.entries()) {
      messages.push({ role: "tool", callId: idOf("call", { run, segment: segment - 1 }, position), text });
    }
    if (end) messages.push({ role: "assistant", ...assistantMessage({ run, segment }, end) });
  }
  return messages;
}

/** What one segment used, so that a conversation's responses add up to its run. */
export function usageSince(before: Usage, now: Usage): Usage {
  const used = { ...now };
  for (const key of Object.keys(used) as (keyof Usage)[]) used[key] = (used[key] ?? 0) - (before[key] ?? 0);
  return used;
}
