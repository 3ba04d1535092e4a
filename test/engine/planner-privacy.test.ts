import { expect, test } from "vitest";
import { planText } from "../support/plans.ts";
import { scratch } from "../support/scratch.ts";
import { conductorOf, never, scripted } from "../support/scripted.ts";

const answers = (request: { system: string }) =>
  request.system.includes("access_list") ? planText([0, "x"]) : "answer";

test.each([
  ["in the pool", true],
  ["outside it", false],
])("a planner %s that is not among the chosen workers is sent nothing", async (_, isInPool) => {
  const [boss, mine] = [scripted("boss", answers), scripted("mine", answers)];
  const conductor = await conductorOf(
    isInPool ? { workers: [boss, mine], planner: "boss" } : { workers: [mine], planner: boss },
    { home: scratch() },
  );
  const { id, answer, warnings } = await conductor.solve("private", { workers: ["mine"] });
  await conductor.solve("And then?", { continue: id });
  const { recipients } = await conductor.plan("private", { workers: ["mine"] });
  expect([answer, boss.requests, recipients.map(({ worker }) => worker)]).toEqual([
    "answer",
    [],
    ["mine", "mine"],
  ]);
  expect(warnings).toEqual([expect.stringMatching(/boss, is not among .* sent nothing/)]);
  await conductor.solve("public");
  expect(boss.requests[0].task).toBe("public");
});

test("a follow-up runs on today's pool when a worker has been renamed, unless the user had chosen that one", async () => {
  const home = scratch();
  const poolOf = (...names: string[]) =>
    conductorOf({ workers: names.map((name) => scripted(name, answers)) }, { home });
  const before = await poolOf("a", "b");
  const [open, chosen] = [await before.solve("t"), await before.solve("t", { workers: ["b"] })];
  const after = await poolOf("a", "c");
  expect(await after.solve("And then?", { continue: open.id })).toMatchObject({
    status: "done",
    warnings: [expect.stringMatching(/no longer has b.*today's pool/)],
  });
  await expect(after.solve("And then?", { continue: chosen.id })).rejects.toThrow(
    /no longer has b.*--workers/,
  );
});

test("a planner that the config gains is sent nothing of a resumed run whose workers were chosen", async () => {
  const [home, boss] = [scratch(), scripted("boss", answers)];
  const stop = new AbortController();
  const first = await conductorOf(
    { workers: [boss, scripted("mine", () => (stop.abort(), never()))] },
    { home },
  );
  const { id } = await first.solve("private", { workers: ["mine"], signal: stop.signal });
  const second = await conductorOf({ workers: [boss, scripted("mine", answers)], planner: "boss" }, { home });
  expect([(await second.resume(id)).answer, boss.requests]).toEqual(["answer", []]);
});
