import { type Dirent, existsSync, lstatSync, realpathSync, statSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { basename, join } from "node:path";
import { ConductorError } from "../errors.ts";
import {
  enter,
  type IgnoreRules,
  REPOSITORY_FOLDERS,
  rulesFor,
  whyPassedOver,
} from "../files/ignore-rules.ts";
import { isTestFile } from "../files/test-files.ts";
import { bestEffort } from "../system/best-effort.ts";
import { isInside, pathFrom } from "../system/inside.ts";
import { hasSecretName } from "../system/secret-names.ts";
import { countOf } from "../text/format.ts";
import { CACHE_FOLDERS, isBuildFolder, isDependencyFolder, isGeneratedFile } from "./kinds.ts";
import { passOver } from "./listing.ts";

/** A larger file is in a copy, but in no snapshot. */
export const LARGEST_SOURCE = 16 * 2 ** 20;
const MOST_SOURCES = 200_000;
const MOST_SOURCE_GIB = 2;

/** What a folder of the user's holds, by absolute path. */
export interface Survey {
  /** Files and links that snapshots hold. */
  sources: string[];
  /** In every copy that runs a command, and in no snapshot. */
  support: Support[];
  /** In no copy. */
  hidden: Hidden[];
}

export interface Support {
  path: string;
  /** What it is a copy of, if that is elsewhere. */
  source?: string;
  /** A link to here, in place of a copy. */
  target?: string;
  /** Files in it that are named like secrets, such as a library's certificates, are there too. */
  isWhole?: boolean;
  /** Tests that the user has kept from the models. */
  isForChecksOnly?: boolean;
}

export interface Hidden {
  path: string;
  why: "secret" | "ignored" | "excluded";
}

export interface SurveyRules {
  isExcluded: (path: string) => boolean;
  /** Whether git tracks this file, or any in this folder. */
  isTracked: (path: string) => boolean;
  /** Our own folders, which may lie inside a project. */
  isOurs: (path: string) => boolean;
  signal: AbortSignal;
}

/** Sorts all that is under `root`, a real path. It follows no link, but for one that stands for a folder of dependencies. */
export async function survey(
  root: string,
  { isExcluded, isTracked, isOurs, signal }: SurveyRules,
): Promise<Survey> {
  const found: Survey = { sources: [], support: [], hidden: [] };
  let bytes = 0;

  /** With no `rules`, the folder is ignored, and only what git tracks in it is wanted. */
  async function visit(folder: string, rules: IgnoreRules | undefined): Promise<void> {
    signal.throwIfAborted();
    for (const entry of (await readdir(folder, { withFileTypes: true }).catch(passOver)) ?? []) {
      const path = join(folder, entry.name);
      if (REPOSITORY_FOLDERS.includes(entry.name) || CACHE_FOLDERS.includes(entry.name) || isOurs(path))
        continue;
      const isFolder = entry.isDirectory();
      const isIgnored = !rules || whyPassedOver(rules, path, isFolder) !== undefined;
      const linked = entry.isSymbolicLink() ? linkedDependencies(path) : undefined;
      if (hasSecretName(isFolder ? join(path, "any") : path)) found.hidden.push({ path, why: "secret" });
      else if (isExcluded(path)) exclude(path, isFolder);
      else if (linked) found.support.push({ path, source: linked, isWhole: true });
      else if (isFolder && isDependencyFolder(path, isIgnored)) found.support.push({ path, isWhole: true });
      else if (!isFolder) addFile(entry, path, isIgnored);
      else if ((isIgnored || !isTracked(path)) && isBuildFolder(path, isIgnored))
        found.support.push({ path });
      else if (!isIgnored) await visit(path, await enter(rules, path));
      else if (isTracked(path)) await visit(path, undefined);
      else found.hidden.push({ path, why: "ignored" });
    }
  }

  function exclude(path: string, isFolder: boolean): void {
    const name = pathFrom(root, path);
    if (isTestFile(isFolder ? `${name}/any` : name)) found.support.push({ path, isForChecksOnly: true });
    else found.hidden.push({ path, why: "excluded" });
  }

  function addFile(entry: Dirent, path: string, isIgnored: boolean): void {
    if (!entry.isFile() && !entry.isSymbolicLink()) return;
    const size = lstatSync(path, { throwIfNoEntry: false })?.size ?? 0;
    if (isIgnored && !isTracked(path) && !(entry.isFile() && isGeneratedFile(path)))
      found.hidden.push({ path, why: "ignored" });
    else if (isIgnored || size > LARGEST_SOURCE) found.support.push({ path });
    else if (found.sources.push(path) > MOST_SOURCES) throw tooLarge(root, countOf(MOST_SOURCES, "file"));
    else if ((bytes += size) > MOST_SOURCE_GIB * 2 ** 30) throw tooLarge(root, `${MOST_SOURCE_GIB} GiB`);
  }

  await visit(root, await rulesFor(root, [root]));
  return found;
}

/** Worktrees often share one checkout's dependencies through a link. A link to anything else is never followed. */
export function linkedDependencies(link: string): string | undefined {
  const target = bestEffort(() => realpathSync(link));
  if (!target || !statSync(target).isDirectory() || isInside(target, link)) return undefined;
  const isModules = basename(link) === "node_modules" && basename(target) === "node_modules";
  return isModules || existsSync(join(target, "pyvenv.cfg")) ? target : undefined;
}

function tooLarge(root: string, limit: string): ConductorError {
  return new ConductorError(
    "invalid_input",
    `The project ${root} has over ${limit} that git does not ignore. Name a folder in it, or leave some out with --file '!FOLDER'.`,
  );
}
