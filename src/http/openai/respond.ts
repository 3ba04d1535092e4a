import type { HttpBindings } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import type { Context } from "hono";
import type { Engine } from "../../engine/engine.ts";
import type { RunEvent } from "../../events/events.ts";
import { progressLine } from "../../events/outline.ts";
import type { Task } from "../../domain/task.ts";
import { jsonText } from "../../text/json.ts";
import { errorResponse, forClient } from "../errors.ts";
import { AnswerText } from "./answer-text.ts";
import { type BegunSegment, beginSegment } from "./begin-segment.ts";
import { EventStream } from "./event-stream.ts";
import { assistantMessage, type SegmentEnd, usageSince } from "./segments.ts";
import { failureOf, type ApiReply, type ReplyFormat, runField } from "./reply.ts";
import type { ApiRequest } from "./request.ts";

const RUN_HEADER = "x-conductor-run";
const KEEP_ALIVE_MS = 5000;

export type NodeContext = Context<{ Bindings: HttpBindings }>;

/** Resolves when the run has ended and the reply is written, streamed or not. */
export function respond(
  c: NodeContext,
  engine: Engine,
  request: ApiRequest,
  format: ReplyFormat,
): Promise<Response> {
  return (request.stream ? respondInPieces : respondWhole)(c, engine, request, format);
}

async function respondWhole(
  c: NodeContext,
  engine: Engine,
  request: ApiRequest,
  format: ReplyFormat,
): Promise<Response> {
  const segment = await beginSegment(engine, request, c.req.raw.signal, () => {});
  const { reply } = finish(request, segment, await segment.ended, new AnswerText(request.stop));
  c.header(RUN_HEADER, segment.id.run);
  if (reply.error) return errorResponse(reply.error, c, { conductor: reply.conductor });
  return c.json(format.whole(segment.id, reply));
}

async function respondInPieces(
  c: NodeContext,
  engine: Engine,
  request: ApiRequest,
  format: ReplyFormat,
): Promise<Response> {
  // A run's first events come before its id is known, and the stream's first event must name it.
  const early: RunEvent[] = [];
  let hear = (event: RunEvent): void => void early.push(event);
  const segment = await beginSegment(engine, request, c.req.raw.signal, (event) => hear(event));

  const events = new EventStream(c.env.outgoing, { [RUN_HEADER]: segment.id.run });
  const stream = format.stream(segment.id, events);
  const answer = new AnswerText(request.stop);
  const { record } = segment;
  hear = (event) => {
    const shown = event.type === "text" && event.final && answer.push(event.delta);
    if (shown) stream.text(shown);
    const progress =
      event.type === "warning" ? `warning: ${event.message}` : record && progressLine(event, record);
    if (progress) events.comment(progress);
  };
  for (const event of early) hear(event);

  const keepAlive = setInterval(() => stream.keepAlive(), KEEP_ALIVE_MS);
  const { reply, unsent } = finish(request, segment, await segment.ended, answer);
  clearInterval(keepAlive);
  if (unsent) stream.text(unsent);
  stream.end({ ...reply, error: reply.error && forClient(reply.error, c) });
  events.end();
  return RESPONSE_ALREADY_SENT;
}

export function finish(
  { output }: Pick<Task, "output">,
  { id, usedBefore }: Omit<BegunSegment, "ended">,
  end: SegmentEnd,
  answer: AnswerText,
): { reply: ApiReply; unsent: string } {
  const { text, calls } = assistantMessage(id, end);
  const error = failureOf(end, text !== "" || answer.shown !== "");
  const unsent = error ? "" : answer.end(output?.json && !answer.shown ? jsonText(text) : text);
  const reply = {
    text: answer.shown,
    calls,
    isPartial: end.status === "partial",
    usage: usageSince(usedBefore, end.usage),
    conductor: runField(end),
    error,
  };
  return { reply, unsent };
}
