import { kindOf } from "../../answers/task-kind.ts";
import { ConductorError } from "../../errors.ts";
import { isSameWork } from "../../domain/candidate.ts";
import type { Origin } from "../../domain/reply.ts";
import type { RunRecord } from "../../events/run-record.ts";
import type { Verdict } from "./profile-file.ts";

type Credit = [worker: string, verdict: Verdict];

/** What a run's check said of each reply that it really tested, at any depth. */
export function checkVerdicts(record: RunRecord): Credit[] {
  const tested = record.standings.evidence.filter(({ check }) => !check.untested);
  return tested.map(({ origin, check }) => creditFor(record, origin, check.passed));
}

/** A person rates what they were given, so each worker that did the very same work shares the verdict. */
export function ratingVerdicts(record: RunRecord, correct: boolean): Credit[] {
  const { id, status } = record.result;
  if (status === "running" || status === "waiting")
    throw new ConductorError("run_busy", `Run ${id} is still ${status}. Rate it when it has ended.`);
  const answer = record.answer?.reply;
  if (!answer) throw new ConductorError("invalid_input", `Run ${id} has no answer to rate.`);
  const alike = record.standings.candidates
    .map(({ reply }) => reply)
    .filter((reply) => isSameWork(reply, answer));
  // The answer's own step is the one that its author is rated for, in place of what the check said there.
  const origins = new Map([...alike, answer].map(({ origin }) => [origin.worker, origin]));
  return [...origins.values()].map((origin) => creditFor(record, origin, correct));
}

function creditFor({ result, spec }: RunRecord, { worker, path }: Origin, correct: boolean): Credit {
  return [worker, { of: `${result.id} ${path}`, kind: kindOf(spec.task.text).kind, correct }];
}
