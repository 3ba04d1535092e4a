import type { Engine, Prepared } from "../../engine/engine.ts";
import { ConductorError } from "../../errors.ts";
import { noUsage, type Usage } from "../../events/result.ts";
import type { RunRecord } from "../../events/run-record.ts";
import type { Listener } from "../../runs/run.ts";
import type { LiveRun, StartOptions } from "../../runs/runs.ts";
import { HttpError } from "../errors.ts";
import type { SegmentId } from "./ids.ts";
import { type SegmentEnd, segmentEnd, prefaceIn } from "./segments.ts";
import { prepareRun } from "./models.ts";
import type { ApiRequest } from "./request.ts";
import { continuationOf, type Takeover } from "./tool-results.ts";

export interface BegunSegment {
  id: SegmentId;
  usedBefore: Usage;
  /** Absent when the segment had ended before. */
  record?: RunRecord;
  /** Never rejects. */
  ended: Promise<SegmentEnd>;
}

/** Two tries of one request may both find the run waiting. The one that loses it looks again. */
const MOST_LOST_RACES = 3;

/** Starts a run, or goes on with the one whose tool calls the request answers. Aborting `signal` cancels it. */
export async function beginSegment(
  engine: Engine,
  request: ApiRequest,
  signal: AbortSignal,
  listener: Listener,
): Promise<BegunSegment> {
  let preface = "";
  const options: StartOptions = {
    signal,
    streamsAnswer: request.stream,
    onEvent(event) {
      preface = prefaceIn(event) ?? preface;
      listener(event);
    },
  };
  const endOf = async ({ ended }: LiveRun): Promise<SegmentEnd> => segmentEnd(await ended, preface);

  for (let lostRaces = 0; ; ) {
    signal.throwIfAborted();
    const next = continuationOf(engine, request);
    if (next.kind === "start") {
      const prepared = await prepareRun(engine, request, next.takeover);
      if (next.why) prepared.warnings.push(next.why);
      const live = start(engine, prepared, options, next.takeover);
      return {
        id: { run: live.run.id, segment: 0 },
        usedBefore: noUsage(),
        record: live.run.record,
        ended: endOf(live),
      };
    }
    if (next.kind === "repeat") return { ...next, ended: Promise.resolve(next.end) };
    if (next.kind === "wait") {
      await engine.runs.wait(next.run, Infinity, signal);
      continue;
    }
    try {
      const { id, toolResults, output } = next;
      const live = await engine.resume(id.run, {
        ...options,
        onAnyBudget: true,
        toolResults,
        output,
        api: toolResults && engine.registry.secrets.hideIn(request.head),
        warnings: request.warnings,
      });
      return { ...next, record: live.run.record, ended: endOf(live) };
    } catch (error) {
      const hasLost = error instanceof ConductorError && error.code === "run_busy";
      if (!hasLost || ++lostRaces > MOST_LOST_RACES) throw error;
    }
  }
}

function start(engine: Engine, prepared: Prepared, options: StartOptions, takeover?: Takeover): LiveRun {
  try {
    return engine.start(prepared, { ...options, requestKey: takeover?.requestKey });
  } catch (error) {
    if (!takeover || !(error instanceof ConductorError) || error.code !== "budget_too_small") throw error;
    throw new HttpError(
      402,
      "budget_exhausted",
      "The tool calls since the last user message have used up the budget. Raise the limit, or add a user message.",
    );
  }
}
