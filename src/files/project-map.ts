import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { countOf } from "../text/format.ts";
import { cutMiddle, oneLine } from "../text/shorten.ts";
import { DEPENDENCY_FOLDERS } from "./generated.ts";
import { enter, type IgnoreRules, rulesFor, whyPassedOver } from "./ignore-rules.ts";
import { ProjectFiles } from "./project-files.ts";
import { readContent } from "./read-file.ts";
import { hasSecretName } from "../system/secret-names.ts";

const GUIDES = ["AGENTS.md", "CLAUDE.md"];
const GUIDE_CHARACTERS = 32_000;
const MAP_CHARACTERS = 1500;
const TOP_LINE_CHARACTERS = 450;
const LINE_CHARACTERS = 160;
/** In a larger folder, the names past these are counted without being checked against the ignore rules. */
const NAMES_CHECKED = 1000;
/** What lies deeper in these says little of the code, so it comes last. */
const ASIDE = /^(?:examples?|samples?|docs?|tests?|fixtures|benchmarks?)\/./;
const MORE = "(Deeper folders are not shown.)";

/** What the project tells agents that work on it. */
export async function projectGuide(
  root: string,
  isExcluded: (path: string) => boolean,
): Promise<string | undefined> {
  for (const name of GUIDES) {
    const file = await new ProjectFiles(root).find(name);
    const content =
      "real" in file && !isExcluded(join(root, name)) && !isExcluded(file.real)
        ? await readContent(file.real)
        : undefined;
    if (content?.kind === "text" && content.text.trim())
      return cutMiddle(content.text.trim(), GUIDE_CHARACTERS);
  }
  return undefined;
}

/** One line a folder, the shallowest first, for as many as fit. It reads no folder that it does not show. */
export async function projectMap(
  root: string,
  isExcluded: (path: string) => boolean = () => false,
): Promise<string> {
  const queue: { path: string; outer?: IgnoreRules }[] = [{ path: "" }];
  let map = "";
  for (let next = queue.shift(); next; next = queue.shift()) {
    const { path, outer } = next;
    const folder = join(root, path);
    const rules = await (outer ? enter(outer, folder) : rulesFor(root, [root]));
    const { names, unchecked } = await namesIn(folder, rules, isExcluded);
    const line = lineFor(path, names, unchecked);
    if (map.length + line.length + MORE.length >= MAP_CHARACTERS) return map + MORE;
    map += `${line}\n`;
    for (const name of names) {
      if (name.endsWith("/") && !name.startsWith(".")) queue.push({ path: path + name, outer: rules });
    }
    queue.sort((a, b) => Number(ASIDE.test(a.path)) - Number(ASIDE.test(b.path)));
  }
  return map.trimEnd();
}

/** Folders, which end with a slash, come before files, and hidden names come last. */
async function namesIn(
  folder: string,
  rules: IgnoreRules,
  isExcluded: (path: string) => boolean,
): Promise<{ names: string[]; unchecked: number }> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
  const rank = (name: string): number => (name.startsWith(".") ? 2 : name.endsWith("/") ? 0 : 1);
  const all = entries
    .filter((entry) => !entry.isSymbolicLink() && !DEPENDENCY_FOLDERS.includes(entry.name))
    .map((entry) => entry.name + (entry.isDirectory() ? "/" : ""))
    .sort((a, b) => rank(a) - rank(b) || (a < b ? -1 : 1));
  const names = all.slice(0, NAMES_CHECKED).filter((name) => {
    const path = join(folder, name);
    return !whyPassedOver(rules, path, name.endsWith("/")) && !hasSecretName(path) && !isExcluded(path);
  });
  return { names, unchecked: Math.max(0, all.length - NAMES_CHECKED) };
}

function lineFor(path: string, names: readonly string[], unchecked: number): string {
  const room = path === "" ? TOP_LINE_CHARACTERS : LINE_CHARACTERS;
  let line = `${oneLine(path || "./", 100)}:`;
  let shown = 0;
  for (const name of names) {
    const next = `${line}${shown > 0 ? "," : ""} ${oneLine(name, 60)}`;
    if (next.length > room) break;
    line = next;
    shown += 1;
  }
  const others = names.length - shown + unchecked;
  if (others > 0) return `${line} and ${countOf(others, "other")}`;
  return shown > 0 ? line : `${line} nothing to read`;
}
