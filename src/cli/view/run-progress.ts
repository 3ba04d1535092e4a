import type { RunEvent } from "../../events/events.ts";
import { progressLine, usageLine } from "../../events/outline.ts";
import { RunRecord } from "../../events/run-record.ts";
import type { Listener } from "../../runs/run.ts";
import { cutMiddle, oneLine } from "../../text/shorten.ts";
import { say } from "../terminal.ts";
import { aboveLive, canRedraw, clearLive, showLive } from "./live-area.ts";
import { treeLines } from "./tree.ts";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 100;

/** Shows a run on stderr: a live tree on a terminal, and plain lines otherwise. Pass the record of a resumed run. */
export function showRunProgress(resumed?: RunRecord): Listener {
  let record = resumed;
  let tree: LiveTree | undefined;
  return (event) => {
    if (event.type === "run_started") record = new RunRecord(event);
    if (!record || event.type === "text") return;
    record.apply(event);
    if (event.type === "warning") aboveLive(() => say(`warning: ${event.message}`));
    // A check that is itself broken would fail every attempt, so its first failure is shown while there is time to stop.
    if (event.type === "checked" && event.path === "" && !event.passed)
      aboveLive(() =>
        say(
          `Before any change, the check says: ${oneLine(cutMiddle(event.output.replace(/\s+/g, " "), 400), 500)}`,
        ),
      );
    if (canRedraw) {
      tree ??= new LiveTree(record, event.at);
      tree.hear(event);
      return;
    }
    const isOpening = event.type === "run_started" || event.type === "run_resumed";
    const line = isOpening ? `run ${record.result.id}` : progressLine(event, record);
    if (line) say(line);
  };
}

class LiveTree {
  readonly #record: RunRecord;
  readonly #clockZero: number;
  readonly #stepStarts = new Map<string, number>();
  readonly #planning = new Map<number, string>();
  readonly #timer = setInterval(() => this.#draw(), FRAME_MS).unref();

  constructor(record: RunRecord, at: number) {
    this.#record = record;
    this.#clockZero = performance.now() - at;
  }

  hear(event: RunEvent): void {
    if (event.type === "step_started") this.#stepStarts.set(event.path, event.at);
    if (event.type === "call_started" && !this.#record.step(event.path)) {
      this.#planning.set(event.call, `${event.worker} is writing plan ${event.path}`);
    }
    if (event.type === "call_ended") this.#planning.delete(event.call);
    if (event.type !== "run_ended") return;
    clearInterval(this.#timer);
    clearLive();
    for (const line of treeLines(this.#record.result.rounds, { stream: process.stderr }))
      process.stderr.write(`${line}\n`);
  }

  #draw(): void {
    const now = performance.now() - this.#clockZero;
    const spinner = SPINNER.charAt(Math.floor(now / FRAME_MS) % SPINNER.length);
    const { rounds, usage } = this.#record.result;
    const secondsOf = ({ path }: { path: string }): number =>
      (now - (this.#stepStarts.get(path) ?? now)) / 1000;
    showLive("run", [
      ...treeLines(rounds, { stream: process.stderr, spinner, secondsOf }),
      ...[...this.#planning.values()].map((line) => `${spinner} ${line}`),
      usageLine({ ...usage, seconds: now / 1000 }),
    ]);
  }
}
