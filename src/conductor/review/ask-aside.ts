import type { StepRequest, StepReturn } from "../../pool/worker.ts";
import { OutOfBudget } from "../../recursion/ledger.ts";
import { Scope } from "../../recursion/scope.ts";
import type { Ask } from "../duty.ts";

/** Asks for a reply that only code will read. So it is never streamed as the answer, and it is shown no other reply. */
export async function askAside(
  ask: Ask,
  scope: Scope,
  changes: Pick<StepRequest, "task" | "brief">,
): Promise<StepReturn> {
  const { run, path, depthLeft, share } = scope;
  try {
    run.signal.throwIfAborted();
    return await ask({
      ...changes,
      visible: [],
      missing: [],
      scope: new Scope(run, path, depthLeft, "working", share),
    });
  } catch (error) {
    throw asLimit(error, scope);
  }
}

/** The deadline counts as any other limit, so that what has been found is still merged and reported. */
export function asLimit(error: unknown, { run }: Scope): unknown {
  return run.signal.aborted && run.secondsLeft() <= 0 ? new OutOfBudget("seconds") : error;
}
