import type { Budget, BudgetLimit } from "../../src/domain/spec.ts";
import { isAccepted } from "../../src/domain/verdict.ts";
import type { RunRecord } from "../../src/events/run-record.ts";
import { LIMIT_NAMES } from "../parts/status.tsx";
import { formatLimit } from "../parts/limits.ts";
import type { Trace } from "./trace.ts";

/** Why a run ended without being done, and what to do about it. */
export interface Outcome {
  /** One sentence. */
  what: string;
  advice: string;
  /** The provider's or the engine's own words, where they add something. */
  quote?: string;
  /** Following the advice changes the config or a key. */
  changesConfig?: boolean;
  canResume: boolean;
  /** The limit that must be raised first. */
  limit?: keyof Budget;
}

const RESUME = "Resuming it repeats no finished request.";

export function outcomeOf(trace: Trace): Outcome | undefined {
  switch (trace.record.result.status) {
    case "cancelled":
      return { what: "The run was cancelled.", advice: RESUME, canResume: true };
    case "interrupted":
      return {
        what: "The process that ran this stopped before the run ended.",
        advice: RESUME,
        canResume: true,
      };
    case "partial":
      return partial(trace);
    case "failed":
      return failed(trace);
    default:
      return undefined;
  }
}

function failed(trace: Trace): Outcome {
  const { error } = trace.record.result;
  const advice = "Remove the cause, then resume.";
  return failedStep(trace) ?? { what: "The run stopped on an error.", advice, quote: error, canResume: true };
}

/** The outcome when the step that was to write the answer found no worker who could. */
function failedStep({ record: { result, spec }, failures }: Trace): Outcome | undefined {
  const hasFailed = result.errorCode !== undefined || result.rounds.at(-1)?.steps.at(-1)?.status === "failed";
  const described = hasFailed ? failures.describe(spec.workers) : undefined;
  return described && { ...described, canResume: true };
}

function partial(trace: Trace): Outcome {
  const { result, spec, standings } = trace.record;
  const { stoppedBy: limit } = result;
  if (wasOverbilled(trace)) {
    const advice = "Its warnings give the figures. Correct that worker in the config, then resume.";
    const what = "A provider billed more than its request allowed, so no more were sent.";
    return { what, advice, changesConfig: true, canResume: true };
  }
  if (limit === "dailyUsd") {
    const advice = "Resume it tomorrow, or raise limits.dailyUsd in the config.";
    return { what: "The run met the daily cap on spending.", advice, changesConfig: true, canResume: true };
  }
  if (limit) {
    const named = `${LIMIT_NAMES[limit]} of ${formatLimit(limit, spec.limits[limit])}`;
    // Retries can use a limit up, and then a higher one alone would not help.
    const cause = trace.failures.describeIfAll(spec.workers);
    if (cause)
      return { ...cause, advice: `${cause.advice} The run also met its ${named}.`, canResume: true, limit };
    // Dollars and tokens are reserved at their worst case, so the gauge may show far less than the limit.
    const isReserved = limit === "usd" || limit === "tokens";
    return {
      what: isReserved
        ? `The run's ${named} left no room for the most that its next request could use.`
        : `The run met its ${named}.`,
      advice: "With a higher one it goes on from there.",
      canResume: true,
      limit,
    };
  }
  // Before the check's verdict, since the attempts that the workers could not make are still to be had.
  const failure = failedStep(trace);
  if (failure) return failure;
  if (standings.evidence.length > 0 && !standings.evidence.some(({ check }) => isAccepted(check))) {
    const advice = "Try again, or ask a follow-up that says what the best one missed.";
    return { what: "No answer passed the check.", advice, canResume: false };
  }
  if (trace.warningCodes.has("cut_off")) {
    const advice = "Raise that worker's maxOutputTokens in the config, then try again.";
    return {
      what: "The answer was cut off at its worker's output cap.",
      advice,
      changesConfig: true,
      canResume: false,
    };
  }
  return { what: "The run ended without a whole answer.", advice: "Its warnings say why.", canResume: true };
}

/** The limit that ended the run. One that only made it skip a step has not, while it goes on or once it is cancelled. */
export function limitMet(trace: Trace): BudgetLimit | undefined {
  const { status, stoppedBy } = trace.record.result;
  return status === "partial" && !wasOverbilled(trace) ? stoppedBy : undefined;
}

/** A few words without which the run's status would mislead. */
export function caveatOf(trace: Trace): string | undefined {
  const { result, spec } = trace.record;
  if (result.status === "done") return spec.droppedCheck && "unchecked";
  if (result.status === "partial" && wasOverbilled(trace)) return "a provider overbilled";
  const limit = limitMet(trace);
  return limit && `met the ${LIMIT_NAMES[limit]}`;
}

/** The engine then stops as if a limit were met, though the run may be far below it. */
function wasOverbilled({ warningCodes, record }: Trace): boolean {
  return warningCodes.has("overbilled") && !isSpent(record);
}

function isSpent({ result: { usage }, spec: { limits } }: RunRecord): boolean {
  return usage.usd >= limits.usd || usage.inputTokens + usage.outputTokens >= limits.tokens;
}
