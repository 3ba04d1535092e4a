import type { Forecast } from "../../eval/experiment/forecast.ts";
import type { EvalTask } from "../../eval/tasks/task.ts";
import type { TrialOutcome } from "../../eval/trial.ts";
import { countOf, formatSeconds, formatUsd } from "../../text/format.ts";
import { say } from "../terminal.ts";
import { canRedraw, clearLive, showLive } from "./live-area.ts";
import { progressBar } from "./setup-progress.ts";

/** A bar on a terminal, and otherwise a line now and then. */
export class EvalProgress {
  readonly #total: number;
  /** Recorded dollars are not paid, and would alarm. */
  readonly #showsCost: boolean;
  readonly #startedAt = performance.now();
  readonly #timer = setInterval(() => this.#show(), canRedraw ? 200 : 10_000).unref();
  #done = 0;
  #said = 0;
  #kept = 0;
  #outages = 0;
  #usd = 0;

  constructor({ runs, worstUsd }: Forecast) {
    this.#total = runs;
    this.#showsCost = worstUsd > 0;
  }

  add({ verdict, usage }: TrialOutcome, kept: boolean): void {
    this.#done += 1;
    this.#kept += Number(kept);
    this.#outages += Number(verdict === "outage");
    this.#usd += usage.usd;
  }

  /** Runs of an earlier start that are not read again. */
  addKept(runs: number): void {
    this.#done += runs;
    this.#kept += runs;
  }

  end(): void {
    clearInterval(this.#timer);
    if (canRedraw) clearLive();
    if (this.#kept > 0)
      say(`Kept ${countOf(this.#kept, "run")} from an earlier start of this job. --fresh starts over.`);
  }

  #show(): void {
    const ran = this.#done - this.#kept;
    const secondsEach = (performance.now() - this.#startedAt) / 1000 / ran;
    const line = [
      `${this.#done.toLocaleString("en-US")} of ${countOf(this.#total, "run")}`,
      this.#showsCost && formatUsd(this.#usd),
      this.#outages > 0 && countOf(this.#outages, "outage"),
      ran > 0 &&
        this.#done < this.#total &&
        `about ${formatSeconds(secondsEach * (this.#total - this.#done))} left`,
    ]
      .filter(Boolean)
      .join(", ");
    if (canRedraw) showLive("eval", [`${progressBar(this.#done / this.#total)} ${line}`]);
    else if (this.#done > this.#said) say(line);
    this.#said = this.#done;
  }
}

/** Ends a sentence about a job that has stopped. The files of an unfinished run are not kept, nor its replies without them. */
export function goesOn(tasks: readonly EvalTask[]): string {
  return tasks.some(({ repository }) => repository)
    ? "same command keeps the finished runs. An unfinished run of a repository task starts over, and is paid for again."
    : "same command goes on without paying twice.";
}
