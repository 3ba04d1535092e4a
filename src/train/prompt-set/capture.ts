import type { RoundPlanner, RoundRequest } from "../../conductor/planner.ts";
import type { Engine, Prepared } from "../../engine/engine.ts";
import type { Result } from "../../events/result.ts";
import { Scope } from "../../recursion/scope.ts";

/** Runs the spec's given plan, if it has one, and returns what the run then asks of its planner, if anything. */
export async function nextRequest(
  engine: Pick<Engine, "start">,
  { spec, deps }: Prepared,
  signal: AbortSignal | undefined,
): Promise<{ request: RoundRequest | undefined; result: Result }> {
  let request: RoundRequest | undefined;
  const planner: RoundPlanner = {
    async plan(asked) {
      const { run, path, depthLeft, role } = asked.scope;
      // The clock stands still, so that a prompt does not depend on the machine's speed.
      const scope = new Scope({ ...run, secondsLeft: () => spec.limits.seconds }, path, depthLeft, role);
      request ??= { ...asked, scope };
      return { reasoning: "", steps: [] };
    },
  };
  const listening = { spec, deps: { ...deps, planner }, warnings: [] };
  const result = await engine.start(listening, { store: false, signal }).ended;
  signal?.throwIfAborted();
  return { request, result };
}
