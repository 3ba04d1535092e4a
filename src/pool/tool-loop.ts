import type { StepReply } from "../domain/reply.ts";
import type { BudgetLimit } from "../domain/spec.ts";
import type { OutputFormat, ToolCall, ToolResult, ToolTurn } from "../domain/task.ts";
import type { Workspace } from "../domain/workspace.ts";
import { leastOf, OutOfBudget } from "../recursion/ledger.ts";
import type { Scope } from "../recursion/scope.ts";
import { untilAborted } from "../system/abort.ts";
import type { ToolOutput, WorkerTool } from "../tools/tool.ts";
import { Repeats } from "./repeats.ts";
import type { RetriedCall } from "./retried-call.ts";
import { WorkerFailed } from "./worker.ts";

const MOST_TURNS = 200;
const MOST_CALLS_A_TURN = 16;
const EDITS = /^(?:edit_file|write_file|apply_patch)$/;
/** Kept for what a turn's tools return. Larger results are cut, if the budget needs that. */
const RESULT_TOKENS = 4000;
/** With less than this part of the run's time left, workers stop looking. */
const TIME_TO_ANSWER = 0.2;
const ANSWER_NOW = "\n\n[You can call no more tools. Give your whole reply now, from what you have seen.]";

/** Unwinds the run, which then waits in the journal for the caller's tool results. */
export class AwaitingTools extends Error {
  override readonly name = "AwaitingTools";
  readonly calls: ToolCall[];

  constructor(calls: ToolCall[]) {
    super("The run is waiting for tool results.");
    this.calls = calls;
  }
}

export interface ToolLoop {
  call: RetriedCall;
  scope: Scope;
  worker: string;
  output: OutputFormat;
  /** The run's own tools. Without them, the tools in `output` are the caller's. */
  tools?: readonly WorkerTool[];
  workspace?: Workspace;
  /** Asks as if there were no tools. Tools load late, so that is the request that the budget kept room for. */
  withoutTools: () => Promise<StepReply>;
}

/** Asks until the model answers instead of calling tools. Each turn is one call under the run's budget. */
export async function toolLoop(loop: ToolLoop): Promise<StepReply> {
  const { scope, tools, workspace } = loop;
  const turns: ToolTurn[] = [];
  const repeats = new Repeats();
  /** What a caller who is streamed the answer has been shown of earlier turns, and so is part of it. */
  let shown = "";
  const start = await workspace?.snapshot();
  for (;;) {
    const asking = tools ? ownTurn(loop, turns, repeats.isStuck) : callersTurn(loop, turns);
    const { toolCalls, providerState, wasStopped, ...reply } = await asking.catch((error: unknown) => {
      // A substitute would not know of the caller's tool calls, and would have their effects again.
      if (!(error instanceof WorkerFailed) || tools || turns.length === 0) throw error;
      throw new WorkerFailed(error.message, { committed: true, fault: error.fault });
    });
    if (!toolCalls) {
      // A change that was stopped halfway may break no test.
      const meantToEdit = workspace && turns.some(({ calls }) => calls.some(({ name }) => EDITS.test(name)));
      const isHalfDone = wasStopped && (meantToEdit || (await workspace?.snapshot()) !== start);
      return { ...reply, text: shown + reply.text, ...(isHalfDone && { incomplete: true }) };
    }
    if (tools && scope.role === "final" && scope.run.streamsAnswer && /\S/.test(reply.text)) {
      shown += `${reply.text}\n\n`;
      scope.run.emit({ type: "text", path: scope.path, delta: "\n\n", final: true });
    }
    const results = tools ? await runTools(loop, toolCalls, repeats) : callersResults(scope, toolCalls);
    turns.push({ text: reply.text, calls: toolCalls, results, providerState });
    repeats.add(toolCalls, results);
  }
}

/** `wasStopped`: it was told to answer. */
type Turn = Promise<Awaited<ReturnType<RetriedCall["answer"]>> & { wasStopped?: boolean }>;

function callersTurn({ call, output }: ToolLoop, toolTurns: readonly ToolTurn[]): Turn {
  return call.answer({ output, toolTurns: [...toolTurns] });
}

