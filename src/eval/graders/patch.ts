import { availableParallelism } from "node:os";
import pLimit from "p-limit";
import { messageOf } from "../../errors.ts";
import { oneLine } from "../../text/shorten.ts";
import type { Repositories } from "../repository/repositories.ts";
import type { Standard, TestBench } from "../repository/test-bench.ts";
import type { EvalTask } from "../tasks/task.ts";
import type { Grade } from "./grader.ts";

/** Grades patches by their tasks' hidden tests. Each task's own fix is tried once. */
export class PatchGrader {
  readonly #repositories: Repositories;
  /** Tests that wait for a processor would meet their own time limits. */
  readonly #inTurn = pLimit(availableParallelism());
  /** Or why the task has none. */
  readonly #standards = new WeakMap<EvalTask, Promise<Standard | string>>();

  constructor(repositories: Repositories) {
    this.#repositories = repositories;
  }

  /** Why no patch to this task can be graded, if none can. */
  async faultOf(task: EvalTask, signal?: AbortSignal): Promise<string | undefined> {
    const standard = await this.#standardOf(task, signal);
    return typeof standard === "string" ? standard : undefined;
  }

  /** Rejects only when `signal` is aborted. */
  async grade(task: EvalTask, patch: string, signal?: AbortSignal): Promise<Grade> {
    const standard = await this.#standardOf(task, signal);
    if (typeof standard === "string") return { verdict: "outage", detail: standard };
    if (patch === "") return { verdict: "wrong", detail: "The run changed no file." };
    const grade = await this.#onBench(task, signal, (bench) => bench.grade(patch, standard));
    return typeof grade === "string" ? { verdict: "outage", detail: grade } : grade;
  }

  #standardOf(task: EvalTask, signal: AbortSignal | undefined): Promise<Standard | string> {
    const standard = this.#standards.get(task) ?? this.#onBench(task, signal, (bench) => bench.standard());
    this.#standards.set(task, standard);
    standard.catch(() => this.#standards.delete(task));
    return standard;
  }

  /** Resolves to the work's result, or to why there is none. */
  #onBench<T>(
    { id, repository, hiddenTests = {} }: EvalTask,
    signal: AbortSignal | undefined,
    work: (bench: TestBench) => Promise<T>,
  ): Promise<T | string> {
    return this.#inTurn(async () => {
      signal?.throwIfAborted();
      try {
        if (!repository) throw new Error("it has no project.");
        const { TestBench } = await import("../repository/test-bench.ts");
        const check = this.#repositories.checkOf(repository);
        return await this.#repositories.withWorkspaces(repository, check.line, signal, async (workspaces) =>
          work(await TestBench.of(workspaces, hiddenTests, repository.name, check)),
        );
      } catch (error) {
        signal?.throwIfAborted();
        return this.#repositories.hide(`The task "${oneLine(id, 60)}" cannot be graded: ${messageOf(error)}`);
      }
    });
  }
}
