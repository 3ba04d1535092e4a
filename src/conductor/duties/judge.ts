import { isCandidate } from "../../domain/candidate.ts";
import type { Crossed, Ruling } from "../../domain/reply.ts";
import { checkOf, compareEvidence, type Ranked } from "../../domain/standings.ts";
import { isAccepted } from "../../domain/verdict.ts";
import { verdictLine } from "../../events/patch-notes.ts";
import { Random } from "../../math/random.ts";
import type { Piece } from "../../events/prompt-text.ts";
import { patchPiece } from "../../pool/prompt.ts";
import { type StepRequest, WorkerFailed } from "../../pool/worker.ts";
import { OutOfBudget } from "../../recursion/ledger.ts";
import { untilAborted } from "../../system/abort.ts";
import { promptFile } from "../../system/prompt-file.ts";
import { listOf } from "../../text/format.ts";
import { cutMiddle, oneLine } from "../../text/shorten.ts";
import type { Ask, Duty, Means } from "../duty.ts";

const LONGEST_PATCH = 60_000;
const LONGEST_OUTPUT = 2000;
const LONGEST_REASON = 4000;

type Pair = [Ranked, Ranked];
type Choice = Omit<Ruling, "at" | "winner" | "loser"> & { winner: Ranked };

/** Passes on the better of the two replies that its step sees. A model is asked only if the user's tests leave that open. */
export const judge: Duty = async (request, means, ask) => {
  const { visible, known, scope } = request;
  const byOrigin = new Map(visible.filter(isCandidate).map((seen) => [seen.reply.origin.path, seen]));
  const rivals = [...byOrigin.values()].map((rival) => ({ ...rival, check: checkOf(known, rival) }));
  const [first, second] = rivals;
  if (!first) throw new WorkerFailed("no attempt gave a reply to choose.");
  if (!second) return first.reply;
  if (rivals.length > 2) throw new WorkerFailed("a judge compares two replies, and this step sees more.");

  const pair: Pair = [first, second];
  const { winner, ...grounds } = settled(pair) ?? (await weighed(pair, request, means, ask));
  const loser = winner === first ? second : first;
  const ruling = {
    at: scope.path,
    winner: winner.reply.origin.path,
    loser: loser.reply.origin.path,
    ...grounds,
  };
  return { ...winner.reply, ruling };
};

function settled([first, second]: Pair): Choice | undefined {
  const lead =
    compareEvidence(first, second) || Number(!first.reply.incomplete) - Number(!second.reply.incomplete);
  const winner = lead < 0 ? second : first;
  const by = "evidence";
  if (first.reply.patch === second.reply.patch)
    return {
      winner,
      by,
      reason: first.reply.patch ? "Both made the same change." : "Neither changed the project.",
    };
  const hasFixed = ({ check }: Ranked): boolean => check?.evidence?.verdict === "fixed";
  if (hasFixed(first) !== hasFixed(second))
    return { winner: hasFixed(first) ? first : second, by, reason: "Only it mends a test of the project's." };
  // No test can tell an answer that rightly changes nothing from one that has given up.
  const changesNothing = ({ reply, check }: Ranked): boolean =>
    !reply.patch && !reply.whyNoPatch && (!check || check.passed);
  if (changesNothing(first) || changesNothing(second)) return undefined;
  if (![first, second].some(({ check }) => isAccepted(check)))
    return { winner, by, reason: "Neither passed the check." };
  return lead === 0 ? undefined : { winner, by, reason: "It did better on the project's tests." };
}

