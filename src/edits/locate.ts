// From the paths that models write to paths from the project's root.
import { existsSync, lstatSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { withoutPrefix } from "../files/git-path.ts";
import { bestEffort } from "../system/best-effort.ts";
import { isInside, pathFrom } from "../system/inside.ts";
import { countOf } from "../text/format.ts";
import { oneLine } from "../text/shorten.ts";
import { DiffError, type FileChange, onlyAdds } from "./diff.ts";
import type { WorkLimit } from "./line-index.ts";

const MAX_PATH_CHARACTERS = 1024;

export interface Place {
  /** Where the files are. A real path. */
  folder: string;
  /** Where models believe them to be. */
  project: string;
}

/** The file that a tool's argument names. */
export function locateFile(written: string, place: Place): string {
  const path = fromRoot(withSlashes(written), place);
  return within(place, realPathOf(resolve(place.folder, path)), written);
}

/** The files that a change is from and to. */
export function locateChange(
  { from, to, isLiteral, mayBeMistyped, unlessFile, hunks }: FileChange,
  place: Place,
  work: WorkLimit,
): (string | undefined)[] {
  if (from && to && unlessFile && isProjectFile(unlessFile, place)) throw unclearPrefix(unlessFile);
  const paired = from?.startsWith("a/") && to?.startsWith("b/");
  const prefix = isLiteral ? "unlikely" : paired ? "sure" : from === to ? "unlikely" : "likely";
  // To delete or move a link must not take its target away.
  const keepsLink =
    from !== undefined && (mayBeMistyped ? from !== to : withoutPrefix(from) !== withoutPrefix(to ?? ""));
  return [from, to].map((written, side) => {
    if (!written) return undefined;
    const path = withSlashes(written);
    // Each missing folder of a path costs a look at the disk.
    work.spend(path.split("/").length * 200);
    const isNew =
      (side === 1 && (keepsLink || from === undefined)) || (onlyAdds(hunks) && hunks[0]?.isSearch);
    if (isNew && mayBeMistyped && lacksFolder(path, place)) throw unclearPrefix(path);
    const chosen = likeliestReading(path, { prefix, isNew }, place);
    const isLink = keepsLink && bestEffort(() => lstatSync(chosen).isSymbolicLink());
    const real = isLink ? join(realPathOf(dirname(chosen)), basename(chosen)) : realPathOf(chosen);
    return within(place, real, written);
  });
}

function lacksFolder(path: string, { folder }: Place): boolean {
  return withoutPrefix(path) !== path && !existsSync(join(folder, path.slice(0, 2)));
}

function unclearPrefix(path: string): DiffError {
  return new DiffError(
    `It cannot be told whether ${path} starts with a folder or with a prefix. Write its header as "diff --git a/PATH b/PATH".`,
  );
}

interface Clues {
  /** That an `a/` or `b/` is a diff's prefix, and no folder. */
  prefix: "sure" | "likely" | "unlikely";
  /** A new file must not take the place of one that another reading happens to name. */
  isNew: boolean | undefined;
}

function likeliestReading(path: string, { prefix, isNew }: Clues, place: Place): string {
  const readingsOf = (written: string): string[] => {
    const plain = fromRoot(written, place);
    return [plain, ...withoutProjectName(plain, place.project)];
  };
  const [whole, bare] = [readingsOf(path), readingsOf(withoutPrefix(path))];
  const readings = { sure: bare, likely: [...bare, path], unlikely: isNew ? whole : [...whole, ...bare] };
  const candidates = readings[prefix].map((reading) => resolve(place.folder, reading));
  return (
    candidates.find((candidate) => !isNew && existsSync(candidate)) ??
    candidates.find((candidate) => existsSync(dirname(candidate))) ??
    candidates[0] ??
    place.folder
  );
}

/** The first of `names` that is a file of the project, other than `path`. */
export function otherFileAmong(names: readonly string[], path: string, place: Place): string | undefined {
  const { folder } = place;
  return names.find((name) => isProjectFile(name, place) && pathFrom(folder, resolve(folder, name)) !== path);
}

function isProjectFile(name: string, { folder }: Place): boolean {
  const file = resolve(folder, name);
  return isInside(folder, file) && (bestEffort(() => lstatSync(file).isFile()) ?? false);
}

function withSlashes(written: string): string {
  if (written.length <= MAX_PATH_CHARACTERS) return written.replaceAll("\\", "/");
  throw new DiffError(`${oneLine(written, 80)} is over ${countOf(MAX_PATH_CHARACTERS, "character")} long.`);
}

function fromRoot(path: string, { folder, project }: Place): string {
  // A command that runs unconfined prints the copy's own path.
  return isAbsolute(path) ? relative(isInside(folder, path) ? folder : project, path) : path;
}

function within({ folder }: Place, real: string, written: string): string {
  if (isInside(folder, real) && real !== folder) return pathFrom(folder, real);
  throw new DiffError(`${written} is outside the project. Give paths from the project's root, with no "..".`);
}

/** Models repeat paths as they were shown, which may be from a folder above the project. */
function withoutProjectName(path: string, project: string): string[] {
  const parts = path.split("/");
  return [...parts.keys()]
    .slice(1, project.split(sep).length)
    .filter((count) => project.endsWith(sep + parts.slice(0, count).join(sep)))
    .map((count) => parts.slice(count).join("/"));
}

/** Follows the links in as much of the path as exists. */
function realPathOf(path: string): string {
  if (existsSync(path)) return realpathSync.native(path);
  return dirname(path) === path ? path : join(realPathOf(dirname(path)), basename(path));
}
