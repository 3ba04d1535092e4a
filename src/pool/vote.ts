import { z } from "zod";
import { answerKey } from "../answers/answer-key.ts";
import { patchKey } from "../answers/patch-key.ts";
import { isCandidate } from "../domain/candidate.ts";
import type { StepReply } from "../domain/reply.ts";
import { commonSettings } from "../model/provider.ts";
import { type PoolWorker, WorkerFailed, type StepRequest } from "./worker.ts";

export const voteSettings = z.strictObject({
  name: commonSettings.name,
  provider: z.literal("vote"),
  description: commonSettings.description,
  tags: commonSettings.tags,
  weights: z
    .record(z.string(), z.number())
    .optional()
    .describe("The weight of each worker's vote, by name. The default is 1."),
});

export type VoteSettings = Omit<z.infer<typeof voteSettings>, "provider">;

/** The name of the vote that every pool has, though no planner that is a model is told of it. */
export const MAJORITY = "majority vote";

/** Returns the reply whose final answer has the most weight. Ties go to the better worker. */
export class VoteWorker implements PoolWorker {
  readonly name: string;
  readonly description: string;
  readonly tags: readonly string[];
  readonly #weights: Record<string, number>;
  readonly #ranked: readonly string[];

  /** `ranked` names the pool's workers, best first. */
  constructor({ name, description, tags = [], weights = {} }: VoteSettings, ranked: readonly string[] = []) {
    this.#ranked = ranked;
    this.name = name;
    this.description =
      description ?? "Free. Returns the reply whose short final answer most of the steps that it sees share.";
    this.tags = tags;
    this.#weights = weights;
  }

  among(ranked: readonly string[]): VoteWorker {
    const { name, description, tags } = this;
    return new VoteWorker({ name, description, tags: [...tags], weights: this.#weights }, ranked);
  }

  async run({ task, step, visible, scope }: StepRequest): Promise<StepReply> {
    if (scope.role !== "working" && task.output)
      throw new WorkerFailed("it cannot call tools or shape JSON.");
    const weights = new Map(Object.entries(step?.weights ?? this.#weights));
    const rankOf = ({ origin }: StepReply): number => this.#ranked.indexOf(origin.worker);
    // One model call is one vote, however many steps passed its reply along.
    const byOrigin = new Map(visible.filter(isCandidate).map(({ reply }) => [reply.origin.path, reply]));
    const votes = [...byOrigin.values()].sort((a, b) => rankOf(a) - rankOf(b));

    const keys = votes.map(({ text, patch }) => (patch ? patchKey(patch) : answerKey(task.text, text)));
    const weightAt = (position: number): number => weights.get(votes[position]?.origin.worker ?? "") ?? 1;
    const winner = votes[winningVote(keys, weightAt)];
    if (!winner) throw new WorkerFailed("it saw no reply to vote on.");
    if (keys.every((key) => key === undefined))
      scope.warn(
        "notice",
        `No reply before step ${scope.path} states a final answer, so the best worker's won.`,
      );
    return winner;
  }
}

/** The position of the first vote for the answer with the most weight. A tie, or no answer, goes to the earlier. */
export function winningVote(
  keys: readonly (string | undefined)[],
  weightAt: (position: number) => number,
): number {
  const totals = new Map<string, number>();
  for (const [position, key] of keys.entries()) {
    if (key !== undefined) totals.set(key, (totals.get(key) ?? 0) + weightAt(position));
  }
  const [winner] = [...totals].sort(([, a], [, b]) => b - a);
  return winner ? keys.indexOf(winner[0]) : 0;
}
