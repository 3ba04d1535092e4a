import { z } from "zod";
import { DUTY_NAMES } from "../../domain/plan.ts";
import { ConductorError } from "../../errors.ts";
import type { RoundPlan, PlannedStep, StepOptions } from "../../domain/plan.ts";
import { CONDUCTOR_NAME } from "../../recursion/nesting.ts";
import { oneLine } from "../../text/shorten.ts";
import { suggest } from "../../text/suggest.ts";
import { withoutThinking } from "../../text/thinking.ts";
import { validate } from "../../text/validate.ts";
import type { Task } from "../../domain/task.ts";
import { lineCount, parseRange } from "../../files/file-parts.ts";
import { fileMatcher } from "../../files/path-matcher.ts";
import { findLists, LIST_NAMES } from "./find-lists.ts";

/** A plan in the paper's form. A worker's name may stand for its id. */
export interface Plan {
  model_id: (number | string)[];
  subtasks: string[];
  access_list: ("all" | (number | "all")[])[];
  /** The attached files that each step gets: paths, globs, ranges such as `"log.txt:1-5000"`, `["all"]` (the default) or `[]`. */
  files?: string[][];
  /** The earlier steps whose files each step starts from. The default, which `null` stands for, is those that it sees. */
  start_from?: ("all" | (number | "all")[] | null)[];
  /** What else is so of each step. A plan in text has no place for these. */
  options?: StepOptions[];
}

export interface NumberedLists extends Plan {
  model_id: number[];
  access_list: (number | "all")[][];
}

export interface PlanRules {
  /** By id. The conductor is last, if there is depth left for it. */
  workers: readonly string[];
  maxSteps: number;
  /** Whether three empty lists are a plan. */
  mayAccept: boolean;
  /** What this conductor has. */
  attached?: Pick<Task, "files" | "images">;
  /** The paths of the replies from before this round. */
  earlier?: readonly string[];
}

const listsSchema = z.object({
  model_id: z.array(z.unknown()),
  subtasks: z.array(z.unknown()),
  access_list: z.array(z.unknown()),
  files: z.array(z.unknown()).optional(),
  start_from: z.array(z.unknown()).optional(),
  options: z.unknown().optional(),
});

const stepOptions = z.strictObject({
  candidate: z.boolean().optional(),
  after: z.array(z.int().min(0)).optional(),
  sees: z.array(z.string()).optional(),
  share: z.number().positive().optional(),
  opinion: z.boolean().optional(),
  repair: z.boolean().optional(),
  rival: z.boolean().optional(),
  summaries: z.boolean().optional(),
  duty: z.enum(DUTY_NAMES).optional(),
  weights: z.record(z.string(), z.number()).optional(),
  note: z.string().optional(),
}) satisfies z.ZodType<StepOptions>;

/** Reads a planner's reply or an object of three lists. Throws `invalid_plan`, in words fit for a repair request. */
export function parsePlan(source: unknown, rules: PlanRules): RoundPlan {
  if (typeof source !== "string") {
    const { data } = listsSchema.safeParse(source);
    if (!data) throw invalid(`A plan needs three lists: ${LIST_NAMES.join(", ")}.`);
    return { reasoning: "", steps: stepsFrom(data, rules) };
  }
  const text = withoutThinking(source);
  // Some models think again after their plan, and draft others there.
  const planned = findLists(text.split(/^<think>/m, 1)[0] ?? "");
  const found = "missing" in planned && text.includes("\n<think>") ? findLists(text) : planned;
  if ("missing" in found) {
    throw invalid(
      `There is no readable list for ${found.missing.join(", ")}. Write each in full as name = [...], with only numbers and quoted strings.`,
    );
  }
  return { reasoning: reasoningIn(text.slice(0, found.start)), steps: stepsFrom(found.lists, rules) };
}

