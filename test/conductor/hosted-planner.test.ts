import { expect, test } from "vitest";
import { promptFile } from "../../src/system/prompt-file.ts";
import { openWorkerEngine } from "../providers/hosted/engine.ts";

const PLAN = 'model_id = [0]\nsubtasks = ["Answer."]\naccess_list = [[]]';
const ASKS_FOR_REASONING = /\bReason\b|Say why|say what is wrong/;
const ownServer = { provider: "openai-compatible", apiKeyEnv: undefined };

test.each([
  [{ provider: "anthropic", model: "claude-opus-5-6" }, "full", false],
  [{ provider: "anthropic", model: "claude-opus-5-6" }, "short", false],
  [{ provider: "openai", model: "gpt-6.2-sol" }, "full", false],
  [{ provider: "google", model: "gemini-4-carbon" }, "full", false],
  [{ ...ownServer, model: "anthropic/claude-opus-5-6" }, "full", false],
  [{ ...ownServer, model: "qwen3" }, "full", true],
  [{ provider: "openai-compatible", model: "trained" }, "short", true],
])("%j with the %s prompt is asked for its reasoning: %s", async (settings, plannerPrompt, isAsked) => {
  const replies = ["No plan.", PLAN, "42", "model_id = []\nsubtasks = []\naccess_list = []"];
  const { solve, requests } = await openWorkerEngine(settings, () => replies.shift() ?? "", {
    plannerPrompt,
  });
  expect((await solve({ text: "t" }, { rounds: 2 })).answer).toBe("42");
  const planning = requests.filter(({ system }) => system.startsWith("You are a conductor"));
  // The plan, its repair and the review.
  expect(planning.map(({ system, prompt }) => ASKS_FOR_REASONING.test(system + prompt))).toEqual(
    Array(3).fill(isAsked),
  );
  if (isAsked)
    expect(planning[0]?.system).toBe(promptFile(plannerPrompt === "short" ? "planner-short" : "planner"));
});

test("a run says why its planner and its worker were refused", async () => {
  const stop_details = { category: "cyber", explanation: "It could enable malware." };
  const { solve } = await openWorkerEngine({ provider: "anthropic", model: "claude-opus-5-6" }, () => ({
    raw: {
      status: 200,
      body: {
        content: [],
        stop_reason: "refusal",
        stop_details,
        usage: { input_tokens: 9, output_tokens: 0 },
      },
    },
  }));
  const { warnings, error } = await solve({ text: "t" });
  expect(warnings.join()).toMatch(
    /No planner answered.*refused the request \(cyber: It could enable malware/,
  );
  expect(error).toContain("cyber: It could enable malware.");
});