async function weighed(pair: Pair, request: StepRequest, means: Means, ask: Ask): Promise<Choice> {
  const { scope } = request;
  const [first, second] = pair;
  const crossings = new Map([
    [first, await crossing(first, second, request, means)],
    [second, await crossing(second, first, request, means)],
  ]);
  const tried = [...crossings].flatMap(([{ reply }, each]) =>
    each ? [[reply.origin.path, each] as const] : [],
  );
  const crossed = tried.length > 0 ? { crossed: Object.fromEntries(tried) } : {};
  const merit = (rival: Ranked): number =>
    Number(rival.check?.evidence?.verdict === "self-tested") -
    Number(Boolean(crossings.get(rival)?.failing.length));
  const inOrder = (why: string): Choice => ({
    winner: (compareEvidence(first, second) || merit(first) - merit(second)) < 0 ? second : first,
    by: "order",
    reason: `${why}, so the order of the evidence stands.`,
    ...crossed,
  });
  if (means.pool.ranked.every(({ traits }) => traits.replayed)) return inOrder("A recording cannot judge");

  // Seeded by the run, so that a resumed one reads a recorded verdict as it was meant.
  const shuffled = new Random(scope.run.id, scope.path).next() < 0.5 ? pair : pair.toReversed();
  const brief = shuffled.flatMap((rival, index) =>
    rivalPieces(rival, "AB".charAt(index), crossings.get(rival)),
  );
  try {
    const { text } = await ask({
      task: { ...request.task, output: undefined },
      visible: [],
      brief,
      subtask: promptFile("project/judge"),
    });
    const named = winnerIn(text);
    const shownAs = shuffled.map(({ reply }) => reply.origin.path);
    const key = shownAs.map((path, index) => `${"AB".charAt(index)} is step ${path}`);
    const said = `${cutMiddle(text.trim(), LONGEST_REASON)}\n\n(${key.join(", and ")}.)`;
    const winner = shuffled["AB".indexOf(named ?? "?")];
    if (winner) return { winner, by: "judge", reason: said, shownAs, ...crossed };
    const choice = inOrder(named ? "The judge rejected both" : "The judge gave no readable verdict");
    if (named)
      scope.warn(
        "patch",
        `The judge of step ${scope.path} holds both attempts to be wrong: ${oneLine(text, 240)}`,
      );
    return { ...choice, reason: `${choice.reason}\n\n${said}`, shownAs };
  } catch (error) {
    if (error instanceof OutOfBudget) return inOrder(`The ${error.limit} limit left no room for a judge`);
    if (error instanceof WorkerFailed) return inOrder(`No judge answered (${error.message})`);
    throw error;
  }
}

/** How a patch fares under its rival's tests. Both are still worth choosing between if that cannot be had. */
async function crossing(
  rival: Ranked,
  other: Ranked,
  { scope }: StepRequest,
  { check }: Means,
): Promise<Crossed | undefined> {
  if (!other.reply.patch || other.check?.untested || !check?.crossTest) return undefined;
  const { signal } = scope.run;
  const run = check.crossTest({ from: other.reply.snapshot, on: rival.reply.snapshot, signal });
  const crossed = await untilAborted(
    run.catch(() => undefined),
    signal,
  );
  return crossed && { ...crossed, output: cutMiddle(crossed.output, LONGEST_OUTPUT) };
}

function crossingLine({ failing, unloaded, output }: Crossed): string {
  if (failing.length + unloaded.length === 0) return "It passes the tests that the other attempt wrote.";
  const what = [
    failing.length > 0 && `It fails these tests of the other attempt's: ${listOf(failing)}.`,
    unloaded.length > 0 && `The other attempt's tests in ${listOf(unloaded)} do not compile or load with it.`,
  ];
  return `${what.filter(Boolean).join(" ")}\n${output}`;
}

function rivalPieces({ path, reply, check }: Ranked, letter: string, crossed: Crossed | undefined): Piece[] {
  const { text, patch, whyNoPatch } = reply;
  const evidence = [
    patch ? verdictLine(check) : (whyNoPatch ?? "It changes no file."),
    check && !isAccepted(check) && cutMiddle(check.output, LONGEST_OUTPUT),
    crossed && crossingLine(crossed),
  ];
  return [
    `\n\n<attempt id="${letter}">\n<reply>\n`,
    { text, source: { of: "reply", path } },
    "\n</reply>\n",
    ...(patch ? ["<patch>\n", patchPiece(path, patch, LONGEST_PATCH), "</patch>\n"] : []),
    `<evidence>\n${evidence.filter(Boolean).join("\n")}\n</evidence>\n</attempt>`,
  ];
}

/** The letter of the last line that names a winner, which is N for neither, unless that line hedges. */
export function winnerIn(text: string): string | undefined {
  const named =
    /\b[Ww](?:inner|INNER)\W{1,8}(?:is\W{1,4})?(?:[Aa]ttempt\W{1,4})?([AB]\b|[ab]\W*$|[Nn](?:either|one)\b)(.*)/gm;
  const [, letter, rest = ""] = [...text.matchAll(named)].at(-1) ?? [];
  return /^\W*(?:or|and|\/)\W*(?:Winner\W*)?[AB]\b|^\/[AB]/.test(rest)
    ? undefined
    : letter?.charAt(0).toUpperCase();
}
