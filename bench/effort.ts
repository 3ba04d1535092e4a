// Whether more effort ever costs an answer, on recorded token counts and prices:
//   FRONTIER=DIR npx tsx bench/effort.ts
// DIR holds test.jsonl.gz, in the form of a recording, and models.json with the prices. A loopback server gives each step its
// model's recorded reply at its recorded length, merges included, and cuts it at the cap. The planner nests as much as it may.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { createConductor } from "../dist/index.js";
import { isPlanning, isReview, planText } from "../test/support/plans.ts";
import { type MockReply, type MockRequest, startProviderServer } from "../test/support/provider-server.ts";
import { report, temporaryFolder } from "./support/measure.ts";

interface Row {
  question: string;
  replies: Record<string, { text: string; inputTokens: number; outputTokens: number }>;
}

const {
  FRONTIER: folder,
  SPLIT = "test",
  POOL = "gemini-3.1-pro-preview,claude-opus-4.6-thinking,gpt-5.2-high",
} = process.env;
if (!folder) {
  console.log("Set FRONTIER to a folder of recorded replies.");
  process.exit(0);
}
const rows: Row[] = gunzipSync(readFileSync(join(folder, `${SPLIT}.jsonl.gz`)))
  .toString()
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));
const prices = JSON.parse(readFileSync(join(folder, "models.json"), "utf8"));
const models = POOL.split(",");
const priceOf = (model: string) => ({
  input: prices[model].inputPerMTok,
  output: prices[model].outputPerMTok,
});

function plan(request: MockRequest): string {
  if (isReview(request)) return planText();
  const nests = !request.prompt.includes("Depth left: 0.");
  const solvers = [0, 1, 2].map((at): [number, string] => [
    nests ? models.length : at % models.length,
    "Solve it.",
  ]);
  return planText(...solvers, [0, "Compare, and answer.", ["all"]]);
}

let [row, wasted] = [rows[0] as Row, 0];
const server = await startProviderServer((request): MockReply => {
  if (isPlanning(request)) return { text: plan(request), usage: { outputTokens: 600 } };
  const { text, outputTokens } = row.replies[request.model];
  const cap = request.maxOutputTokens ?? Infinity;
  const price = priceOf(request.model);
  if (outputTokens > cap) wasted += (cap * price.output + (request.prompt.length / 4) * price.input) / 1e6;
  return {
    text,
    usage: { outputTokens, reasoningTokens: Math.max(0, outputTokens - Math.ceil(text.length / 4)) },
  };
});
const workers = models.map((model) => ({
  name: model,
  provider: "openai-compatible" as const,
  model,
  baseURL: server.url,
  price: priceOf(model),
}));

for (const usd of [1, 2, 5]) {
  let before = 0;
  for (const effort of ["low", "medium", "high", "max"] as const) {
    let [whole, spent, most] = [0, 0, 0];
    wasted = 0;
    for (row of rows) {
      // A new conductor knows nothing of what its workers needed before.
      const conductor = await createConductor({ workers }, { journal: false, home: temporaryFolder() });
      const { answer, usage } = await conductor.solve(row.question, { effort, usd });
      await conductor.close();
      whole += Number(
        Object.values(row.replies).some(({ text }) => text !== "" && text.trim() === answer?.trim()),
      );
      spent += usage.usd;
      most = Math.max(most, usage.usd);
      server.requests.length = 0;
    }
    const detail = `${whole} of ${rows.length} whole, $${(spent / rows.length).toFixed(2)} a task and $${most.toFixed(2)} at most, ${((100 * wasted) / spent).toFixed(1)}% cut off`;
    report(
      `$${usd}, ${effort}: whole answers lost against the effort below`,
      Math.max(0, before - whole),
      0,
      detail,
    );
    if (usd === 5)
      report(
        `$5, ${effort}: share of dollars on replies that were cut off`,
        wasted / spent,
        0.1,
        "by their caps",
      );
    before = whole;
  }
}
await server.close();
