import { createHash } from "node:crypto";
import type { ToolCall, ToolResult } from "../domain/task.ts";
import { parseJson } from "../text/json.ts";

/** Turns in a row that only repeat earlier calls: with the same results, and with any, since a time in one may differ. */
const MOST_WITH_SAME_RESULTS = 3;
const MOST_WITH_ANY_RESULTS = 6;

/** Notices a model that goes round in circles. */
export class Repeats {
  readonly #seen = new Set<string>();
  readonly #snapshots = new Set<string>();
  #withSameResults = 0;
  #withAnyResults = 0;

  get isStuck(): boolean {
    return this.#withSameResults >= MOST_WITH_SAME_RESULTS || this.#withAnyResults >= MOST_WITH_ANY_RESULTS;
  }

  /** On files that it has not had before, an earlier call is a new question. */
  reached(snapshot: string): void {
    if (!this.#snapshots.has(snapshot)) this.#seen.clear();
    this.#snapshots.add(snapshot);
  }

  add(calls: readonly ToolCall[], results: readonly ToolResult[]): void {
    const asked = calls.map(({ name, arguments: args }) => [name, parseJson(args) ?? args]);
    const answered = asked.map((call, index) => [...call, results[index]?.text]);
    this.#withAnyResults = this.#hasNew(asked) ? 0 : this.#withAnyResults + 1;
    this.#withSameResults = this.#hasNew(answered) ? 0 : this.#withSameResults + 1;
  }

  #hasNew(values: readonly unknown[]): boolean {
    const before = this.#seen.size;
    for (const value of values)
      this.#seen.add(createHash("sha256").update(JSON.stringify(value)).digest("base64"));
    return this.#seen.size > before;
  }
}
