// Sizes a run of the `divide` strategy before anything is spent: who reads, how much at once, how deep, and at what cost.
import { USUAL_OUTPUT_TOKENS } from "../conductor/budget.ts";
import { levelsFor } from "../conductor/planners/divide.ts";
import type { Division, Limits } from "../domain/spec.ts";
import type { Task, TextFile } from "../domain/task.ts";
import { ConductorError } from "../errors.ts";
import { cutMaterial } from "../files/cut-material.ts";
import { originOf } from "../files/file-parts.ts";
import { tableHeader } from "../files/table-header.ts";
import { FREE } from "../model/pricing.ts";
import { OUTPUT_FLOOR } from "../pool/metered-model.ts";
import type { Pool } from "../pool/pool.ts";
import { type AnsweringWorker, countedPricing } from "../pool/worker.ts";
import type { Amount } from "../recursion/share.ts";
import { countOf, formatBytes, formatUsd } from "../text/format.ts";

/** Models miss more the longer their input is, however large their window. */
const LONGEST_PART_TOKENS = 60_000;
const ASSUMED_WINDOW = 32_000;
const SHORTEST_PART_TOKENS = 250;
/** The system prompt, the instructions of a step, and the tags. */
const OVERHEAD_BYTES = 1200;
const WIDEST_MERGE = 16;
const MOST_STEPS = 256;
const SAMPLES = 64;
const SAMPLE_LENGTH = 2000;

interface Sizing extends Pick<Limits, "depth" | "steps"> {
  division: Division;
  /** What the limits must allow. */
  needs: Amount;
  parts: number;
  /** Says why the reader is not the best worker. */
  notice?: string;
}

/**
 * For the best worker that the budget can pay to read it all. `fixed` has what the user has chosen of the tree's shape.
 * Throws if the limits cannot cover the material.
 */
export function sizeDivision(
  task: Task,
  bytes: number,
  pool: Pool,
  limits: Limits,
  fixed: Partial<Limits>,
): Sizing {
  const refused: Sizing[] = [];
  let fault: ConductorError | undefined;
  for (const worker of pool.inOrderOfAsking) {
    try {
      const sizing = sizeFor(worker, task, bytes, fixed);
      if ((["usd", "tokens", "calls"] as const).every((key) => sizing.needs[key] <= limits[key]))
        return {
          ...sizing,
          notice:
            refused[0] &&
            `${worker.name} reads the material, since the budget is too small for ${refused[0].division.reader}. For that, raise ${lacksOf(refused[0].needs, limits)}.`,
        };
      refused.push(sizing);
    } catch (error) {
      if (!(error instanceof ConductorError)) throw error;
      fault ??= error;
    }
  }
  const [cheapest] = refused.sort((a, b) => a.needs.usd - b.needs.usd);
  if (!cheapest)
    throw (
      fault ?? new ConductorError("invalid_input", "The pool has no worker that can read. Add a model to it.")
    );
  const { needs, division, parts } = cheapest;
  throw new ConductorError(
    "budget_too_small",
    `The budget cannot cover the material, so nothing was sent. For ${division.reader} to read ${formatBytes(bytes)} in ${countOf(parts, "part")} should cost about ${formatUsd(division.usd)}. Attach less, or raise ${lacksOf(needs, limits)}.`,
  );
}

function lacksOf(needs: Amount, limits: Limits): string {
  return [
    needs.usd > limits.usd && `usd to ${Math.ceil(needs.usd * 100) / 100} (--max-usd)`,
    needs.tokens > limits.tokens && `tokens to ${Math.ceil(needs.tokens)} (--max-tokens)`,
    needs.calls > limits.calls && `calls to ${needs.calls} (--max-calls)`,
  ]
    .filter(Boolean)
    .join(" and ");
}

