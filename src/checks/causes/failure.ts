import type { Grants } from "../../sandbox/sandbox.ts";
import type { Environment } from "../../system/environment.ts";
import type { Workspaces } from "../../workspace/workspaces.ts";

/** A check's failure on the unchanged project, and the means to hold its words against this machine. */
export interface Failure {
  readonly workspaces: Workspaces;
  readonly command: readonly string[];
  readonly output: string;
  /** The output's lines. Those that report no fault, such as a test's title or a warning, are empty. */
  readonly lines: readonly string[];
  /** The user's environment, and what the check got of it. */
  readonly env: Environment;
  readonly given: Environment;
  /** The command line, with the project's files that say what it runs. */
  readonly scripts: string;
  /** Whether a command succeeds where the check ran. */
  readonly succeeds: (command: readonly string[]) => Promise<boolean>;
  /** Whether the project's sources hold these words, as those of a test that feigns the fault do. */
  readonly isInSources: (words: string) => Promise<boolean>;
}

/** Why no patch could pass. It quotes only names that this machine has confirmed, so it holds no secret's value. */
export interface Cause {
  /** Such as "it needs the network". */
  readonly need: string;
  /** What mends it without a grant, as a sentence. */
  readonly step?: string;
  readonly grant?: Partial<Grants>;
  readonly trial?: Trial;
}

/**
 * A test may remove a file or a variable on purpose, or look for a file that the faulty code should have written. Then
 * the words stay when the check runs again with a stand-in, which has nothing of the real thing.
 */
export interface Trial {
  readonly standIn: { readonly variable: string } | { readonly path: string };
  isStillSaid(again: Failure): boolean;
}

const NO_FAULT = [
  // A test's title, in TAP and in the usual reporters.
  /^\s*(?:(?:not )?ok\b|# Subtest|[✓✔√✗✘✕✖×●○▶↓﹣]|(?:--- )?(?:PASS|FAIL|SKIP)\b|=== RUN|test .* \.\.\. )/,
  /^\s*\d+\) |\s(?:should|throws|rejects) /,
  // What a test expected, or a comparison with that.
  /^(?:E\s)?\s*[-+] |(?<![\w/-])(?:expect(?:ed)?|received|actual|raises)(?![\w/-]|\.\w)|(?<![\w/-])assert/i,
  // Source code, as a traceback shows it.
  /^[\s>]*(?:\d+\s*\||(?:if|raise|throw|except|catch|def|it|test)\b[ (])/,
  /\b(?:warn(?:ing)?|notice|skip(?:ped|ping)?|ignor(?:ed|ing)|continuing|optional|falling back|using (?:the )?defaults?)\b(?![./-]\w)/i,
];
const LONGEST_LINE = 1000;

export function faultLines(output: string): string[] {
  return output
    .split("\n")
    .map((line) => line.slice(0, LONGEST_LINE))
    .map((line) => (NO_FAULT.some((pattern) => pattern.test(line)) ? "" : line));
}

/** Each different text that the first group of `pattern`, which is global, captures. */
export function captured(lines: readonly string[], pattern: RegExp): string[] {
  return [...new Set(lines.flatMap((line) => [...line.matchAll(pattern)].flatMap(([, text]) => text ?? [])))];
}