/** The lists that `parsePlan` would read back as `plan`. */
export function planLists({ steps }: RoundPlan, workers: readonly string[]): NumberedLists {
  const options = steps.map((step) => stepOptions.strip().parse(step));
  return {
    model_id: steps.map((step) => workers.indexOf(step.worker)),
    subtasks: steps.map((step) => step.subtask),
    access_list: steps.map(({ access }) => (access === "all" ? [access] : access)),
    ...(steps.some(({ files }) => files) && { files: steps.map(({ files }) => files ?? ["all"]) }),
    ...(steps.some(({ startFrom }) => startFrom) && {
      start_from: steps.map(({ startFrom }) => startFrom ?? null),
    }),
    ...(options.some((each) => Object.keys(each).length > 0) && { options }),
  };
}

/** The text before the lists, less the fence, brace or bullet that opens them. */
function reasoningIn(before: string): string {
  const tailAt = Math.max(0, before.length - 40);
  const tail = before.slice(tailAt).replace(/(?:```\w*)?[\s{"'*`-]*$/, "");
  return (before.slice(0, tailAt) + tail).trim();
}

function stepsFrom(lists: z.infer<typeof listsSchema>, rules: PlanRules): PlannedStep[] {
  const lengths = LIST_NAMES.map((name) => lists[name].length);
  const length = lists.model_id.length;
  if (lengths.some((other) => other !== length)) {
    const each = LIST_NAMES.map((name, index) => `${name} has ${lengths[index]}`).join(", ");
    throw invalid(`The three lists must have one length, but ${each}.`);
  }
  if (length === 0 && !rules.mayAccept)
    throw invalid("The lists are empty. The plan needs at least one step.");
  if (length > rules.maxSteps)
    throw invalid(`The plan has ${length} steps, and the limit is ${rules.maxSteps}.`);
  // With nothing attached there is nothing to divide.
  const { attached } = rules;
  const fileLists = attached && !attached.files?.length && !attached.images?.length ? undefined : lists.files;
  if (fileLists && fileLists.length > 0 && fileLists.length !== length)
    throw invalid(`files must have one entry for each of the ${length} steps, but has ${fileLists.length}.`);
  const starts = lists.start_from ?? [];
  if (starts.length > 0 && starts.length !== length)
    throw invalid(
      `start_from must have one entry for each of the ${length} steps, but has ${starts.length}.`,
    );
  const options = optionsFrom(lists.options, length, rules);
  return lists.model_id.map((id, position) => {
    const subtask = lists.subtasks[position];
    if (typeof subtask !== "string") throw invalid(`subtasks[${position}] must be a quoted string.`);
    const files = filesFrom(fileLists?.[position], `files[${position}]`, rules.attached);
    const start = starts[position] ?? undefined;
    const from = start === undefined ? undefined : accessFrom(start, position, "start_from");
    return {
      ...(files && { files }),
      ...(from && { startFrom: from === "all" ? [...Array(position).keys()] : from }),
      worker: workerFrom(id, `model_id[${position}]`, rules.workers),
      subtask,
      access: accessFrom(lists.access_list[position], position),
      ...options[position],
    };
  });
}

function optionsFrom(list: unknown, length: number, { workers, earlier = [] }: PlanRules): StepOptions[] {
  if (list === undefined || list === null) return [];
  const { options } = validate(
    z.object({ options: z.array(stepOptions) }),
    { options: list },
    "invalid_plan",
  );
  if (options.length !== length)
    throw invalid(
      `options must have one entry for each of the ${length} steps, but has ${options.length}. Write {} for a step with none.`,
    );
  for (const [position, { after = [], sees = [], weights = {} }] of options.entries()) {
    const unknown = sees.find((path) => !earlier.includes(path));
    if (unknown !== undefined)
      throw invalid(
        `options[${position}].sees holds ${shown(unknown)}, which is no reply of an earlier round. For a step of this plan, use access_list.`,
      );
    const stranger = Object.keys(weights).find((name) => !workers.includes(name));
    if (stranger !== undefined)
      throw invalid(
        `options[${position}].weights names ${shown(stranger)}, which is no worker. ${suggest(stranger, workers)}`,
      );
    const later = after.find((other) => other >= position);
    if (later !== undefined)
      throw invalid(
        `options[${position}].after holds ${later}, which is no earlier step. Positions count from 0.`,
      );
  }
  return options;
}

