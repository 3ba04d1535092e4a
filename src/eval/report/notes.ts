import { countOf } from "../../text/format.ts";
import { type Design, isPlanned, type Method } from "../experiment/design.ts";
import type { BenchmarkFindings, Findings } from "../experiment/experiment.ts";
import { type RankedOn, singlesIn } from "../experiment/ranking.ts";
import type { Tally } from "../experiment/tally.ts";
import type { Headline } from "./figures.ts";
import { headlineRows, type Report, type Row, type RowLabel, withShortLabels } from "./rows.ts";
import { gainText, nameOf, percent } from "./wording.ts";

const RANKING_NOTES: Record<RankedOn, string> = {
  train: "The best single worker was chosen on the training file.",
  profile: "The best single worker was chosen by the stored profiles.",
  test: "The best single worker was picked on the test tasks themselves, which flatters it. Pass --train, or run conductor profile, to choose it fairly.",
};

const DEPARTURES: Partial<Record<Method, string>> = {
  reflect:
    "Only the best worker reflects. Each round is a critique of its latest answer and a revision, in this project's own prompts.",
  moa: "The mixture of agents has every worker in each layer but the last, which is the best worker alone. Its prompt is this project's own.",
  routerdc:
    "RouterDC departs from its paper: the encoder is frozen and a linear map of its output is trained, and questions are clustered without t-SNE.",
  masrouter:
    "MASRouter departs from its paper: the encoder is frozen, each topology, role and model has a learned vector in place of an embedded description, no task type is predicted, and cost is weighed by the pool's prices.",
  smoothie: "Smoothie is its local form with one neighbour, on a smaller encoder than its paper's.",
};

/** The verdict first, then each caveat that applies. */
export function notesOn(report: Omit<Report, "notes">, design: Design, findings: Findings): string[] {
  const { stoppedBy } = findings;
  const { average, rankedOn, results } = report;
  const benchmarksWith = new Map<string, string[]>();
  for (const found of findings.benchmarks) {
    const rows = headlineRows(report, average && found.name);
    for (const note of [
      unequalNote(rows),
      flatNote(rows),
      ...rows.flatMap(shortfalls),
      uncheckedNote(found, design),
    ])
      if (note) benchmarksWith.set(note, [...(benchmarksWith.get(note) ?? []), found.name]);
  }
  const has = (test: (method: Method) => boolean): boolean => results.some(({ method }) => test(method));
  return [
    stoppedBy && `${stoppedBy} The job is unfinished: raise the cap and run the same command to go on.`,
    ...verdicts(average ? withShortLabels(average) : headlineRows(report), report),
    design.models.length > 1 && results.length > 0 && RANKING_NOTES[rankedOn],
    design.models.length > 1 &&
      rankedOn === "test" &&
      has((method) => isPlanned(method) && method !== "conductor") &&
      "The strategies took the workers in the pool's order, since no ranking may come from the test tasks.",
    difficultyNote(findings, has(isPlanned)),
    ...tallyNotes(findings),
    design.models.some(({ replayed }) => replayed) &&
      results.length > 0 &&
      results.every(({ runs }) => runs === 0) &&
      "A recorded worker finds its reply by the question's wording, so it has none for another file or --template.",
    ...[...benchmarksWith].map(([note, names]) => (average ? `${names.join(", ")}: ${note}` : note)),
    ...designCaveats(design),
  ].filter((note): note is string => Boolean(note));
}

function verdicts(rows: readonly (RowLabel & Headline)[], report: Omit<Report, "notes">): string[] {
  const { against = report.summary ? "each pool's best member" : "the best single worker" } = report;
  const rival = report.average ? `${against}, averaged over the benchmarks,` : against;
  const compared = rows.flatMap(({ gain, ...row }) =>
    gain && row.method !== "single" && row.method !== "oracle" ? [{ name: nameOf(row), gain }] : [],
  );
  const [leader] = compared.sort((a, b) => b.gain.mean - a.gain.mean);
  if (!leader) return [];
  const top = compared.find(({ gain }) => gain.significant);
  const listed = (lead: string, rows: typeof compared): string =>
    rows.length > 0 ? ` ${lead}: ${rows.map(({ name }) => name).join("; ")}.` : "";
  const behind = compared.filter(({ gain }) => gain.interval[1] < 0);
  const level = compared.filter((row) => !row.gain.significant && !behind.includes(row));
  const verdict = top
    ? `The largest significant gain over ${rival} is ${gainText(top.gain)} points, by ${top.name}.${listed("There is no significant gain for", level)}`
    : `There is no significant gain over ${rival.replace(/,$/, "")}. The highest is ${leader.name}, at ${gainText(leader.gain)} points.`;
  return [verdict + listed("Significantly worse", behind)];
}

/** A planned method's calls are told apart by the workers' measure of difficulty, even if the file has its own. */
function difficultyNote({ benchmarks }: Findings, hasPlanned: boolean): string | false {
  return (
    benchmarks.some(
      ({ pools, tasks }) =>
        (hasPlanned || tasks.every(({ difficulty }) => difficulty === undefined)) &&
        pools.some(({ models, measured }) => singlesIn(measured).size < models.length),
    ) &&
    "Where the workers rate a task easy or hard, that says only whether the best worker was right. Add --method single to rate tasks by all workers."
  );
}

