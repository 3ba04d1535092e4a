import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cliHome } from "../../support/cli.ts";
import type { MockRequest, Respond } from "../../support/provider-server.ts";

const rows = Array.from(
  { length: 20 },
  (_, n) => `What is the number ${n}?,${n},${n < 5 ? "small" : "large"}`,
);
const isPlanning = ({ system }: MockRequest) => system.includes("model_id");

/** The worker that is listed first, and costs more, is right on one task alone. */
const answer = (request: MockRequest) =>
  isPlanning(request)
    ? "No plan."
    : `The answer is ${request.model === "cheap-model" ? /number (\d+)/.exec(request.prompt)?.[1] : 0}.`;

async function profiled(respond: Respond = answer) {
  const setup = await cliHome(respond);
  const tasks = join(setup.home, "tasks.csv");
  writeFileSync(tasks, ["question,answer,domain", ...rows].join("\n"));
  return { ...setup, profile: (...flags: string[]) => setup.call(["profile", tasks, ...flags]) };
}

test("measures each worker by domain, with its uncertainty and its cost", async () => {
  const { profile } = await profiled();
  const { workers } = JSON.parse((await profile("--json")).stdout);
  expect(workers).toMatchObject([
    { name: "cheap", tasks: 20, accuracy: 1, interval: [expect.closeTo(0.84, 2), 1] },
    {
      name: "strong",
      accuracy: 0.05,
      domains: [
        { domain: "large", tasks: 15, accuracy: 0 },
        { domain: "small", tasks: 5, accuracy: 0.2 },
      ],
    },
  ]);
  expect(workers[1].usd).toBeGreaterThan(10 * workers[0].usd);
  expect((await profile()).stdout).toMatch(/^cheap +20 +100% \(84-100\)/m);
});

test("the planner then sees the measurements, and the fallback is the measured best", async () => {
  const { profile, call, server } = await profiled();
  await profile();
  const { stdout } = await call(["solve", "What is the number 7?", "--rounds", "1"]);
  expect(stdout).toBe("The answer is 7.\n");
  const planning = server.requests.find(isPlanning);
  expect(`${planning?.system}${planning?.prompt}`).toContain("Measured 100% (84-100) right on 20 tasks");
});

test("only --fresh asks again", async () => {
  const { profile, server } = await profiled();
  await profile("--limit", "5");
  await profile();
  expect(server.requests).toHaveLength(40);
  await profile("--fresh");
  expect(server.requests).toHaveLength(80);
});

test("a worker that is down gets no profile, rather than a bad one", async () => {
  const refusal = { raw: { status: 401, body: { error: { message: "No." } } } };
  const { profile } = await profiled((request) =>
    request.model === "strong-model" ? refusal : answer(request),
  );
  const { code, stdout, stderr } = await profile("--json");
  expect([code, JSON.parse(stdout).workers]).toMatchObject([3, [{ name: "cheap" }]]);
  expect(stderr).toMatch(/strong has no graded reply to 20 tasks/);
});

test("buys nothing that it could not store", async () => {
  const { profile, home, server } = await profiled();
  writeFileSync(join(home, "profiles.json"), "{");
  expect((await profile()).stderr).toMatch(/profiles\.json cannot be used: it is damaged/);
  expect(server.requests).toEqual([]);
});
