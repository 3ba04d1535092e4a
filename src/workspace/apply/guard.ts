import { join } from "node:path";
import type { WorkspaceSpec } from "../../domain/spec.ts";
import { DiffError } from "../../edits/diff.ts";
import { requireFitPath } from "../../edits/edits.ts";
import { holdsPrivateKey } from "../../files/private-key.ts";
import { ProjectFiles } from "../../files/project-files.ts";
import { isInside, pathFrom } from "../../system/inside.ts";
import { HIDDEN } from "../../text/restore-secrets.ts";
import { LARGEST_SOURCE } from "../survey.ts";
import { type Entry, entryAt, statsOf, wayTo } from "./entries.ts";
import type { PatchPart } from "./patch-parts.ts";

/** The parts, with paths from the project's folder. Throws for a path that no patch may touch. */
export function inProject(parts: readonly PatchPart[], { root, top }: WorkspaceSpec): PatchPart[] {
  const fromRoot = (path: string | undefined): string | undefined => {
    if (path === undefined) return undefined;
    requireFitPath(path);
    if (path.includes(HIDDEN)) throw refusal(path, "its name holds a key");
    const file = join(top, path);
    if (file === root || !isInside(root, file)) throw new DiffError(`${path} is outside the project.`);
    return pathFrom(root, file);
  };
  return parts.map((part) => ({ ...part, from: fromRoot(part.from), to: fromRoot(part.to) }));
}

/** What is now at each of the parts' paths. Throws for one that is hidden, by today's rules, or lies under a link. */
export async function readEntries(parts: readonly PatchPart[], root: string): Promise<Map<string, Entry>> {
  const files = new ProjectFiles(root);
  const paths = new Set(parts.flatMap(({ from, to }) => [from ?? [], to ?? []].flat()));
  const entries = new Map<string, Entry>();
  for (const path of paths) {
    const folders = wayTo(path).slice(0, -1);
    const link = folders.find((folder) => statsOf(join(root, folder))?.isSymbolicLink());
    // The patch itself may put a folder in place of a link, or a link in place of a folder.
    if (link !== undefined && !paths.has(link)) throw refusal(path, `it lies under the link ${link}`);
    const why = await files.whyHidden(path);
    if (why !== undefined) throw refusal(path, why);
    if (link !== undefined) continue;
    if ((statsOf(join(root, path))?.size ?? 0) > LARGEST_SOURCE) throw refusal(path, "it is over 16 MiB");
    const entry = entryAt(join(root, path));
    requireNoPrivateKey(path, entry);
    if (entry) entries.set(path, entry);
  }
  return entries;
}

export function requireNoPrivateKey(path: string, entry: Entry | undefined): void {
  if (entry && holdsPrivateKey(entry.bytes.toString())) throw refusal(path, "it holds a private key");
}

function refusal(path: string, why: string): DiffError {
  return new DiffError(`No patch may touch ${path}: ${why}.`);
}
