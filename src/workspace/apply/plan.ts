import type { WorkspaceSpec } from "../../domain/spec.ts";
import { DiffError } from "../../edits/diff.ts";
import { HIDDEN } from "../../text/restore-secrets.ts";
import type { Secrets } from "../../text/secrets.ts";
import { type Change, changedSince, type Entry, hashOf } from "./entries.ts";
import { inProject, readEntries, requireNoPrivateKey } from "./guard.ts";
import { type GitMode, type PatchPart, partsOf } from "./patch-parts.ts";
import { patchedBytes } from "./patched-bytes.ts";
import { withRealKeys } from "./real-keys.ts";

export interface PlanOptions {
  spec: WorkspaceSpec;
  secrets: Secrets;
  /** A temporary folder. */
  scratch: string;
  /** Whether a file that has changed since the run may take the patch's hunks. The caller must then test the result. */
  mayMerge: boolean;
}

/** A part that is still to be made, and what it starts from. */
interface Job {
  part: PatchPart;
  before: Entry | undefined;
  /** The file's content so far. */
  bytes: Buffer;
  isMerged?: boolean;
}

/** What is left to do for the project to hold `patch`. It writes nothing there. Throws a `DiffError` if that is unsafe. */
export async function planChanges(patch: string, options: PlanOptions): Promise<Change[]> {
  const parts = inProject(partsOf(patch), options.spec);
  const entries = await readEntries(parts, options.spec.root);
  const jobs: Job[] = [];
  const changed: string[] = [];
  for (const part of parts) {
    const found = await jobFor(part, parts, entries, options);
    if (typeof found === "string") changed.push(found);
    else if (found) jobs.push(found);
  }
  if (changed.length > 0) throw changedSince(changed);
  await patchContents(jobs, entries, options);

  const changes = new Map<string, Change>();
  for (const {
    part: { from, to },
  } of jobs)
    if (from && from !== to) changes.set(from, { path: from, before: entries.get(from), after: undefined });
  for (const { part, before, bytes, isMerged } of jobs) {
    const { from, to: path, oldMode, newMode } = part;
    if (!path) continue;
    // A mode that the patch leaves alone stays as the user has it.
    const after = { bytes, mode: (oldMode === newMode ? before?.mode : newMode) ?? "100644" };
    requireNoPrivateKey(path, after);
    changes.set(path, {
      path,
      before: entries.get(path),
      after,
      movedFrom: from === path ? undefined : from,
      isMerged,
    });
  }
  return [...changes.values()];
}

/** Nothing if the part is made already, or the path of a file that stands in its way. */
async function jobFor(
  part: PatchPart,
  parts: readonly PatchPart[],
  entries: ReadonlyMap<string, Entry>,
  { mayMerge, scratch }: PlanOptions,
): Promise<Job | string | undefined> {
  const { from, to, oldHash, oldMode, newHash, newMode, body } = part;
  const [before, target] = [from, to].map((path) => entries.get(path ?? ""));
  const hasMode = oldMode === newMode || target?.mode === newMode || process.platform === "win32";
  const isMade = fits(target, newHash, newMode) && hasMode;
  // Git gives a file that becomes a link, or the reverse, as one part that deletes it and one that adds it.
  if (!from) {
    if (isMade) return undefined;
    const isTaken = target && !parts.some((other) => other.from === to);
    return isTaken ? to : { part, before: undefined, bytes: Buffer.alloc(0) };
  }
  if (
    !to &&
    (!before || parts.some((other) => other.to === from && fits(before, other.newHash, other.newMode)))
  )
    return undefined;
  if (isMade && (from === to || !before)) return undefined;
  if (!before) return from;
  if (target && from !== to) return to;
  if (fits(before, oldHash, oldMode)) return { part, before, bytes: before.bytes };

  // With hidden keys, only the hash of an unmerged file could show that the right ones were put back.
  const isPlainText =
    body.startsWith("@@") && !body.includes(HIDDEN) && ![before.mode, oldMode].includes("120000");
  if (!to || !mayMerge || !isPlainText) return from;
  const job = { part, before, bytes: before.bytes };
  const [[merged] = [], undone] = await Promise.all([
    patchedBytes([job], scratch),
    patchedBytes([job], scratch, "--reverse"),
  ]);
  if (undone) return !merged && from === to && hasMode ? undefined : from;
  return merged ? { ...job, bytes: merged, isMerged: true } : from;
}

function fits(entry: Entry | undefined, hash: string | undefined, mode: GitMode | undefined): boolean {
  if (!entry || (mode && (mode === "120000") !== (entry.mode === "120000"))) return false;
  return hash === undefined || hashOf(entry.bytes) === hash;
}

/** Gives each job that is no merge the content that its step left. */
async function patchContents(
  jobs: readonly Job[],
  entries: ReadonlyMap<string, Entry>,
  { secrets, scratch }: PlanOptions,
): Promise<void> {
  const exact = jobs.filter(({ part, isMerged }) => part.to && part.body && !isMerged);
  const hasKeys = ({ part }: Job): boolean => part.body.includes(HIDDEN);
  const plain = exact.filter((job) => !hasKeys(job));
  const patched = await patchedBytes(plain, scratch);
  for (const [at, job] of plain.entries()) {
    const bytes = patched?.[at];
    if (!bytes || hashOf(bytes) !== job.part.newHash) throw new DiffError("The patch is damaged.");
    job.bytes = bytes;
  }
  if (plain.length === exact.length) return;
  const texts = [...entries.values()].map(({ bytes }) => bytes.toString());
  for (const text of texts) await secrets.learn(text);
  const keys = [...new Set(texts.flatMap((text) => secrets.hideToEdit(text).values))];
  for (const job of exact.filter(hasKeys)) job.bytes = withRealKeys(job.part, job.bytes, keys, secrets);
}
