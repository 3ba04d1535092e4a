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

export const merge: Duty = async ({ visible, missing = [] }, _means, ask) => {
  const reports = visible.filter(isCandidate);
  if (reports.length === 0) throw new WorkerFailed("no part of its material was read.");
  const hasGap = missing.length > 0 || reports.some(({ reply }) => reply.incomplete);
  const gap = hasGap
    ? " Some of the material has no whole report, so say that yours does not cover all of it."
    : "";
  const reply = await ask({
    tools: undefined,
    missing: [],
    brief: [`\n\n${promptFile("divide/merge")}${gap}`],
  });
  return hasGap ? { ...reply, incomplete: true } : reply;
};
