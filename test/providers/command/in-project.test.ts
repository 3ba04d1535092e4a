import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { RunEvent } from "../../../src/index.ts";
import { Resumption } from "../../../src/recursion/resumption.ts";
import { agent } from "../../support/agent.ts";
import { lists } from "../../support/plans.ts";
import { scratch } from "../../support/scratch.ts";
import { conductorOf, scripted } from "../../support/scripted.ts";
import { githubToken } from "../../support/tokens.ts";
import { changedBy, toolResults } from "../../support/workspaces.ts";

const plan = lists([0, "work"]);

const conductorWith = (...workers: ReturnType<typeof agent>["worker"][]) =>
  conductorOf({ workers, limits: { rounds: 1 } }, { home: scratch() });

test("an agent's calls are made one at a time, show in the run, and hide only the user's tokens", async () => {
  const [users, models] = [githubToken("user"), githubToken("model")];
  const { worker } = agent(`await list();
    await Promise.all([1, 2].map(() => call("shell", { command: "echo in >> log.txt; sleep 0.1; echo out >> log.txt" })));
    await call("write_file", { path: "fixture.txt", content: "${models}\\n" });
    return await call("shell", { command: "cat a.txt fixture.txt log.txt" });`);
  const events: RunEvent[] = [];
  const project = scratch({ "a.txt": `${users}\n` });
  const conductor = await conductorWith(worker);
  const result = await conductor.solve("t", { project, plan, onEvent: (event) => events.push(event) });

  expect(result.answer).toMatch(RegExp(`^\\[.*\\]\n${models}\nin\nout\nin\nout$`));
  expect(toolResults(result)).toEqual(["[No output.]", "[No output.]", expect.any(String), result.answer]);
  expect(changedBy(result.patch)).toEqual(["fixture.txt", "log.txt"]);
  expect(JSON.stringify(events)).not.toContain(users);
  expect(new Resumption(events).has("tool_ended", "1.1")).toBe(false);
});

test("a question leaves no patch, and the tools answer nobody who lacks the token", async () => {
  const { worker } = agent(`await list();
    const refused = await post("tools/call", { name: "write_file", arguments: { path: "b", content: "b" } }, {});
    return refused.status + " " + await call("read_file", { path: "a.txt" });`);
  const result = await (await conductorWith(worker)).solve("t", { project: scratch({ "a.txt": "a" }), plan });
  expect([result.status, result.answer, result.patch]).toEqual(["done", "403 1\ta", undefined]);
});

test("a retry inherits nothing from a request that failed in the middle of a command", async () => {
  const { worker } = agent(`await list();
    await call("write_file", { path: start + ".txt", content: "x" });
    if (start > 1) return "Done.";
    void call("shell", { command: "touch early.txt; sleep 600" });
    setTimeout(() => process.exit(1), 300);
    await new Promise(() => {});`);
  const result = await (await conductorWith(worker)).solve("t", { project: scratch({ "a.txt": "a" }), plan });
  expect(changedBy(result.patch)).toEqual(["2.txt"]);
});

test("the reply that a resumed run recalls names the agent's files", async () => {
  const { worker } = agent(`await list(); return await call("write_file", { path: "b.txt", content: "b" });`);
  const snapshots: unknown[] = [];
  await (await conductorWith(worker)).solve("t", {
    project: scratch({ "a.txt": "a" }),
    plan,
    onEvent: (event) => event.type === "call_ended" && snapshots.push(event.reply?.snapshot),
  });
  expect(snapshots).toEqual([expect.stringMatching(/^[\da-f]{40}/)]);
});

test("an agent that never loaded the tools has not answered", async () => {
  const { worker, starts } = agent(`return "It looks fine.";`);
  const result = await (await conductorWith(worker)).solve("t", { project: scratch({ "a.txt": "a" }), plan });
  expect([result.answer, starts()]).toEqual([null, 1]);
  expect(result.rounds[0].steps[0].error).toContain("did not load the tools");
});

test("replaceFlags is refused in a project before anything starts, for a worker and for a planner", async () => {
  const { worker, starts } = agent(`return "Hello.";`, { replaceFlags: [] });
  const project = scratch({ "a.txt": "a" });
  const conductor = await conductorWith(worker);
  const planned = await conductorOf({ workers: [scripted("other")], planner: worker });
  for (const each of [conductor, planned])
    await expect(each.solve("t", { project })).rejects.toThrow(/"cli".*"unconfined": true/);
  expect(starts()).toBe(0);
  expect((await conductor.solve("t", { plan })).answer).toBe("Hello.");
});

test("with unconfined, the CLI's own edits in its copy are the patch", async () => {
  const script = `fs.writeFileSync("a.txt", "b"); return fs.readdirSync(".").filter((name) => name !== ".git").join();`;
  const { worker } = agent(script, { replaceFlags: [], unconfined: true });
  const project = scratch({ "a.txt": "a", ".env": "A=1" });
  const result = await (await conductorWith(worker)).solve("t", { project, plan });
  expect([result.answer, changedBy(result.patch)]).toEqual(["a.txt", ["a.txt"]]);
  expect(readFileSync(join(project, "a.txt"), "utf8")).toBe("a");
});