function callersResults(scope: Scope, calls: ToolCall[]): ToolResult[] {
  const results = scope.run.resumed?.take("run_resumed", "")?.toolResults;
  if (!results) throw new AwaitingTools(calls);
  return results;
}

/** A turn may call tools only if the answer that must follow it would still fit. Otherwise it is that answer. */
async function ownTurn(loop: ToolLoop, turns: readonly ToolTurn[], isRepeating: boolean): Turn {
  const { call, scope, worker, output } = loop;
  const { run } = scope;
  const isLate = run.secondsLeft() < run.spec.limits.seconds * TIME_TO_ANSWER;
  let limit: BudgetLimit | undefined = isLate ? "seconds" : undefined;
  if (!isRepeating && turns.length < MOST_TURNS && (!isLate || run.resumed?.has("call_ended", scope.path))) {
    const next = call.estimate(turns);
    const keep = leastOf({ ...next, inputTokens: next.inputTokens + RESULT_TOKENS });
    try {
      return await call.answer({ output, toolTurns: [...turns], keep });
    } catch (error) {
      if (!(error instanceof OutOfBudget)) throw error;
      limit = error.limit;
    }
  }
  const reply = await (turns.length === 0 ? loop.withoutTools() : lastTurn(loop, turns));
  const spent = limit ? `the ${limit} limit left no room for more` : `it had used ${MOST_TURNS} turns`;
  const why = isRepeating ? "it kept making the same calls" : spent;
  scope.warn(
    "unfinished",
    `${worker} was told to answer in step ${scope.path} without further tools, because ${why}.`,
  );
  return { ...reply, wasStopped: true };
}

async function lastTurn({ call, output }: ToolLoop, turns: readonly ToolTurn[]): Turn {
  const toolTurns = turns.map((turn) => (turn === turns.at(-1) ? withNote(turn) : turn));
  const { toolCalls, ...reply } = await call.answer({
    output: { ...output, toolChoice: "none" },
    toolTurns,
    keep: undefined,
  });
  if (!toolCalls) return reply;
  if (/\S/.test(reply.text)) return { ...reply, incomplete: true };
  throw new WorkerFailed("it went on calling tools after it was told to answer.");
}

function withNote(turn: ToolTurn): ToolTurn {
  const last = turn.results.at(-1);
  return {
    ...turn,
    results: turn.results.map((result) =>
      result === last ? { ...last, text: last.text + ANSWER_NOW } : result,
    ),
  };
}

/** One after another, so that the journal holds them in an order that a resumed run finds again. */
async function runTools(
  { scope, worker, tools = [], workspace }: ToolLoop,
  calls: readonly ToolCall[],
  repeats: Repeats,
): Promise<ToolResult[]> {
  const { run, path } = scope;
  const use = async ({ name, arguments: args }: ToolCall, position: number): Promise<ToolOutput> => {
    const tool = tools.find(({ definition }) => definition.name === name);
    const names = tools
      .filter(({ unlisted }) => !unlisted)
      .map(({ definition }) => definition.name)
      .join(", ");
    if (!tool) return { text: `There is no such tool. Call one of: ${names}.`, isError: true };
    if (position >= MOST_CALLS_A_TURN)
      return {
        text: `One turn runs at most ${MOST_CALLS_A_TURN} calls. Make this one again.`,
        isError: true,
      };
    return untilAborted(tool.run(args, { signal: run.signal }), run.signal);
  };
  const results: ToolResult[] = [];
  for (const [position, call] of calls.entries()) {
    const { text, isError, snapshot } = await scope.once("tool_ended", async () => {
      run.emit({ type: "tool_started", path, worker, call });
      return { type: "tool_ended", path, id: call.id, ...(await use(call, position)) };
    });
    // A call that was made before the run was resumed is not made again, so its files come from its snapshot.
    if (snapshot) {
      await workspace?.restore(snapshot);
      repeats.reached(snapshot);
    }
    results.push({ id: call.id, text, ...(isError && { isError }) });
  }
  return results;
}
