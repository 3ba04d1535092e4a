import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { cliHome } from "../support/cli.ts";
import { isPlanning, planText } from "../support/plans.ts";
import type { Respond } from "../support/provider-server.ts";

const respond: Respond = (request) => {
  const sent = JSON.stringify(request.body);
  if (isPlanning(request)) return planText([0, "Answer."]);
  if (sent.includes("Is this hard?")) return "No.";
  if (sent.includes("earthsWide")) return '{ "planet": "Jupiter", "earthsWide": 11 }';
  if (["in one sentence", "sold 40 units", "March,55"].every((part) => sent.includes(part)))
    return "55 units.";
  if (!request.body.tools) return "51";
  const call = { id: "c", name: "stock", arguments: '{ "item": "bolts" }' };
  return sent.includes('count\\":120') ? "Yes." : { toolCalls: [call] };
};

test.each([
  ["tools", "Yes."],
  ["typed-answer", "Jupiter"],
  ["conversation", "4711 55 units."],
  ["asking-planner", "51, in 2 calls"],
  ["tracing", "chat strong-model\nchat strong-model\ninvoke_agent strong\ninvoke_agent conductor"],
])("%s.mjs", async (name, printed) => {
  const { env, home } = await cliHome(respond);
  const args = [join(import.meta.dirname, `../../examples/library/${name}.mjs`), join(home, "config.json")];
  const { stdout } = await promisify(execFile)(process.execPath, args, { env: { ...process.env, ...env } });
  expect(stdout).toBe(`${printed}\n`);
});
