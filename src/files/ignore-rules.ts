import { existsSync } from "node:fs";
import { realpath } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import ignore, { type Ignore } from "ignore";
import { pathFrom } from "../system/inside.ts";
import { globalExcludes, repositoryExcludes } from "./git-excludes.ts";
import { readContent } from "./read-file.ts";
import { isInsideAny } from "./roots.ts";

/** The ignore files that hold in one folder, the deepest first. */
export type IgnoreRules = readonly Layer[];

interface Layer {
  folder: string;
  patterns: Ignore;
  /** What messages call the file. */
  source: string;
}

export const REPOSITORY_FOLDERS = [".git", ".hg", ".svn", ".jj"];

const OPTIONS = { ignorecase: process.platform !== "linux", allowRelativePaths: true };

/** The rules from the top of the repository down to `folder`. With no repository, from the top of `bounds`. */
export async function rulesFor(folder: string, bounds: readonly string[]): Promise<IgnoreRules> {
  const above = upwardsFrom(folder);
  const repository = repositoryOf(folder);
  const top = above.findLastIndex((at) => (repository ? at === repository : isInsideAny(bounds, at)));

  const first = above[top];
  let rules: IgnoreRules = first
    ? await linkedLayer(await globalExcludes(first), first, "git's global ignore list")
    : [];
  for (const at of above.slice(0, top + 1).reverse()) rules = await enter(rules, at);
  return rules;
}

/** The top of the git repository that holds `folder`, if one does. */
export function repositoryOf(folder: string): string | undefined {
  return upwardsFrom(folder).find((at) => existsSync(join(at, ".git")));
}

function upwardsFrom(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...upwardsFrom(dirname(folder))];
}

/** Adds a folder's own rules. A rule that ignores the folder itself no longer counts: it was named, or let back in. */
export async function enter(outer: IgnoreRules, folder: string): Promise<IgnoreRules> {
  const rules = outer.map((layer) => {
    const path = `${pathFrom(layer.folder, folder)}/`;
    if (layer.folder === folder || !layer.patterns.ignores(path)) return layer;
    const letIn = `!/${path.replace(/[\\*?[\]]/g, "\\$&")}`;
    return { ...layer, patterns: ignore(OPTIONS).add(layer.patterns).add(letIn) };
  });
  const excludes = repositoryExcludes(folder);
  return [
    ...(await layerOf(join(folder, ".gitignore"), folder, ".gitignore")),
    ...(excludes ? await linkedLayer(excludes, folder, ".git/info/exclude") : []),
    ...rules,
  ];
}

async function layerOf(file: string, folder: string, source: string): Promise<IgnoreRules> {
  const content = existsSync(file) ? await readContent(file) : undefined;
  return content?.kind === "text" ? [{ folder, source, patterns: ignore(OPTIONS).add(content.text) }] : [];
}

/** Git follows a link to a list that is outside the working tree, and people keep theirs with their dotfiles. */
async function linkedLayer(file: string, folder: string, source: string): Promise<IgnoreRules> {
  return layerOf(await realpath(file).catch(() => file), folder, source);
}

/** Why a search of the folder in which `rules` hold does not take this entry of it, if it does not. */
export function whyPassedOver(rules: IgnoreRules, path: string, isFolder: boolean): string | undefined {
  if (REPOSITORY_FOLDERS.includes(basename(path))) return "it is version control's own data";
  for (const { folder, patterns, source } of rules) {
    const { ignored, unignored } = patterns.test(pathFrom(folder, path) + (isFolder ? "/" : ""));
    if (ignored || unignored) return ignored ? `it is ignored by ${source}` : undefined;
  }
  return undefined;
}
