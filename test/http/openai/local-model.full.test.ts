import { tmpdir } from "node:os";
import { join } from "node:path";
import OpenAI from "openai";
import { expect, it } from "vitest";
import { startCli } from "../../support/cli.ts";
import { scratch } from "../../support/scratch.ts";
import { collect, user } from "../harness.ts";

/** The local provider's own tests keep the model here, so it is downloaded once. */
const home = join(tmpdir(), "recursive-conductor-test-models");
const model = "HuggingFaceTB/SmolLM2-135M-Instruct";

it("streams a real model's answer token by token, from the command", async () => {
  const workers = [{ name: "own", provider: "local", model, temperature: 0, maxOutputTokens: 64 }];
  const config = join(scratch({ "config.json": JSON.stringify({ workers }) }), "config.json");
  const { output } = startCli(["serve", "--port", "0", "--config", config], {
    env: { CONDUCTOR_HOME: home },
  });
  await expect.poll(() => output.stderr, { timeout: 30_000 }).toContain("/mcp");
  const client = new OpenAI({
    baseURL: `${/http:\/\/[\d.:]+/.exec(output.stderr)![0]}/v1`,
    apiKey: /Token: (\w+)/.exec(output.stderr)![1],
  });

  const chunks = await collect(
    await client.chat.completions.create({
      model: "conductor-mini",
      messages: user("What is the capital of France?"),
      stream: true,
      stream_options: { include_usage: true },
    }),
  );
  const pieces = chunks.map(({ choices }) => choices[0]?.delta.content).filter(Boolean);
  expect(pieces.join("")).toContain("Paris");
  expect(pieces.length).toBeGreaterThan(3);
  expect(chunks.at(-1)!.usage!.completion_tokens).toBeGreaterThanOrEqual(pieces.length);
});
