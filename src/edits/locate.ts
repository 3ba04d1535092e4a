// From the paths that models write to paths from the project's root.
import { existsSync, lstatSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { bestEffort } from "../system/best-effort.ts";
import { isInside, pathFrom } from "../system/inside.ts";
import { countOf } from "../text/format.ts";
import { oneLine } from "../text/shorten.ts";
import { DiffError, type FileChange } from "./diff.ts";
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
  { from, to }: FileChange,
  place: Place,
  work: WorkLimit,
): (string | undefined)[] {
  const paired = Boolean(from?.startsWith("a/") && to?.startsWith("b/"));
  // To delete or move a link must not take its target away.
  const keepsLink = from !== undefined && withoutPrefix(from) !== withoutPrefix(to ?? "");
  return [from, to].map((written) => {
    if (!written) return undefined;
    const path = withSlashes(written);
    // Each missing folder of a path costs a look at the disk.
    work.spend(path.split("/").length * 200);
    const chosen = likeliestReading(path, paired, place);
    const isLink = keepsLink && bestEffort(() => lstatSync(chosen).isSymbolicLink());
    const real = isLink ? join(realPathOf(dirname(chosen)), basename(chosen)) : realPathOf(chosen);
    return within(place, real, written);
  });
}

/** `paired` says that the diff's `a/` and `b/` are surely prefixes. */
function likeliestReading(path: string, paired: boolean, place: Place): string {
  const bare = withoutPrefix(path);
  const plain = fromRoot(bare, place);
  const readings = [
    plain,
    ...withoutProjectName(plain, place.project),
    ...(paired || bare === path ? [] : [path]),
  ];
  const candidates = readings.map((reading) => resolve(place.folder, reading));
  return (
    candidates.find((candidate) => existsSync(candidate)) ??
    candidates.find((candidate) => existsSync(dirname(candidate))) ??
    resolve(place.folder, plain)
  );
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

function withoutPrefix(path: string): string {
  return path.replace(/^[ab]\//, "");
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
