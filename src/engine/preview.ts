import { type NumberedLists, planLists } from "../conductor/syntax/parse-plan.ts";
import { CONDUCTOR_NAME } from "../recursion/nesting.ts";
import { likelySkips, worstCaseUsd } from "../conductor/budget.ts";
import { withFiles } from "../conductor/step-files.ts";
import { ConductorError } from "../errors.ts";
import type { RoundPlan } from "../domain/plan.ts";
import type { Usage } from "../events/result.ts";
import { unknownPriceWarning } from "../pool/billing.ts";
import { type AnsweringWorker, countedPricing } from "../pool/worker.ts";
import { countOf, formatUsd, listOf } from "../text/format.ts";
import type { Engine, Prepared } from "./engine.ts";

/** A first plan, none of whose steps has run. It can be edited and passed back as a given plan. */
export interface PlanPreview extends NumberedLists {
  /** Names by id. */
  workers: string[];
  reasoning: string;
  /** If every step filled its output cap. Never above `budgetUsd`, which alone bounds nesting, retries and reviews. */
  worstCaseUsd: number;
  budgetUsd: number;
  /** Who would be sent what. */
  recipients: Recipient[];
  warnings: string[];
  /** What the planning cost. */
  usage: Usage;
}

export interface Recipient {
  worker: string;
  provider: string;
  /** Only when the config names one. */
  host?: string;
  /** A `reserve` is in no step of this plan, but a review, a nested plan or a failure could bring it in. */
  role: "planner" | "step" | "reserve";
  /** The planner gets excerpts of these; workers get them whole. */
  files: string[];
  images: string[];
  /** Of the project, it gets the outline or whatever files it asks for. */
  project?: "outline" | "files";
  /** It gets what the check prints. */
  checkOutput?: boolean;
}

/** Costs the planner's call, which counts against the daily cap. Nothing is stored. */
export async function previewPlan(
  engine: Engine,
  prepared: Prepared,
  signal?: AbortSignal,
): Promise<PlanPreview> {
  const { spec, deps } = prepared;
  const { run, ended } = engine.start(
    { ...prepared, deps: { ...deps, openProject: undefined } },
    { store: false, signal },
  );
  let plan: RoundPlan | undefined;
  run.subscribe((event) => {
    if (event.type !== "planned") return;
    plan = event;
    run.stop("cancelled");
  });
  const { usage, warnings, stoppedBy, error } = await ended;
  signal?.throwIfAborted();
  if (stoppedBy && stoppedBy !== "seconds")
    throw new ConductorError(
      "budget_too_small",
      `The ${stoppedBy} limit leaves no room for the planner's call. Raise it.`,
    );
  if (!plan)
    throw new ConductorError(
      "unavailable",
      `The planner did not finish. ${error ?? "The run's time is up."}`,
    );
  const workers = spec.limits.depth > 0 ? [...spec.workers, CONDUCTOR_NAME] : spec.workers;
  const { ranked, inOrderOfAsking } = deps.pool;

  const { steps: plannedSteps } = plan;
  const filesOf = ({ name }: AnsweringWorker, role: Recipient["role"]): string[] => {
    // Nested conductors pass their files on, and a shell has them all.
    const getsAll = spec.material !== undefined || spec.task.project !== undefined;
    const own =
      role === "step" && !getsAll
        ? plannedSteps.filter(({ worker }) => worker === name)
        : [{ files: undefined }];
    return [
      ...new Set(own.flatMap(({ files }) => withFiles(spec.task, files).files ?? []).map(({ path }) => path)),
    ];
  };
  const recipient = (worker: AnsweringWorker, role: Recipient["role"]): Recipient => ({
    worker: worker.name,
    provider: worker.settings.provider,
    host: worker.settings.baseURL && new URL(worker.settings.baseURL).host,
    role,
    files: filesOf(worker, role),
    project: spec.task.project && (role === "planner" ? "outline" : "files"),
    checkOutput: spec.check && !("usual" in spec.check && !spec.check.usual) ? true : undefined,
    images: role !== "planner" && worker.seesImages ? (spec.task.images ?? []).map(({ path }) => path) : [],
  });
  const isInPlan = ({ name }: AnsweringWorker): boolean => plannedSteps.some(({ worker }) => worker === name);
  const named = spec.plansLocally ? undefined : (await engine.planner()).model;
  const planner = usage.calls > 0 ? (named ?? inOrderOfAsking[0]) : undefined;
  const unpriced = ranked.filter((worker) => isInPlan(worker) && !worker.pricing);
  const steps = worstCaseUsd(plan, deps.pool, run.request).reduce((sum, usd) => sum + usd, 0);
  return {
    ...planLists(plan, workers),
    workers,
    reasoning: plan.reasoning,
    worstCaseUsd: Math.min(steps, spec.limits.usd),
    budgetUsd: spec.limits.usd,
    recipients: [
      ...(planner ? [recipient(planner, "planner")] : []),
      ...ranked.map((worker) => recipient(worker, isInPlan(worker) ? "step" : "reserve")),
    ],
    warnings: [
      ...warnings,
      // Divided material has been sized to the budget already.
      ...(spec.material?.division ? [] : likelySkips(plan, deps.pool, run.request)).flatMap(
        (limit, position) =>
          limit
            ? [
                `Step 1.${position + 1} would probably be skipped: the ${limit} limit leaves no room for it. Raise it.`,
              ]
            : [],
      ),
      ...unpriced.map((worker) => unknownPriceWarning(worker.name, countedPricing(worker))),
    ],
    usage,
  };
}

/** The preview as plain text, for a terminal or a model. */
export function previewText(preview: PlanPreview, mostFiles = 100): string {
  const { model_id, subtasks, access_list, workers, reasoning, recipients, usage } = preview;
  const steps = model_id.map((id, position) => {
    const seen = (access_list[position] ?? [])
      .map((entry) => (entry === "all" ? entry : entry + 1))
      .join(", ");
    const { candidate, after = [] } = preview.options?.[position] ?? {};
    const notes = [
      candidate && "candidate",
      seen && `sees ${seen}`,
      after.length > 0 && `after ${after.map((other) => other + 1).join(", ")}`,
    ]
      .filter(Boolean)
      .join("; ");
    return `${position + 1}. ${workers[id]}${notes && ` (${notes})`}: ${subtasks[position]}`;
  });
  const files = new Set(recipients.flatMap((recipient) => [...recipient.files, ...recipient.images]));
  return [
    reasoning,
    steps.join("\n"),
    `Worst case for these steps: ${formatUsd(preview.worstCaseUsd)}. The run's limit: ${formatUsd(preview.budgetUsd)}. Planning cost ${formatUsd(usage.usd)}.`,
    files.size > 0 && `Attached: ${listOf([...files], mostFiles)}`,
    recipients.map(recipientLine).join("\n"),
  ]
    .filter(Boolean)
    .join("\n\n");
}

function recipientLine({
  worker,
  provider,
  host,
  role,
  files,
  images,
  project,
  checkOutput,
}: Recipient): string {
  const verb = { planner: "planned, and got", step: "would get", reserve: "could, in a later step, get" }[
    role
  ];
  const sent = [
    "the task",
    files.length > 0 && `${role === "planner" ? "excerpts of " : ""}${countOf(files.length, "file")}`,
    images.length > 0 && countOf(images.length, "image"),
    project && (project === "files" ? "the project's files" : "the project's outline"),
    checkOutput && role !== "planner" && "the check's output",
  ];
  return `${worker} (${provider}${host ? ` at ${host}` : ""}) ${verb} ${sent.filter(Boolean).join(", ")}.`;
}
