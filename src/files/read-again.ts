import { resolve } from "node:path";
import { ConductorError } from "../errors.ts";
import { listOf } from "../text/format.ts";
import { type Attachment, type Collection, readAttachment } from "./collection.ts";
import { readDifference } from "./git-diff.ts";
import { locate, locateProject } from "./locate.ts";

/** Where files are looked for, and what has been attached so far. */
export interface Context {
  cwd: string;
  roots: readonly string[] | undefined;
  isExcluded: (path: string) => boolean;
  collection: Collection;
}

/** The attachments that a follow-up takes over, as they are now, and what its user should know of them. */
export async function readAgain(
  earlier: readonly Attachment[],
  fresh: readonly Attachment[],
  context: Context,
): Promise<{ kept: Attachment[]; notes: string[] }> {
  const pathOf = ({ path, source }: Attachment): string =>
    source && "file" in source ? source.file : resolve(context.cwd, path);
  const replaced = new Set(fresh.flatMap((attachment) => [attachment.path, pathOf(attachment)]));
  const kept: Attachment[] = [];
  const changed = new Set<string>();
  const stale = new Set<string>();
  for (const old of earlier) {
    if (replaced.has(old.path) || replaced.has(pathOf(old)) || context.isExcluded(pathOf(old))) continue;
    const now = await current(old, context).catch((error: unknown) => {
      if (!(error instanceof ConductorError)) throw error;
    });
    kept.push(now ?? old);
    if (!now) stale.add(old.path);
    else if (bodyOf(now) !== bodyOf(old)) changed.add(old.path);
  }
  const notes = [
    ...note("Changed since the earlier run, and read again", changed),
    ...note("Could not be read again, and sent as in the earlier run", stale),
  ];
  return { kept, notes };
}

/** Under this caller's rules, which may be narrower than those of the earlier one. */
async function current(old: Attachment, context: Context): Promise<Attachment | undefined> {
  const { cwd, roots, isExcluded, collection } = context;
  const { path, source } = old;
  if (!source) return old;
  if ("commit" in source) {
    const folder = await locateProject(source.folder, cwd, roots);
    const quiet = { shown: (file: string) => collection.shown(file), skip: () => {} };
    const ref = source.end ? `${source.commit}..${source.end}` : source.commit;
    return { ...(await readDifference(folder, ref, isExcluded, quiet, source.paths)).diff, path };
  }
  if (source.at) return old;
  const located = await locate(source.file, cwd, roots);
  if (located.glob !== undefined) return undefined;
  const firstLine = "text" in old ? old.firstLine : undefined;
  const now = await readAttachment(
    path,
    located,
    firstLine ? { firstLine, lastLine: source.lastLine } : undefined,
  );
  return "reason" in now ? undefined : now;
}

function bodyOf(attachment: Attachment): string {
  return "text" in attachment ? attachment.text : attachment.base64;
}

function note(what: string, paths: ReadonlySet<string>): string[] {
  return paths.size > 0 ? [`${what}: ${listOf([...paths])}.`] : [];
}
