import { basename, join, resolve } from "node:path";
import type { TextFile } from "../domain/task.ts";
import { ConductorError } from "../errors.ts";
import { listOf } from "../text/format.ts";
import { type Attachment, type Attachments, Collection, readAttachment } from "./collection.ts";
import { markedIfDiff } from "./diff-sections.ts";
import { GENERATED, hasGeneratedName, hasGeneratedText } from "./generated.ts";
import { cannotDiff } from "./git.ts";
import { readDifference } from "./git-diff.ts";
import { FILE_LIMITS } from "./limits.ts";
import { cannotAttach, locateProject, type LocatedPath } from "./locate.ts";
import { parsePatterns, type Wanted } from "./patterns.ts";
import { type Context, readAgain } from "./read-again.ts";
import { realPaths, safeRoots } from "./roots.ts";
import { walk } from "./walk.ts";

export interface AttachOptions {
  /** What relative paths start from. */
  cwd: string;
  /** Every path must resolve inside one of these, so an empty list allows none. Leave out for the user's own paths. */
  roots?: readonly string[];
  /** The project's real path. Files in it are shown relative to it, as its tools and patches name them. */
  project?: string;
  /** A git revision, or `A..B`. What has changed in the project, or else in `cwd`, is attached. */
  diff?: string;
  /** What has been read already, as from a pipe. */
  given?: readonly Attachment[];
  /** The attachments of the run that this one follows up. Those that are not replaced are kept. */
  earlier?: readonly Attachment[];
}

/**
 * Reads files, folders and globs. What cannot be attached is an error if it was named outright,
 * and is listed in `skipped` if a folder, a glob or a diff led to it.
 */
export async function attachFiles(
  patterns: readonly string[],
  options: AttachOptions,
): Promise<Attachments & { notes: string[] }> {
  const cwd = resolve(options.cwd);
  const base = options.project ?? cwd;
  const roots = options.roots && (await realPaths(options.roots));
  const { wanted, isExcluded } = await parsePatterns(patterns, cwd, base, roots);
  const collection = new Collection(base);
  const context = { cwd, roots, isExcluded, collection };

  for (const [index, attachment] of (options.given ?? []).entries()) {
    addOrThrow(
      collection,
      `given ${index}`,
      "text" in attachment ? markedIfDiff(attachment) : attachment,
      attachment.path,
    );
  }
  // Ranges come last, because a file that is attached whole needs none.
  for (const each of wanted.toSorted((a, b) => Number(!!a.range) - Number(!!b.range))) {
    const { located, pattern } = each;
    if (located.glob === undefined) await addNamed(each, context);
    else await addMatches({ ...located, glob: located.glob }, pattern, context);
  }
  if (options.diff !== undefined)
    await addDifference(await locateProject(base, cwd, roots), options.diff, context);
  const all = options.earlier?.length
    ? await withEarlier(options.earlier, context)
    : { ...collection.result(), notes: [] };
  return options.project ? { ...all, notes: [...all.notes, ...all.files.flatMap(driftNote)] } : all;
}

function driftNote({ path, source }: TextFile): string[] {
  if (!source || !("commit" in source) || !source.drifted?.length) return [];
  return [
    `Workers read and run the project's working tree, which differs from the end of ${path} in ${listOf(source.drifted)}. For them to have that revision, check it out first.`,
  ];
}

function addOrThrow(collection: Collection, key: string, attachment: Attachment, pattern: string): void {
  const limit = collection.add(key, attachment);
  if (limit) throw cannotAttach(pattern, `that goes over the limit of ${limit} in all. Name fewer files.`);
}

async function addNamed(
  { pattern, located, range }: Wanted,
  { isExcluded, collection }: Context,
): Promise<void> {
  if (isExcluded(located.path)) return collection.skip(located.path, "it is excluded by a glob");
  const attachment = await readAttachment(collection.shown(located.path), located, range);
  if ("reason" in attachment) throw cannotAttach(pattern, `${attachment.reason}. ${attachment.fix}`);
  const key =
    range && !collection.has(located.real)
      ? [located.real, range.firstLine, range.lastLine].join("\0")
      : located.real;
  addOrThrow(collection, key, attachment, pattern);
}

