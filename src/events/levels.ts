import type { EventOf } from "./events.ts";
import type { LevelResult } from "./result.ts";

type Cost = Omit<LevelResult, "depth" | "changedAnswer">;

/** What each depth of a run cost, and which depths went into each reply. */
export class Levels {
  readonly #costs: Cost[] = [];
  readonly #sources = new Map<string, Set<number>>();

  /** `originOf` gives the step that wrote the reply at a path. */
  called({ path, prompt }: EventOf<"call_started">, originOf: (path: string) => string): void {
    this.#at(path).calls += 1;
    const depths = new Set([depthOf(path)]);
    for (const part of prompt) {
      if (typeof part === "string" || part.of !== "reply") continue;
      for (const depth of this.#sources.get(originOf(part.path)) ?? []) depths.add(depth);
    }
    this.#sources.set(path, depths);
  }

  charged(path: string, usd: number, isWorstCase: boolean): void {
    const cost = this.#at(path);
    if (!isWorstCase) cost.usd += usd;
    else if (usd > 0) cost.reservedUsd = (cost.reservedUsd ?? 0) + usd;
  }

  /** Nothing while only the root has called a model. */
  summary(answerFrom = ""): LevelResult[] | undefined {
    if (this.#costs.length < 2) return undefined;
    const sources = this.#sources.get(answerFrom);
    return this.#costs.flatMap((cost, depth) => ({
      depth,
      ...cost,
      changedAnswer: sources?.has(depth) ?? false,
    }));
  }

  #at(path: string): Cost {
    return (this.#costs[depthOf(path)] ??= { calls: 0, usd: 0 });
  }
}

function depthOf(path: string): number {
  let dots = 0;
  for (let at = path.indexOf("."); at >= 0; at = path.indexOf(".", at + 1)) dots += 1;
  return dots >> 1;
}
