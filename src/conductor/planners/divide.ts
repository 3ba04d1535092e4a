import type { PlannedStep, RoundPlan } from "../../domain/plan.ts";
import type { Division } from "../../domain/spec.ts";
import type { TextFile } from "../../domain/task.ts";
import { cutMaterial, joinPieces } from "../../files/cut-material.ts";
import { patternOf } from "../../files/file-parts.ts";
import { CONDUCTOR_NAME } from "../../recursion/nesting.ts";
import { countOf, formatBytes, formatUsd, listOf } from "../../text/format.ts";
import { ANSWER_SUBTASK, type RoundPlanner, type RoundRequest } from "../planner.ts";

/** Has every part of the material read once. Where the parts are more than one step can merge, nested conductors take runs of them. */
export const divide: RoundPlanner = {
  async plan(request): Promise<RoundPlan> {
    const { task, scope, rules, round } = request;
    if (round > 1) return { reasoning: "The material has been read.", steps: [] };
    const { bytes = 0, division } = scope.run.spec.material ?? {};
    const { reader, partBytes, usd } = division as Division;
    const parts = cutMaterial(task.files ?? [], partBytes);
    const isRoot = scope.level === 0;
    const cost = `It should cost about ${formatUsd(usd)}.`;
    if (parts.length === 1)
      return {
        reasoning: `${reader} can read all ${formatBytes(bytes)} at once. ${cost}`,
        steps: [{ worker: reader, subtask: isRoot ? ANSWER_SUBTASK : "Read it.", access: [], duty: "read" }],
        final: true,
      };

    const width = rules.maxSteps - 1;
    const levels = levelsFor(parts.length, width);
    const count = Math.ceil(parts.length / width ** (levels - 1));
    const steps = Array.from({ length: count }, (_, index) => {
      const [from, to] = [index, index + 1].map((at) => Math.floor((at * parts.length) / count));
      return stepFor(parts.slice(from, to), reader, scope.depthLeft);
    });
    return {
      reasoning: isRoot
        ? `${reader} reads ${formatBytes(bytes)} in ${countOf(parts.length, "part")}, and merges them in ${countOf(levels, "level")}. ${cost}`
        : `${countOf(parts.length, "part")} are read and merged.`,
      steps: [...steps, mergeStep(request, reader, count)],
      final: true,
    };
  },
};

/** How many merges lie between a part and the answer, if each takes `width` replies. */
export function levelsFor(parts: number, width: number): number {
  let levels = 1;
  while (width > 1 && width ** levels < parts) levels += 1;
  return levels;
}

function stepFor(parts: readonly TextFile[][], reader: string, depthLeft: number): PlannedStep {
  const files = joinPieces(parts.flat()).map(patternOf);
  const step = { subtask: `Read ${listOf(files, 2)}.`, access: [], files };
  return parts.length > 1 && depthLeft > 0
    ? { ...step, worker: CONDUCTOR_NAME }
    : { ...step, worker: reader, duty: "read" };
}

function mergeStep({ scope, task }: RoundRequest, worker: string, count: number): PlannedStep {
  // By position: after a retry, "all" would also show the replies that the new ones replace.
  const step = { worker, access: [...Array(count).keys()], duty: "merge" as const };
  if (scope.level > 0)
    return { ...step, subtask: "Merge the reports into one, for a later merge.", files: [] };
  const files = task.images?.map(({ path }) => path) ?? [];
  return { ...step, subtask: `Merge the reports. ${ANSWER_SUBTASK}`, files };
}
