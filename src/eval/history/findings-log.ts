import { appendFileSync } from "node:fs";
import { mkdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { replaceFile } from "../../system/replace-file.ts";
import { parseJsonAs } from "../../text/json.ts";
import { claimFolder } from "../experiment/folder-claim.ts";
import { type Finding, findingSchema } from "./examine.ts";

/** The commits that have been examined, so that no start tests one again. */
export class FindingsLog {
  readonly #path: string;
  readonly #known: Map<string, Finding>;
  readonly close: () => Promise<void>;

  private constructor(path: string, known: readonly Finding[], close: () => Promise<void>) {
    this.#path = path;
    this.#known = new Map(known.map((finding) => [finding.hash, finding]));
    this.close = close;
  }

  static async open(folder: string, isFresh = false): Promise<FindingsLog> {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    const release = await claimFolder(folder);
    const path = join(folder, "commits-v1.jsonl");
    const text = isFresh ? "" : await readFile(path, "utf8").catch(() => "");
    const known = text.split("\n").flatMap((line) => parseJsonAs(findingSchema, line) ?? []);
    const log = new FindingsLog(path, known, release);
    // A kill may have left half a line.
    await log.keepOnly(() => true);
    return log;
  }

  of(hash: string): Finding | undefined {
    return this.#known.get(hash);
  }

  add(finding: Finding): void {
    this.#known.set(finding.hash, finding);
    appendFileSync(this.#path, lineOf(finding));
  }

  keepOnly(isKept: (finding: Finding) => boolean): Promise<void> {
    return replaceFile(this.#path, [...this.#known.values()].filter(isKept).map(lineOf).join(""), 0o600);
  }
}

function lineOf(finding: Finding): string {
  return `${JSON.stringify(finding)}\n`;
}
