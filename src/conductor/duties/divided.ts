// The steps of the `divide` strategy. They have no tools, since each turn would pay for the same text again.
import { isDeepStrictEqual } from "node:util";
import { isCandidate } from "../../domain/candidate.ts";
import { WorkerFailed } from "../../pool/worker.ts";
import { promptFile } from "../../system/prompt-file.ts";
import type { Duty } from "../duty.ts";

export const read: Duty = async ({ scope, step }, _means, ask) => {
  // A retry plans a nested conductor anew, but only the parts that it lacked are paid for.
  const earlier = scope.run.resumed?.standings.candidates.find(
    (other) =>
      other.step.duty === "read" &&
      !other.reply.incomplete &&
      isDeepStrictEqual(other.step.files, step?.files),
  );
  const isPart = scope.role === "working";
  return (
    earlier?.reply ?? ask({ tools: undefined, brief: isPart ? [`\n\n${promptFile("divide/read")}`] : [] })
  );
};

export const merge: Duty = async ({ scope, visible, missing = [] }, _means, ask) => {
  const reports = visible.filter(isCandidate).map(({ reply }) => reply);
  const [first] = reports;
  if (!first) throw new WorkerFailed("no part of its material was read.");
  const hasGap = missing.length > 0 || reports.some(({ incomplete }) => incomplete);
  const gap = hasGap
    ? " Some of the material has no whole report, so say that yours does not cover all of it."
    : "";
  const merged = await ask({
    tools: undefined,
    visible: visible.map((seen) =>
      isCandidate(seen) ? { ...seen, reply: { ...seen.reply, unread: undefined } } : seen,
    ),
    missing: [],
    brief: [`\n\n${promptFile("divide/merge")}${gap}`],
  }).catch((error: unknown) => {
    if (!(error instanceof WorkerFailed && error.fault === "out_of_tokens")) throw error;
  });
  if (merged && !merged.incomplete) return hasGap ? { ...merged, incomplete: true } : merged;

  // A merge that was cut short would lose what was paid for.
  const isAnswer = scope.role !== "working";
  if (isAnswer)
    scope.warn("unfinished", "No whole merge of the reports came, so the answer is all of them, in order.");
  const text = reports.map((report) => report.text).join("\n\n");
  return { text, origin: { path: scope.path, worker: first.origin.worker }, incomplete: hasGap || isAnswer };
};
