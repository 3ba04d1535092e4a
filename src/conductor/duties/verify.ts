import { isCandidate } from "../../domain/candidate.ts";
import type { Finding } from "../../domain/finding.ts";
import type { StepReply } from "../../domain/reply.ts";
import { WorkerFailed } from "../../pool/worker.ts";
import { OutOfBudget } from "../../recursion/ledger.ts";
import type { Scope } from "../../recursion/scope.ts";
import type { Duty } from "../duty.ts";
import { asLimit } from "../review/ask-aside.ts";
import { DOUBT, isUntried } from "../review/doubts.ts";
import { mergeFindings } from "../review/merge-findings.ts";
import { reviewReply } from "../review/report.ts";
import { tryFindings } from "../review/try-findings.ts";

/** The note of a step that leaves its own worker's findings to a later one. */
export const OTHERS_ONLY = "others' findings";
const FINDINGS_A_REQUEST = 8;

/** Merges the reviews that the step sees, and has its worker reproduce the findings that nobody has tried. */
export const verify: Duty = async ({ visible, known, missing = [], step, scope }, { workspaces }, ask) => {
  const seen = visible.filter(isCandidate);
  const reviews = seen.map(({ reply }) => reply).filter(({ findings }) => findings);
  const [firstReview] = reviews;
  if (!firstReview) throw new WorkerFailed("no reviewer gave a review.");
  const gaps = [
    ...missing,
    ...seen.flatMap(({ path, reply }) => (reply.findings ? (reply.gaps ?? []) : path)),
  ];
  const findings = mergeFindings(reviews.map((reply) => reply.findings ?? []));

  const isOurs = (finding: Finding): boolean =>
    isUntried(finding) && !(step?.note === OTHERS_ONLY && finding.foundBy?.includes(step.worker));
  const open = findings.flatMap((finding, at) => (isOurs(finding) ? [[at + 1, finding] as const] : []));
  let whyStopped: string | undefined;
  try {
    while (workspaces && open.length > 0) {
      const some = new Map(open.splice(0, FINDINGS_A_REQUEST));
      for await (const [id, finding] of tryFindings(some, workspaces, scope, ask)) findings[id - 1] = finding;
    }
  } catch (error) {
    whyStopped = warnOfStop(asLimit(error, scope), scope);
  }

  const marked = findings.map((each) =>
    whyStopped && isOurs(each) ? { ...each, doubt: `${DOUBT.untried} ${whyStopped}` } : each,
  );
  // A rating goes to whoever found the first finding, and never to a step that may have called no model.
  const top = marked.find(({ confirmed }) => confirmed) ?? marked[0];
  const isSource = ({ origin, findings: own }: StepReply): boolean =>
    origin.worker === top?.foundBy?.[0] && own?.some(({ title }) => title === top.title) === true;
  const { origin } = known.candidates.map(({ reply }) => reply).find(isSource) ?? firstReview;
  const reply = reviewReply(marked, gaps, origin, scope.run.spec.task);
  return whyStopped && marked.some(isOurs) ? { ...reply, incomplete: true } : reply;
};

/** Returns why no more could be tried. Throws `error` again if it ends the whole run. */
function warnOfStop(error: unknown, scope: Scope): string {
  const subject = `Step ${scope.path} could not finish verifying, because`;
  if (error instanceof OutOfBudget) {
    const why = `the ${error.limit} limit left no room.`;
    scope.warn("skipped", `${subject} ${why}`, { limit: error.limit });
    return why;
  }
  if (!(error instanceof WorkerFailed)) throw error;
  scope.warn("unfinished", `${subject} ${error.message}`);
  return "no verifier answered.";
}
