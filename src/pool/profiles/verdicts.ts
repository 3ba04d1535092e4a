import { kindOf } from "../../answers/task-kind.ts";
import { ConductorError } from "../../errors.ts";
import { isSameWork } from "../../domain/candidate.ts";
import type { CheckResult, Origin } from "../../domain/reply.ts";
import { decides } from "../../domain/verdict.ts";
import type { RunRecord } from "../../events/run-record.ts";
import type { Verdict } from "./profile-file.ts";

type Credit = [worker: string, verdict: Verdict];

/** What the user's own tests showed of each reply, at any depth. */
export function checkVerdicts(record: RunRecord): Credit[] {
  const { evidence } = record.standings;
  const mended = new Set(evidence.flatMap(({ check }) => check.evidence?.fixed ?? []));
  return evidence.flatMap(({ origin, check }) => {
    const correct = check.untested ? undefined : lessonOf(check, mended);
    return correct === undefined ? [] : [creditFor(record, origin, correct)];
  });
}

/** Undefined where they showed nothing. `mended` are the tests that some attempt has shown can be made to pass. */
function lessonOf(check: CheckResult, mended: ReadonlySet<string>): boolean | undefined {
  const { passed, evidence, refused, unchanged, sameFailures, optional, onlyOwnTests } = check;
  if (refused || onlyOwnTests) return undefined;
  if (unchanged) return mended.size > 0 && !passed ? false : undefined;
  if (!evidence) return passed;
  if (decides(check)) return true;
  if (evidence.verdict === "failed" || evidence.stillFailing.some((name) => mended.has(name))) return false;
  return passed || sameFailures || optional || evidence.stillFailing.length === 0 ? undefined : false;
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
