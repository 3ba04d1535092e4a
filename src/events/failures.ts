import type { FaultName } from "../domain/reply.ts";
import type { RunEvent } from "./events.ts";

interface Failure {
  worker: string;
  /** Runs stored by 0.1.0 have none. */
  fault?: FaultName;
  /** The provider's own words. */
  message?: string;
}

type Wording = [did: string, advice: string];

/** What one or several workers did, and what to do about it. */
const WORDING: Record<FaultName, Wording> = {
  refused: [
    "refused the task",
    "Start a new task in other words, or with another provider's model in the pool.",
  ],
  bad_key: ["had no valid key", 'Correct the key, which "conductor doctor" tests, then resume.'],
  no_quota: ["had no credit left", "Add credit with the provider, then resume."],
  no_model: [
    "named a model that the provider does not offer",
    "Correct the model in the config, then resume.",
  ],
  rate_limit: ["met the provider's rate limit", "Wait a little, then resume."],
  outage: ["got no usable reply from the provider", "Wait a little, then resume."],
  context_overflow: [
    "had too little room for the prompt",
    "Start a new task with fewer files, or with a model of a larger context in the pool.",
  ],
  rejected: ["had the request rejected", "Change the task or the worker's settings, then try again."],
  out_of_tokens: [
    "ran out of output tokens before answering",
    "Raise maxOutputTokens in the config, then resume.",
  ],
};

const MENDED_IN_CONFIG = new Set<FaultName | undefined>([
  "refused",
  "bad_key",
  "no_model",
  "context_overflow",
  "out_of_tokens",
]);

function wordingOf({ fault = "" }: Failure): Wording {
  return WORDING[fault] ?? ["failed", "Remove the cause, then resume."];
}

const list = new Intl.ListFormat("en-GB");

/** The latest failure of each worker that has not answered since. */
export class Failures {
  readonly #byWorker = new Map<string, Failure>();

  apply(event: RunEvent): void {
    if (event.type === "run_resumed") this.#byWorker.clear();
    // A planner's failure does not fail the run, and its calls have the path of a round.
    if (!("path" in event) || event.path.split(".").length % 2 === 1) return;
    if (event.type === "call_ended") {
      const { worker, reply, fault, error } = event;
      if (reply?.finish === "refusal")
        this.#byWorker.set(worker, { worker, fault: "refused", message: reply.refusal });
      else if (reply?.finish === "stop" && reply.text.trim() === "")
        this.#byWorker.set(worker, { worker, fault: "outage", message: "its reply was empty." });
      else if (reply) this.#byWorker.delete(worker);
      else this.#byWorker.set(worker, { worker, fault, message: error });
    } else if (event.type === "warning" && event.worker && !this.#byWorker.has(event.worker)) {
      // No request tells of a worker that was resting, or whose reply was of no use.
      if (event.code !== "substituted" && event.code !== "step_failed") return;
      const { worker, fault, cause } = event;
      this.#byWorker.set(worker, { worker, fault, message: cause?.replace(`${worker} failed: `, "") });
    }
  }

  /** Undefined unless every worker is at fault. A request that the run itself stopped, as at its time limit, is not. */
  describeIfAll(pool: readonly string[]): ReturnType<Failures["describe"]> {
    return pool.every((worker) => this.#byWorker.get(worker)?.fault) ? this.describe(pool) : undefined;
  }

  /** One sentence for all of them, what to do, and each distinct message once. Undefined if none has failed. */
  describe(
    pool: readonly string[],
  ): { what: string; advice: string; quote: string; changesConfig: boolean } | undefined {
    // A nested conductor is not in the pool: it fails only because its workers did.
    const failures = pool.flatMap((worker) => this.#byWorker.get(worker) ?? []);
    if (failures.length === 0) return undefined;
    const subject = (workers: string[]): string =>
      workers.length > 1 && workers.length === pool.length
        ? `${pool.length === 2 ? "Both" : `All ${pool.length}`} workers`
        : list.format(workers);
    const deeds = workersBy(failures, (failure) => wordingOf(failure)[0]);
    const messages = workersBy(failures, ({ message }) => message);
    return {
      what: `${deeds.map(([did, workers]) => `${subject(workers)} ${did}`).join("; ")}.`,
      advice: [...new Set(failures.map((failure) => wordingOf(failure)[1]))].join(" "),
      changesConfig: failures.some(({ fault }) => MENDED_IN_CONFIG.has(fault)),
      quote: messages.map(([message, workers]) => `${workers.join(", ")}: ${message}`).join("\n"),
    };
  }
}

function workersBy(
  failures: readonly Failure[],
  keyOf: (failure: Failure) => string | undefined,
): [key: string, workers: string[]][] {
  const groups = new Map<string, string[]>();
  for (const failure of failures) {
    const key = keyOf(failure);
    if (key) groups.set(key, [...(groups.get(key) ?? []), failure.worker]);
  }
  return [...groups];
}