function tallyNotes({ benchmarks, training }: Findings): (string | false)[] {
  const tested = benchmarks.flatMap(({ pools }) => pools.flatMap(({ measured }) => measured));
  // A derived arm repeats the single workers' runs.
  const run = [...training, ...tested].filter((each) => !("runs" in each));
  const count = (amount: (tally: Tally) => number, among = run): number =>
    [...new Set(among.map(({ tally }) => tally))].reduce((sum, tally) => sum + amount(tally), 0);
  const outages = count((tally) => tally.outages);
  const outOfTokens = count(({ totals }) => totals.outOfTokens);
  const inherited = count(
    ({ totals }) => totals.inherited,
    run.filter(({ arm }) => isPlanned(arm.label.method)),
  );
  const example = run.find(({ tally }) => tally.outages > 0)?.tally.outageExample;
  return [
    outages > 0 &&
      `${countOf(outages, "run")} ended in an outage, and count as neither right nor wrong. The same command tries them again. One cause: ${example}`,
    outOfTokens > 0 &&
      `In ${countOf(outOfTokens, "run")} the answering model ran out of tokens. They count as wrong, at their cost. Raise that worker's maxOutputTokens to let it finish.`,
    inherited > 0 &&
      `${countOf(inherited, "run")} of the conductor came from the first release, whose planner had another prompt. --fresh runs them again.`,
  ];
}

function unequalNote(rows: readonly Row[]): string | false {
  return (
    new Set(rows.filter(({ runs }) => runs > 0).map(({ tasks }) => tasks)).size > 1 &&
    "The rows cover different tasks, so their accuracies do not rank them. Each gain is taken on the tasks that both sides have, and the best worker is chosen on those that the workers share."
  );
}

function uncheckedNote({ tasks }: BenchmarkFindings, { methods }: Design): string | false {
  const unchecked = tasks.filter(
    ({ visibleTests, repository }) => !visibleTests?.length && !repository?.check,
  ).length;
  if (methods.includes("search") && unchecked > 0)
    return `Search needs a check, and had no visible tests on ${countOf(unchecked, "task")}.`;
  return (
    methods.some(isPlanned) &&
    tasks.some(({ visibleTests }) => visibleTests?.length) &&
    "Visible tests check the answers of the conductor and the strategies, and not those of the baselines."
  );
}

function flatNote(rows: readonly Row[]): string | false {
  const flat = rows.filter(
    ({ depth = 0, runs, depthReached }) => depth > 0 && runs > 0 && depthReached.max === 0,
  );
  const names = flat.map((row) => nameOf(row)).join("; ");
  return (
    flat.length > 0 &&
    `Nothing nested in ${names}, so ${flat.length > 1 ? "they say" : "it says"} nothing about depth.`
  );
}

function shortfalls(row: Row): (string | false)[] {
  const { cutByBudget, malformedPlans } = row;
  const name = nameOf(row);
  return [
    cutByBudget > 0 && `The budget cut ${percent(cutByBudget)} of the runs of ${name}.`,
    malformedPlans > 0 && `A malformed plan fell back in ${percent(malformedPlans)} of the runs of ${name}.`,
  ];
}

function designCaveats(design: Design): (string | false | undefined)[] {
  const { models, methods, repeats, train, embedding, seenByPrompt } = design;
  const tasks = design.benchmarks.flatMap((benchmark) => benchmark.tasks);
  const isReplayed = models.some((model) => model.replayed);
  const unpriced = models.filter((model) => model.price === null).map((model) => model.name);
  const trainedOn = new Set(train?.map((task) => task.question));
  const leaked = tasks.filter((task) => trainedOn.has(task.question)).length;
  return [
    isReplayed &&
      "Recorded workers cannot follow a subtask, so this measures choosing, voting and escalating, not decomposition. Their dollars are reported, not paid.",
    isReplayed &&
      !methods.some(isPlanned) &&
      "The conductor was not measured. A recording cannot plan, so give --planner a live model or a policy.",
    isReplayed && repeats > 1 && "A recorded worker gives the same reply in every repeat.",
    methods.some((method) => method === "vote" || method === "sample") &&
      tasks.some(({ grader }) => grader === "code") &&
      "Programs agree in a vote only if their text is the same, so its figure means little on code tasks.",
    (methods.includes("router") || methods.includes("routerdc")) &&
      !train &&
      "Without --train, the router is cross-validated: each task is routed by the results of nine tenths of the file, never its own.",
    ...methods.map((method) => DEPARTURES[method]),
    isReplayed && methods.includes("masrouter") && "With recorded workers, MASRouter chooses only who votes.",
    embedding &&
      `Embeddings are by ${embedding.model}, of a question's first ${embedding.tokens} tokens and a reply's last ${embedding.tokens}.`,
    unpriced.length > 0 &&
      `The costs of ${unpriced.join(", ")} are assumed or left out, for want of a price.`,
    !design.conditions.sandbox &&
      tasks.some(({ repository }) => repository) &&
      "Commands ran with no sandbox, so a worker could have read the fix or its tests.",
    leaked > 0 && `The training file holds ${countOf(leaked, "test task")}, so it is no fair guide to them.`,
    seenByPrompt !== undefined &&
      `The planner's prompt was trained on ${countOf(seenByPrompt, "test task")}, which flatters the conductor. Measure it on others.`,
  ];
}
