import { appendFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { oneLine } from "../../text/shorten.ts";
import type { LoggedRun } from "../experiment/batch-log.ts";
import type { EvalTask } from "../tasks/task.ts";
import { type Cell, csvLine } from "./csv.ts";
import { latexRow, UNICODE_MACRO } from "./latex.ts";
import { nameOf } from "./wording.ts";

export interface TaskRun extends LoggedRun {
  benchmark: string;
  task: EvalTask;
}

const COLUMNS: Record<string, (run: TaskRun) => Cell> = {
  id: ({ task }) => task.id,
  domain: ({ task }) => task.domain,
  method: ({ arm }) => arm.label.method,
  worker: ({ arm }) => arm.label.worker,
  planner: ({ arm }) => arm.label.planner,
  depth: ({ arm }) => arm.label.depth,
  rounds: ({ arm }) => arm.label.rounds,
  pool: ({ arm }) => arm.models.join(" "),
  repeat: ({ repeat }) => repeat + 1,
  verdict: ({ outcome }) => outcome.verdict,
  extracted: ({ outcome }) => outcome.extracted,
  gold: ({ task }) => task.answer,
  detail: ({ outcome }) => outcome.detail,
  calls: ({ outcome }) => outcome.usage.calls,
  input_tokens: ({ outcome }) => outcome.usage.inputTokens,
  output_tokens: ({ outcome }) => outcome.usage.outputTokens,
  usd: ({ outcome }) => outcome.usage.usd,
  seconds: ({ outcome }) => outcome.usage.seconds,
  depth_reached: ({ outcome }) => outcome.depth,
  rounds_reached: ({ outcome }) => outcome.rounds,
  stopped_by: ({ outcome }) => outcome.stoppedBy,
  plan: ({ outcome }) => JSON.stringify(outcome.plan),
  benchmark: ({ benchmark }) => benchmark,
  difficulty: ({ task }) => task.difficulty,
  without: ({ arm }) => arm.label.without,
  unanswered: ({ outcome }) => outcome.unanswered,
  out_of_tokens: ({ outcome }) => outcome.outOfTokens,
  samples: ({ arm }) => arm.label.samples,
  reflections: ({ arm }) => arm.label.reflections,
  layers: ({ arm }) => arm.label.layers,
  evidence: ({ outcome }) => outcome.evidence,
};

const CELLS = Object.values(COLUMNS);

/** Centred on the page, so that a table wider than the line reaches into both margins. */
const LATEX_START = String.raw`% Needs the package longtable.
${UNICODE_MACRO}{\scriptsize\setlength{\tabcolsep}{3pt}
\setlength{\LTleft}{-\paperwidth plus 1fill}\setlength{\LTright}{\LTleft}
\begin{longtable}{lllllrr}
${latexRow(["benchmark", "task", "method", "answer", "verdict", "calls", "$"])}\hline
\endhead
`;

const CHARACTERS_A_WRITE = 2 ** 16;

/** Writes runs.csv and runs.tex in one pass, so that the size of a job does not decide the memory that it needs. */
export async function writeRuns(folder: string, runs: AsyncIterable<TaskRun>): Promise<void> {
  let [csv, latex] = [csvLine(Object.keys(COLUMNS)), LATEX_START];
  let write: (path: string, text: string) => Promise<void> = writeFile;
  const flush = async (): Promise<void> => {
    await Promise.all([write(join(folder, "runs.csv"), csv), write(join(folder, "runs.tex"), latex)]);
    [csv, latex, write] = ["", "", appendFile];
  };
  for await (const run of runs) {
    csv += csvLine(CELLS.map((cell) => cell(run)));
    latex += latexRow(shortCells(run));
    if (csv.length > CHARACTERS_A_WRITE) await flush();
  }
  latex += "\\end{longtable}}\n";
  await flush();
}

/** The columns that fit on a page. */
function shortCells({ benchmark, task, arm, outcome }: TaskRun): string[] {
  const { extracted = "", verdict, usage } = outcome;
  const texts = [
    oneLine(benchmark, 20),
    oneLine(task.id, 50),
    oneLine(nameOf(arm.label), 60),
    oneLine(extracted, 24),
  ];
  return [...texts, verdict, String(usage.calls), usage.usd.toFixed(5)];
}
