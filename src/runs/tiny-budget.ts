// A run that its budget cannot carry says so before it spends.
import { answerQuotes, leastFor } from "../conductor/budget.ts";
import { parentPath } from "../domain/path.ts";
import { ConductorError } from "../errors.ts";
import type { RunEvent } from "../events/events.ts";
import type { Pool } from "../pool/pool.ts";
import { countedPricing, type StepRequest } from "../pool/worker.ts";
import { ROUNDING_USD, usdOf } from "../recursion/ledger.ts";
import { countOf, formatUsd } from "../text/format.ts";

export function refuseTinyBudget(pool: Pool, request: StepRequest): void {
  const { ledger } = request.scope.run;
  const refused = [];
  for (const { worker, quote } of answerQuotes(pool, request)) {
    if (!ledger.refuses(quote)) return;
    refused.push({
      worker: worker.name,
      isAssumed: countedPricing(worker) !== worker.pricing,
      usd: usdOf(quote, quote.floor),
      tokens: quote.inputTokens + quote.floor,
    });
  }
  const [least] = refused.sort((a, b) => a.usd - b.usd || a.tokens - b.tokens);
  if (!least)
    throw new ConductorError("invalid_input", "The pool has no worker that can answer. Add a model to it.");
  const { usd, tokens } = ledger.left;
  throw new ConductorError(
    "budget_too_small",
    `The budget (${formatUsd(usd)}, ${countOf(tokens, "token")}) is too small for one call. The cheapest, to ${least.worker}, may take ${formatUsd(least.usd)} and ${countOf(least.tokens, "token")}. Raise the limit, or ${least.isAssumed ? 'give that worker its "price", since this one is assumed' : "lower that worker's maxOutputTokens"}.`,
  );
}

/**
 * A request that was stopped is counted at its worst case, which may leave no room to make it again. The steps after it
 * would then be paid for without their input, and once more after a raise.
 */
export function refuseTinyResumption(pool: Pool, request: StepRequest, history: readonly RunEvent[]): void {
  const plan = history.findLast((event) => event.type === "planned" && parentPath(event.path) === "");
  if (plan?.type !== "planned") return;
  const pathsOf = (type: "call_started" | "step_ended"): Set<string> =>
    new Set(history.flatMap((event) => (event.type === type ? event.path : [])));
  const [asked, ended] = [pathsOf("call_started"), pathsOf("step_ended")];
  const open = plan.steps
    .map((step, position) => ({ step, path: `${plan.path}.${position + 1}` }))
    .filter(({ path }) => !ended.has(path));
  const { ledger, id, resumed } = request.scope.run;
  const stopped = open.filter(({ path }) => asked.has(path) && !resumed?.has("call_ended", path));
  const usdFor = (some: typeof open): number =>
    some.reduce((sum, { step }) => sum + leastFor(step, pool, request).usd, 0);
  const last = open.filter((each) => each === open.at(-1) && !stopped.includes(each));
  if (
    stopped.length === 0 ||
    open.length < 2 ||
    usdFor([...stopped, ...last]) <= ledger.left.usd + ROUNDING_USD
  )
    return;
  const needed = limitFor(request, usdFor(open));
  throw new ConductorError(
    "budget_too_small",
    `Run ${id} has ${formatUsd(Math.max(0, ledger.left.usd))} left, which is too little to take step ${stopped[0]?.path} again, since a request that was stopped counts at its worst case. Its ${countOf(open.length, "open step")} need a limit of at least ${formatUsd(needed)}: conductor resume ${id} --max-usd ${needed}`,
  );
}

/** `unread` is the share of divided material that is still to be read. */
export function refuseShortReading(request: StepRequest, unread: number): void {
  const { ledger, spec, id } = request.scope.run;
  const { usd = 0, reserveUsd = 0 } = spec.material?.division ?? {};
  const rest = unread * usd + reserveUsd;
  if (unread === 0 || rest <= ledger.left.usd + ROUNDING_USD) return;
  const needed = limitFor(request, rest);
  throw new ConductorError(
    "budget_too_small",
    `Run ${id} has ${formatUsd(Math.max(0, ledger.left.usd))} left, which is too little to read the rest of the material. Requests that were stopped count at their worst case. To go on: conductor resume ${id} --retry --max-usd ${needed}`,
  );
}

/** The limit, in whole cents, under which the run would have `usd` left. */
function limitFor({ scope }: StepRequest, usd: number): number {
  const { ledger, spec } = scope.run;
  return Math.ceil((spec.limits.usd - ledger.left.usd + usd) * 100) / 100;
}
