import { join } from "node:path";
import { isInside } from "../system/inside.ts";
import { smallText } from "../system/small-text.ts";
import type { Workspaces } from "../workspace/workspaces.ts";

const RUNNERS = ["package.json", "Makefile", "justfile", "tox.ini"];
const SHELL_SCRIPT = /[\w./-]+\.(?:ba)?sh\b/g;

/** A check's command line, with the project's task files and the shell scripts that those name. */
export function scriptsOf(command: readonly string[], { project, root }: Workspaces): string {
  const read = (name: string): string =>
    isInside(root, join(root, name)) ? smallText(project.copy.at(join(root, name))) : "";
  const line = command.map((part) => part.replaceAll(`${root}/`, "")).join(" ");
  const programs = line
    .split(/[\s;&|]+/)
    .map(read)
    .filter((text) => /^#!.*sh\b/.test(text));
  const text = [line, ...programs, ...RUNNERS.map(read)].join("\n");
  return [text, ...[...new Set(text.match(SHELL_SCRIPT))].map(read)].join("\n");
}