function sizeFor(worker: AnsweringWorker, task: Task, bytes: number, fixed: Partial<Limits>): Sizing {
  const { files = [], text, instructions, history, project } = task;
  const density = bytesPerToken(files);
  const overhead =
    (OVERHEAD_BYTES + Buffer.byteLength(JSON.stringify([text, instructions, history, project]))) / 3;
  // A quarter of the window is kept for the reply.
  const room = (worker.contextTokens ?? ASSUMED_WINDOW) * 0.75 - overhead;
  if (room < SHORTEST_PART_TOKENS)
    throw new ConductorError(
      "invalid_input",
      `The task leaves no room for any material in the window of ${worker.name}. Shorten it, or set that worker's true "contextTokens".`,
    );
  const partBytes = Math.floor(Math.min(room, LONGEST_PART_TOKENS) * density);
  const groups = cutMaterial(files, partBytes);
  const parts = groups.length;
  const headers = groups.flat().reduce((sum, piece) => sum + tableHeader(originOf(piece).whole).length, 0);
  const { depth, steps } = shapeOf(
    parts,
    Math.min(WIDEST_MERGE, Math.max(4, Math.floor(room / USUAL_OUTPUT_TOKENS))),
    fixed,
  );

  let calls = parts;
  for (let replies = parts; replies > 1; ) calls += replies = Math.ceil(replies / (steps - 1));
  const replyTokens = Math.min(USUAL_OUTPUT_TOKENS, partBytes / density / 10);
  const inputTokens = (bytes + headers) / density + calls * overhead + (calls - 1) * replyTokens;
  const pricing = countedPricing(worker) ?? FREE;
  const usd = calls * pricing.cost({ inputTokens: inputTokens / calls, outputTokens: replyTokens });
  // The last part's worst case must still fit, beside the room for the answer.
  const last = {
    inputTokens: Math.min(bytes, partBytes) * (1 - 1 / density),
    outputTokens: Math.min(calls, 2) * OUTPUT_FLOOR,
  };
  const tokens = inputTokens + calls * replyTokens + last.inputTokens + last.outputTokens;
  const needs = {
    usd: usd + pricing.cost(last),
    tokens,
    calls: calls + (depth > 0 ? Math.ceil(parts / (steps - 1) ** 2) : 0),
  };
  return {
    division: { reader: worker.name, partBytes, usd, reserveUsd: pricing.cost(last) },
    needs,
    depth,
    steps,
    parts,
  };
}

function shapeOf(
  parts: number,
  usualWidth: number,
  { depth, steps }: Partial<Limits>,
): Pick<Limits, "depth" | "steps"> {
  let width = steps === undefined ? usualWidth : steps - 1;
  const fits = (): boolean => parts === 1 || (width > 1 && levelsFor(parts, width) <= (depth ?? 16) + 1);
  while (steps === undefined && !fits() && width < MOST_STEPS - 1) width += 1;
  if (fits()) return { depth: depth ?? levelsFor(parts, width) - 1, steps: width + 1 };
  throw new ConductorError(
    "invalid_input",
    `The material has ${countOf(parts, "part")}, which is more than ${countOf(width + 1, "step")} a plan can read at depth ${depth ?? 16}. Set neither limit, or allow ${usualWidth + 1} steps and depth ${levelsFor(parts, usualWidth) - 1}.`,
  );
}

/** Prose takes about four bytes a token, but digits and punctuation half of that. Each file counts by its size. */
function bytesPerToken(files: readonly TextFile[]): number {
  const stride = Math.max(SAMPLE_LENGTH, files.reduce((sum, { text }) => sum + text.length, 0) / SAMPLES);
  let [sample, at] = ["", 0];
  for (const { text } of files) {
    for (; at < text.length; at += stride) sample += text.slice(at, at + SAMPLE_LENGTH);
    at -= text.length;
  }
  const bytes = Buffer.byteLength(sample);
  const prose = sample.replace(/[^A-Za-z ]/g, "").length;
  return bytes === 0 ? 3 : Math.min(3.4, bytes / (prose / 4 + (bytes - prose) / 2));
}