function workerFrom(id: unknown, place: string, workers: readonly string[]): string {
  if (typeof id === "string" && workers.includes(id)) return id;
  const index = integerFrom(id);
  const worker = index === undefined ? undefined : workers[index];
  if (worker !== undefined) return worker;
  const stated = `${place} is ${shown(id)}`;
  const ids = workers.length === 1 ? "The only id is 0." : `Ids go from 0 to ${workers.length - 1}.`;
  if (id === CONDUCTOR_NAME || (index === workers.length && workers.at(-1) !== CONDUCTOR_NAME)) {
    throw invalid(`${stated}, but at depth 0 the conductor is not in the pool. ${ids}`);
  }
  const error = invalid(`${stated}, which is no worker. ${ids}`);
  if (typeof id !== "string" || index !== undefined) throw error;
  // Only `cause` holds names, because a repair request must not unmask the workers.
  throw new ConductorError("invalid_plan", error.message, { cause: suggest(id, workers) });
}

function accessFrom(entry: unknown, position: number, list = "access_list"): PlannedStep["access"] {
  const items: unknown[] = Array.isArray(entry) ? entry : entry === null || entry === "" ? [] : [entry];
  if (items.some((item) => typeof item === "string" && item.trim().toLowerCase() === "all")) return "all";
  const positions = items.map((item) => {
    const earlier = integerFrom(item);
    if (earlier !== undefined && earlier >= 0 && earlier < position) return earlier;
    const allowed = position === 0 ? "" : `, or positions from 0 to ${position - 1}`;
    throw invalid(
      `${list}[${position}] holds ${shown(item)}, which is no earlier step. Use [] or ["all"]${allowed}.`,
    );
  });
  return [...new Set(positions)].sort((a, b) => a - b);
}

function filesFrom(entry: unknown, place: string, task: PlanRules["attached"]): string[] | undefined {
  if (entry === undefined || entry === null) return undefined;
  const patterns = z.array(z.string().max(1000)).safeParse([entry].flat()).data;
  if (!patterns) throw invalid(`${place} must be a list of quoted paths or globs.`);
  if (patterns.some((pattern) => pattern.trim().toLowerCase() === "all")) return undefined;
  if (patterns.length === 0 || !task) return patterns;
  const { files = [], images = [] } = task;
  const attached = [...files, ...images].map(({ path }) => path);
  const known = new Set(attached);
  for (const pattern of patterns) {
    const [path, take] = (!known.has(pattern) && parseRange(pattern)) || [];
    const named = take ? files.filter((file) => file.path === path) : [];
    if (named.length === 0 || named.some((file) => take?.(file))) continue;
    const lines = named.map(
      (file) => `${file.firstLine ?? 1}-${(file.firstLine ?? 1) + lineCount(file) - 1}`,
    );
    throw invalid(
      `${place} holds ${shown(pattern)}, which is no range of that file's lines, ${lines.join(", ")}.`,
    );
  }
  if (patterns.some((pattern) => known.has(pattern) || known.has(parseRange(pattern)?.[0] ?? "")))
    return patterns;
  if (attached.some(fileMatcher(patterns))) return patterns;
  throw invalid(
    `${place} is ${shown(patterns)}, which matches none of the attached files. ${suggest(patterns[0] ?? "", attached)}`,
  );
}

function integerFrom(value: unknown): number | undefined {
  const number = typeof value === "string" && /^\s*-?\d{1,15}\s*$/.test(value) ? Number(value) : value;
  return typeof number === "number" && Number.isInteger(number) ? number : undefined;
}

function shown(value: unknown): string {
  return oneLine(JSON.stringify(value) ?? String(value), 60);
}

function invalid(message: string): ConductorError {
  return new ConductorError("invalid_plan", message);
}
