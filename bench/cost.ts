// What a team costs on each vendor's default pool, by the bill of a loopback server that follows the vendor's
// published caching rules and list prices, at four bytes a token. The replies are scripted, so this says nothing of
// quality. Each case runs the built command, or the main.js that the first argument names.
import { execFile, spawn } from "node:child_process";
import { mkdtempSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import OpenAI from "openai";
import pLimit from "p-limit";
import { isPlanning, isReview, planText } from "../test/support/plans.ts";
import { type MockReply, type ProviderServer, startProviderServer } from "../test/support/provider-server.ts";
import { billOf } from "../test/support/provider-server/billing.ts";
import { report, temporaryFolder } from "./support/measure.ts";

const CLI = resolve(process.argv[2] ?? join(import.meta.dirname, "../dist/cli/main.js"));
const TURNS = 40;
/** A step's reply, with its reasoning. */
const STEP_TOKENS = 2000;
const VARIABLES = {
  anthropic: ["ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"],
  openai: ["OPENAI_API_KEY", "OPENAI_BASE_URL"],
  google: ["GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"],
};
const root = temporaryFolder();

interface Setup {
  server: ProviderServer;
  folder: string;
  env: Record<string, string>;
}

interface Outcome {
  reportedUsd: number;
  /** Each figure with its target and a remark. */
  figures: [name: string, value: number, atMost: number, detail: string][];
}

const dollars = (usd: number) => `$${usd.toFixed(3)}`;

function code(kilobytes: number, name: string) {
  const lines = Array.from({ length: kilobytes * 20 }, (_, n) =>
    `export const ${name}${n} = "";`.padEnd(49, "/"),
  );
  return `${lines.join("\n")}\n`;
}

async function solve({ folder, env }: Setup, task: string, kilobytes = 0, plan?: string): Promise<any> {
  const args = [CLI, "solve", task, "--json"];
  for (let n = 0; n < kilobytes / 100; n++) {
    writeFileSync(join(folder, `part${n}.ts`), code(100, `p${n}_`));
    args.push("--file", `part${n}.ts`);
  }
  if (plan) {
    writeFileSync(join(folder, "plan.txt"), plan);
    args.push("--plan", "plan.txt", "--rounds", "1", "--max-usd", "5");
  }
  return new Promise((done, fail) => {
    // A partial result has a failing exit code.
    execFile(process.execPath, args, { cwd: folder, env }, (error, stdout) =>
      stdout ? done(JSON.parse(stdout)) : fail(error),
    );
  });
}

async function chain(setup: Setup): Promise<Outcome> {
  const plan = planText([0, "List the faults."], [0, "Confirm them.", [0]], [0, "Write the report.", [1]]);
  const { usage } = await solve(setup, "Review this code.", 200, plan);
  const inputs = setup.server.requests.flatMap(({ model, billed }) =>
    billed ? { model, billed: { ...billed, outputTokens: 0 } } : [],
  );
  const [{ model, billed }] = inputs;
  const oneReading = billOf([{ model, billed: { inputTokens: billed.inputTokens, outputTokens: 0 } }]);
  const readings = inputs.length === 3 ? billOf(inputs) / oneReading : Number.NaN;
  const detail = `${dollars(billOf(inputs))} of input in ${inputs.length} steps`;
  return {
    reportedUsd: usage.usd,
    figures: [["readings of 200 KB paid by three chained steps", readings, 1.6, detail]],
  };
}

async function agent({ server, folder, env }: Setup): Promise<Outcome> {
  const child = spawn(process.execPath, [CLI, "serve", "--port", "0", "--no-token"], { cwd: folder, env });
  const url = await new Promise<string>((found, fail) => {
    let said = "";
    child.once("exit", () => fail(new Error(said)));
    child.stderr.on("data", (data) => {
      const [address] = /http:\/\/[\d.]+:\d+/.exec((said += data)) ?? [];
      if (address) found(address);
    });
  });
  const client = new OpenAI({ baseURL: `${url}/v1`, apiKey: "none", maxRetries: 0 });
  const tools = [{ type: "function" as const, function: { name: "read", parameters: { type: "object" } } }];
  const messages: any[] = [{ role: "user", content: "Read the project, and say what it does." }];
  let [turns, finished, reportedUsd] = [0, false, 0];
  while (!finished) {
    const reply: any = await client.chat.completions
      .create({ model: "conductor", messages, tools })
      .catch(() => {});
    if (!reply) break;
    reportedUsd = reply.conductor.usage.usd;
    const { message } = reply.choices[0];
    finished = !message.tool_calls?.length;
    if (!finished)
      messages.push(message, {
        role: "tool",
        tool_call_id: message.tool_calls[0].id,
        content: code(8, `t${++turns}_`),
      });
  }
  child.kill();
  const uncached = billOf(
    server.requests.map(({ model, billed }) => ({
      model,
      billed: billed && { ...billed, cachedInputTokens: 0, cacheWriteTokens: 0 },
    })),
  );
  const detail = `${dollars(server.bill())} against ${dollars(uncached)}`;
  return {
    reportedUsd,
    figures: [
      [
        `turns that an agent of ${TURNS} did not finish`,
        TURNS - turns + (finished ? 0 : 1),
        0,
        "8 KB a turn",
      ],
      ["its cost, as a part of the uncached cost", server.bill() / uncached, 0.25, detail],
    ],
  };
}

async function wide(setup: Setup): Promise<Outcome> {
  const plan = planText(
    [0, "Check security."],
    [0, "Check speed."],
    [0, "Check style."],
    [0, "Merge the reviews.", [0, 1, 2]],
  );
  const { usage, rounds, status } = await solve(setup, "Review this code.", 600, plan);
  const done = rounds[0].steps.filter((step: any) => step.status === "done").length;
  return {
    reportedUsd: usage.usd,
    figures: [
      ["steps not run, of three and a merge over 600 KB", 4 - done, 0, `the run is ${status}`],
      ["their bill in dollars", setup.server.bill(), 5, `${setup.server.counts.length} counts`],
    ],
  };
}

async function easy(setup: Setup): Promise<Outcome> {
  const { usage } = await solve(setup, "What does HTTP 418 mean?");
  const calls = setup.server.requests.length;
  return {
    reportedUsd: usage.usd,
    figures: [["calls for an easy question", calls, 2, dollars(setup.server.bill())]],
  };
}

async function measure(
  vendor: keyof typeof VARIABLES,
  run: (setup: Setup) => Promise<Outcome>,
  overloads: number,
) {
  let toolCalls = 0;
  const server = await startProviderServer(
    (request): MockReply => {
      const number = server.requests.indexOf(request);
      // Only Anthropic reports usage before it fails.
      const late = vendor === "anthropic" && number === 2;
      if (number < overloads) return { fault: late ? "overloaded_after_start" : "overloaded_at_start" };
      if (isPlanning(request)) return { text: isReview(request) ? planText() : planText([0, "Answer."]) };
      if (!request.body.tools)
        return { text: "A finding. ".repeat(200), usage: { outputTokens: STEP_TOKENS }, delayMs: 50 };
      if (toolCalls === TURNS) return { text: "It is a conductor." };
      return {
        toolCalls: [{ id: `call_${++toolCalls}`, name: "read", arguments: "{}" }],
        usage: { outputTokens: 100 },
      };
    },
    { billing: true },
  );
  const folder = mkdtempSync(join(root, "case-"));
  const [key, url] = VARIABLES[vendor];
  const env = { CONDUCTOR_HOME: join(folder, "home"), [key]: "key-for-the-mock", [url]: server.url };
  const outcome = await run({ server, folder, env });
  await server.close();
  return { ...outcome, name: run.name, overloads, bill: server.bill() };
}

const inTurn = pLimit(4);
for (const vendor of Object.keys(VARIABLES) as (keyof typeof VARIABLES)[]) {
  const outcomes = await Promise.all(
    [3, 0].flatMap((overloads) =>
      [chain, agent, wide, easy].map((run) => inTurn(() => measure(vendor, run, overloads))),
    ),
  );
  for (const [name, ...figure] of outcomes.flatMap(({ figures, overloads }) => (overloads ? [] : figures)))
    report(`${vendor}, ${name}`, ...figure);
  const error = ({ reportedUsd, bill }: (typeof outcomes)[number]) => Math.abs(reportedUsd / bill - 1);
  const worst = outcomes.reduce((one, other) => (error(other) > error(one) ? other : one));
  const detail = `${dollars(worst.reportedUsd)} against ${dollars(worst.bill)} for "${worst.name}" with ${worst.overloads} overloads, the worst of ${outcomes.length} runs`;
  report(`${vendor}, error of the reported cost against the bill`, error(worst), 1e-6, detail);
}
