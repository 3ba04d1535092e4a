export const VERDICTS = ["fixed", "self-tested", "unbroken", "failed", "untested"] as const;
export type Verdict = (typeof VERDICTS)[number];

/** What tests showed of a patch. The lists name tests. A command that reports none counts as one, named by its line. */
export interface PatchEvidence {
  verdict: Verdict;
  /** Null when there was none to run. */
  command: string | null;
  /** The project's own, which failed before the patch and pass with it. */
  fixed: string[];
  /** They fail or no longer run, because of the patch. */
  broken: string[];
  stillFailing: string[];
  /** They gave two results on the same files, and count for nothing. */
  flaky: string[];
  /** The patch's own, which fail without the rest of it and pass with it. */
  added?: string[];
  /** Why it is `failed` or `untested`, where the lists do not say. */
  reason?: string;
}
