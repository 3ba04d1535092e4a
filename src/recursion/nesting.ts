import type { Scope } from "./scope.ts";

export const CONDUCTOR_NAME = "conductor";

interface NestedConductor<Request, Reply> {
  readonly name: string;
  readonly description: string;
  readonly tags: readonly string[];
  run(request: Request): Promise<Reply>;
}

/** The conductor as a worker in its own pool, one level down. Nothing, where no depth is left. */
export function nestedConductor<Request extends { scope: Scope }, Reply>(
  { depthLeft }: Scope,
  conduct: (request: Request) => Promise<Reply>,
): NestedConductor<Request, Reply> | undefined {
  if (depthLeft === 0) return undefined;
  return {
    name: CONDUCTOR_NAME,
    description:
      "A nested conductor. It plans and runs its own workflow on its subtask with these workers, at the cost of several calls.",
    tags: [],
    run: (request) => conduct({ ...request, scope: request.scope.oneLevelDown() }),
  };
}