async function addMatches(folder: Required<LocatedPath>, pattern: string, context: Context): Promise<void> {
  const { cwd, roots, collection } = context;
  // The user chose the folder, but not where the links in it lead.
  const bounds = roots ?? [folder.real, ...(await safeRoots([cwd]))];
  const isGlob = folder.glob !== "**";
  let matched = false;
  const isExcluded = (names: readonly string[]): boolean => {
    const excluded = context.isExcluded(join(folder.path, ...names));
    matched ||= excluded;
    return excluded;
  };
  for await (const found of walk(folder.real, folder.glob, bounds, isExcluded)) {
    const path = join(folder.path, ...found.names);
    matched ||= !(isGlob && "reason" in found && found.isFolder);
    if ("reason" in found) collection.skip(path, found.reason, found.isFolder);
    else if (!collection.has(found.real)) {
      const isNamed = basename(folder.glob) === basename(path);
      const attachment = await readFound(collection.shown(path), { path, real: found.real }, isNamed);
      if ("reason" in attachment) collection.skip(path, attachment.reason);
      else addOrThrow(collection, found.real, attachment, pattern);
    }
  }
  if (matched) return;
  const why = isGlob
    ? `no file in ${folder.path} matches it, ignored folders aside`
    : "the folder holds no files";
  throw cannotAttach(pattern, `${why}. Check the path.`);
}

/** A generated file is read only if the glob spells out its name. */
async function readFound(
  shown: string,
  located: LocatedPath,
  isNamed: boolean,
): ReturnType<typeof readAttachment> {
  if (!isNamed && hasGeneratedName(located.path)) return GENERATED;
  const attachment = await readAttachment(shown, located);
  return !isNamed && "text" in attachment && hasGeneratedText(located.path, attachment.text)
    ? GENERATED
    : attachment;
}

/** The diff itself must fit. The files that it touches are attached for as long as there is room. */
async function addDifference(
  folder: string,
  ref: string,
  { isExcluded, collection }: Context,
): Promise<void> {
  const { diff, touched } = await readDifference(folder, ref, isExcluded, collection);
  if (diff.text === "") {
    const left = collection
      .result()
      .skipped.slice(0, 3)
      .map(({ path, reason }) => ` ${path} is left out: ${reason}.`);
    throw cannotDiff(
      ref,
      `there is none in ${folder}, leaving aside ignored, secret, generated and excluded files.${left.join("")}`,
    );
  }
  const { drifted = [], paths } = diff.source;
  const twice = drifted.find((name) => paths.includes(name) && collection.has(join(folder, name)));
  if (twice)
    throw cannotDiff(
      ref,
      `${twice} is also attached from the working tree, where it differs. Do not name it, or check out the last revision.`,
    );
  addOrThrow(collection, diff.path, diff, diff.path);
  for (const [real, attachment] of touched) {
    const limit = collection.add(real, attachment, FILE_LIMITS.promptBytes);
    if (limit) collection.skip(real, `it would go over the limit of ${limit} in all`);
  }
}

/** Puts the earlier attachments first, as they were, so that the prompt's beginning can come from a cache. */
async function withEarlier(
  earlier: readonly Attachment[],
  context: Context,
): Promise<Attachments & { notes: string[] }> {
  const { files, images, skipped } = context.collection.result();
  const fresh = [...files, ...images];
  const { kept, notes } = await readAgain(earlier, fresh, context);
  const all = new Collection(context.cwd);
  for (const [index, attachment] of [...kept, ...fresh].entries()) {
    const limit = all.add(String(index), attachment);
    if (!limit) continue;
    throw new ConductorError(
      "invalid_input",
      `With the earlier run's files, this follow-up goes over the limit of ${limit} in all. Leave some out with "!GLOB", or start a new run.`,
    );
  }
  return { ...all.result(), skipped, notes };
}
