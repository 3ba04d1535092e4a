// A scripted world in which one wording of a subtask may pay. Benchmarks use it too, so it imports nothing from vitest.
import type { EvalTask } from "../../src/eval/tasks/task.ts";
import type { Worker } from "../../src/index.ts";
import { Random } from "../../src/math/random.ts";

export const WORDINGS = [
  "Answer.",
  "Answer briefly.",
  "Think step by step, then answer.",
  "Answer as an expert would.",
  "Write the quantities down first, then answer.",
  "Work backwards from the question.",
];

/** How often the planner words a subtask as its advice says. Otherwise, and with no such advice, it picks any. */
const OBEDIENCE = 0.8;
const ADVICE = /\n- Word each subtask as "([^"]+)"/;

export interface WorldOptions {
  seed?: number;
  /** The chance of a right answer, on average over easy and hard tasks. */
  base?: number;
  /** What the hidden wording adds to that chance. With 0, nothing pays. */
  pay?: number;
}

export function worldTasks(count: number, from = 0): EvalTask[] {
  return Array.from({ length: count }, (_, at) => ({
    id: `crate-${from + at}`,
    question: `Crate ${from + at} holds ${1000 + from + at} boxes of 7 pears. How many pears is that?`,
    answer: String(7 * (1000 + from + at)),
    grader: "number",
  }));
}

export const isRewriting = ({ prompt }: { prompt: string }) => prompt.includes("<fixed_part>");
export const isPlanning = ({ system }: { system: string }) => system.startsWith("You are a conductor");

/** Only the workers know the hidden wording. The planner reads its prompt, and the rewriter its request. */
export function wordingWorld({ seed = 0, base = 0.4, pay = 0.4 }: WorldOptions = {}) {
  const hidden = new Random("hidden", seed).pick(WORDINGS.slice(1));
  const asked = new Map<string, number>();
  /** The same request draws anew each time, as a sampled model does. */
  const drawFor = (...request: string[]) => {
    const key = request.join();
    asked.set(key, (asked.get(key) ?? 0) + 1);
    return new Random(seed, key, asked.get(key) ?? 0);
  };

  const respond = (request: { system: string; prompt: string }): string => {
    const { system, prompt } = request;
    if (isRewriting(request)) return rewrite(prompt);
    const [, crate = "", boxes] = /Crate (\d+) holds (\d+)/.exec(prompt) ?? [];
    if (isPlanning(request)) {
      const random = drawFor(system, crate);
      const advised = random.next() < OBEDIENCE ? ADVICE.exec(system)?.[1] : undefined;
      return `model_id = [0]\nsubtasks = ["${advised ?? random.pick(WORDINGS)}"]\naccess_list = [[]]`;
    }
    const ease = 0.4 * (new Random("ease", seed, crate).next() - 0.5);
    const chance = base + ease + (prompt.endsWith(`Your subtask: ${hidden}`) ? pay : 0);
    return `Answer: ${drawFor(prompt).next() < chance ? 7 * Number(boxes) : 1}`;
  };
  const workers = ["ash", "birch", "cedar"].map(
    (name): Worker => ({
      name,
      price: { input: 1, output: 4 },
      run: (request) => ({ text: respond(request), usage: { inputTokens: 500, outputTokens: 50 } }),
    }),
  );
  return { hidden, respond, workers };
}

/** Advises the wording that did best in the runs that it is shown, whether or not that was luck. */
function rewrite(request: string): string {
  const runs = [...request.matchAll(/<run result="(won|lost)">.*?subtask "([^"]+)"/gs)];
  const shareWon = (wording: string) => {
    const own = runs.filter(([, , subtask]) => subtask === wording);
    return (own.filter(([, result]) => result === "won").length + 1) / (own.length + 2);
  };
  const best = WORDINGS.reduce((leader, wording) =>
    shareWon(wording) > shareWon(leader) ? wording : leader,
  );
  const [present = ""] = /<guidance>\n.*?\n<\/guidance>/s.exec(request) ?? [];
  const advice = `\n- Word each subtask as "${best}"\n\n# Examples`;
  return `I named a wording.\n${present.replace(ADVICE, "").replace("\n\n# Examples", advice)}`;
}

export function advisedWording(advice: string): string | undefined {
  return ADVICE.exec(advice)?.[1];
}
