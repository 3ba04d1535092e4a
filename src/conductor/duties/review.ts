import { WorkerFailed } from "../../pool/worker.ts";
import { promptFile } from "../../system/prompt-file.ts";
import { cutMiddle } from "../../text/shorten.ts";
import type { Duty } from "../duty.ts";
import { askAside } from "../review/ask-aside.ts";
import { locate } from "../review/locate.ts";
import { filesUnderReview, narrowedTo } from "../review/material.ts";
import { mergeFindings } from "../review/merge-findings.ts";
import { readFindings } from "../review/read-findings.ts";
import { reviewReply } from "../review/report.ts";

const LONGEST_QUOTED = 20_000;
const ONLY_A_PART = "\n\nYou are shown one part of what is under review. Others review the rest.";

/** One independent review, of all the material or of the part that the step's note names, with its locations checked. */
export const review: Duty = async (request, { workspaces }, ask) => {
  const { scope, step } = request;
  const whole = scope.run.spec.task;
  // Code writes the answer, so no call need be kept for it.
  scope.run.ledger.keepAnswerRoom(undefined);
  const part = step?.note && narrowedTo(new Set(filesUnderReview(whole, step.note).keys()), whole);
  const task = part ? part.task : request.task;
  const brief = [...(part ? [...part.brief, ONLY_A_PART] : []), `\n\n${promptFile("review/find")}`];

  const first = await askAside(ask, scope, { task, brief });
  // A nested conductor's are checked and verified already.
  if (first.findings) return first;
  let reply = first;
  let found = readFindings(first.text);
  if (!found) {
    const again = `\n\nYour last reply, below, was not that JSON. Give all of its findings again, in that form.\n<last_reply>\n${cutMiddle(first.text, LONGEST_QUOTED)}\n</last_reply>`;
    reply = await askAside(ask, scope, { task, brief: [...brief, again] });
    scope.warn(
      "retried",
      `The review of ${first.origin.worker} in step ${scope.path} could not be read, and was asked for again.`,
    );
    found = readFindings(reply.text);
  }
  const { origin } = reply;
  if (!found) throw new WorkerFailed(`${origin.worker} twice gave a review that could not be read.`);

  const located = await locate(
    found.map((each) => ({ ...each, foundBy: [origin.worker] })),
    whole,
    workspaces,
  );
  return reviewReply(
    mergeFindings([located]),
    first.incomplete || reply.incomplete ? [scope.path] : [],
    origin,
    whole,
  );
};
