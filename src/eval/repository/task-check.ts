// A task's `check` is a command line or the name of one of the config's, and either may follow `cd FOLDER &&`.
import { posix } from "node:path";
import type { CheckSettings } from "../../checks/settings.ts";
import { quoted } from "../../sandbox/launcher.ts";
import type { TaskRepository } from "../tasks/task.ts";

export interface TaskCheck {
  /** To be run at the project's top. Empty if the task has no check. */
  line: string;
  /** Where it goes from there. */
  folder: string;
  /** With globs from the project's top. */
  protect: string[];
  named?: CheckSettings & { name: string };
}

const ENTERING = /^cd ((?:'[^']*'|\\'|[\w./-])+) && /;

export function inFolder(folder: string, check: string): string {
  return `cd ${quoted([folder])} && ${check}`;
}

/** The folder that a check starts by entering, and the rest of it. */
export function checkParts(check: string): { folder: string; rest: string } {
  const [entering, word] = ENTERING.exec(check) ?? [];
  if (!entering || !word) return { folder: "", rest: check };
  const { folder, rest } = checkParts(check.slice(entering.length));
  return { folder: posix.join(word.replace(/'([^']*)'|\\(')/g, "$1$2"), folder), rest };
}

export function taskCheck(
  { check = "", checkSettings }: TaskRepository,
  checks: Record<string, CheckSettings> = {},
): TaskCheck {
  const { folder, rest: name } = checkParts(check);
  const settings = checkSettings ?? (Object.hasOwn(checks, name) ? checks[name] : undefined);
  if (!settings) return { line: check, folder, protect: [] };
  const line = quoted(settings.command);
  return {
    line: folder ? inFolder(folder, line) : line,
    folder,
    protect: [settings.protect ?? []].flat().map((rule) => ruleIn(folder, rule)),
    named: { ...settings, name },
  };
}

/** A glob with no slash matches at any depth already. */
function ruleIn(folder: string, rule: string): string {
  if (folder === "" || !/\/./.test(rule)) return rule;
  return rule.replace(/^(!?)(.*)/s, (_, not, glob) => not + posix.join(folder, glob));
}
