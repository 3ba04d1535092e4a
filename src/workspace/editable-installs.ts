import { readdirSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { wordsOf } from "../sandbox/toolchains.ts";
import { bestEffort } from "../system/best-effort.ts";
import type { Environment } from "../system/environment.ts";
import { smallText } from "../system/small-text.ts";

export interface EditableInstall {
  /** The Python environment. */
  prefix: string;
  /** The sources that it imports. */
  folder: string;
}

/** Those of the Python environments that the variables or `command` lead to, or that lie in one of `folders`. */
export function editableInstalls(
  env: Environment,
  command: readonly string[],
  folders: readonly string[],
): EditableInstall[] {
  return sitePackages(env, command, folders).flatMap(({ prefix, site }) =>
    inside(site, /^__editable__.*\.py$|\.pth$/)
      .flatMap((record) => smallText(record).match(/^\/.*|(?<=': ')\/[^']+/gm) ?? [])
      .map((folder) => ({ prefix, folder })),
  );
}

/** Where the same environments keep their packages. */
export function sitePackages(
  env: Environment,
  command: readonly string[],
  folders: readonly string[],
): { prefix: string; site: string }[] {
  const programs = namedIn(command, env, folders[0] ?? "/");
  const bins = [...(env.PATH ?? "").split(delimiter), ...programs.map(dirname)];
  const own = folders.flatMap((folder) => [join(folder, ".venv"), join(folder, "venv")]);
  const prefixes = new Set([env.VIRTUAL_ENV ?? "", env.CONDA_PREFIX ?? "", ...bins.map(dirname), ...own]);
  return [...prefixes].filter(isAbsolute).flatMap((prefix) =>
    inside(join(prefix, "lib"), /^python/)
      .flatMap((library) => inside(library, /^(?:site|dist)-packages$/))
      .map((site) => ({ prefix, site })),
  );
}

/** What the words of a command that starts in `cwd` would mean as paths. */
export function namedIn(command: readonly string[], env: Environment, cwd: string): string[] {
  const expanded = (word: string): string =>
    word.replace(/^(?:~|\$HOME|\$\{HOME\})(?=\/)/, () => env.HOME ?? homedir());
  return command.flatMap(wordsOf).map((word) => resolve(cwd, expanded(word)));
}

/** The paths of those entries of a folder whose names match. */
export function inside(folder: string, pattern: RegExp): string[] {
  const names = bestEffort(() => readdirSync(folder)) ?? [];
  return names.filter((name) => pattern.test(name)).map((name) => join(folder, name));
}
