// The time of a turn that runs `true`, against mini-swe-agent's in its bubblewrap environment. Both ask one loopback model.
import { execFile, execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { median, report, temporaryFolder } from "./support/measure.ts";
import { filesIn, projectOf, scriptedModel, solveIn } from "./support/project-runs.ts";

const TURNS = 40;
const venv = join(import.meta.dirname, ".venv");
if (!existsSync(venv)) {
  execFileSync("python3", ["-m", "venv", venv]);
  execFileSync(join(venv, "bin", "pip"), ["install", "--quiet", "mini-swe-agent==2.4.6"]);
}

const PROGRAM = `
import sys
from minisweagent.agents.default import DefaultAgent
from minisweagent.environments.extra.bubblewrap import BubblewrapEnvironment
from minisweagent.models.litellm_model import LitellmModel
model = LitellmModel(model_name="openai/m", cost_tracking="ignore_errors", model_kwargs={"api_base": sys.argv[1], "api_key": "none"})
DefaultAgent(model, BubblewrapEnvironment(cwd=sys.argv[2]), system_template="Work.", instance_template="{{task}}").run("Change it.")
`;

// From one request to the next, as the model sees them, so that neither side's start-up counts.
let arrivals: number[] = [];
const server = await scriptedModel((_, turn, { body }) => {
  arrivals.push(performance.now());
  if (body.tools[0].function.name !== "bash")
    return turn < TURNS ? ["shell", { command: `true ${turn}` }] : undefined;
  return ["bash", { command: turn < TURNS ? `true ${turn}` : "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT" }];
});
const project = projectOf(filesIn("src", 200));
const env = { PATH: process.env.PATH, HOME: temporaryFolder(), LITELLM_LOCAL_MODEL_COST_MAP: "True" };
const sides = [
  () => solveIn(project, server.url, ["work"]),
  () => promisify(execFile)(join(venv, "bin", "python"), ["-c", PROGRAM, server.url, project], { env }),
];
const gaps: number[][] = [[], []];
for (let round = 0; round < 3; round++) {
  for (const [side, run] of sides.entries()) {
    arrivals = [];
    await run();
    if (arrivals.length !== TURNS + 1) throw new Error(`A side made ${arrivals.length} requests.`);
    gaps[side].push(...arrivals.slice(2).map((at, index) => at - arrivals[index + 1]));
  }
}
const [ours, theirs] = gaps.map(median);
report(
  "a turn that runs true, sandbox and snapshot included, over mini-swe-agent's",
  ours / theirs,
  1,
  `${ours.toFixed(1)} ms and ${theirs.toFixed(1)} ms`,
);
await server.close();
