import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { RunSpec } from "../../src/domain/spec.ts";
import { RunRecord } from "../../src/events/run-record.ts";
import { fewWarnings } from "../../src/mcp/run-report.ts";
import { Runs } from "../../src/runs/runs.ts";
import { cliHome } from "../support/cli.ts";
import { isPlanning, lists } from "../support/plans.ts";
import { scratch } from "../support/scratch.ts";
import { connect, TWO_STEPS } from "./harness.ts";

const FIX = "```diff\n--- a/n.txt\n+++ b/n.txt\n@@ -1 +1 @@\n-41\n+42\n```";
const IS_42 = [
  process.execPath,
  "-e",
  "process.exit(Number(fs.readFileSync('n.txt', 'utf8')) === 42 ? 0 : 1)",
];

function repository(file = "n.txt") {
  const project = scratch({ [file]: "41\n" });
  const git = (...args: string[]) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], { cwd: project });
  git("init", "--quiet");
  git("add", ".");
  git("commit", "--quiet", "--message", "Begin");
  return { project, git };
}

test("solve on a project gives the path of a patch that git applies, which goes with its run", async () => {
  const { project, git } = repository();
  const { env, home } = await cliHome(() => FIX, { checks: { tests: { command: IS_42, inProject: true } } });
  const { call } = await connect({ env, roots: [project], cwd: scratch() });
  const { data, text } = await call("solve", { task: "Make it 42.", project: ".", check: "tests" });
  expect(data).toMatchObject({
    status: "done",
    checkPassed: true,
    patch: join(home, "patches", `${data.id}.patch`),
  });
  expect(text).toMatch(/^Verdict: fixed 1 of 1\./);
  expect(data.evidence).toMatchObject({ verdict: "fixed", broken: [], stillFailing: [], flaky: [] });
  expect(text).toContain(`The patch is in: ${data.patch}`);
  expect(text).toContain(data.sandbox);
  expect(data.sandbox).toMatch(/^Commands were confined by /);
  expect(data.steps).toMatchObject([{ path: "1.1", status: "done" }]);
  expect(readFileSync(join(project, "n.txt"), "utf8")).toBe("41\n");
  git("apply", data.patch);
  expect(readFileSync(join(project, "n.txt"), "utf8").trim()).toBe("42");

  const runs = new Runs({ home });
  runs.store.delete([data.id]);
  await runs.close();
  expect(existsSync(data.patch)).toBe(false);
});

test("for a project inside a larger repository, plain git apply works", async () => {
  const { project: top, git } = repository("packages/a b/n.txt");
  const { env } = await cliHome(() => FIX, { checks: { tests: { command: IS_42, inProject: true } } });
  const { call } = await connect({ env, roots: [top], cwd: scratch() });
  const { data } = await call("solve", {
    task: "Make it 42.",
    project: "packages/a b",
    check: "tests",
  });
  git("apply", data.patch);
  expect(readFileSync(join(top, "packages/a b/n.txt"), "utf8").trim()).toBe("42");
});

test("a patch that failed the check is not offered for applying", async () => {
  const project = scratch({ "n.txt": "41\n" });
  const checks = { tests: { command: IS_42, inProject: true } };
  const { env } = await cliHome(() => FIX.replace("+42", "+43"), { checks });
  const { call } = await connect({ env, cwd: project });
  const request = { task: "Make it 42.", plan: lists([0, "Fix it."]), rounds: 1 };
  const { data, text } = await call("solve", { ...request, project, check: "tests" });
  expect(text).toMatch(/^Verdict: untested\..*The check still fails/);
  expect(text).toContain(`The patch is in: ${data.patch}`);
  expect(text).not.toMatch(/(conductor|git) apply/);
});

test("a patch with no check is called untested, and one with a hidden key is not offered to git", async () => {
  const project = scratch({ "n.txt": "41\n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\n" });
  const { env } = await cliHome(() => FIX, { sandbox: "none" });
  const { call } = await connect({ env, cwd: project });
  const { data, text } = await call("solve", {
    task: "Make it 42.",
    plan: lists([0, "Fix it."]),
    rounds: 1,
    project,
  });
  expect(text).toMatch(/^Verdict: untested[^]*\nCommands were not confined/);
  expect(data.next).toMatch(/only conductor apply can apply it.*untested/);
  expect(text).not.toContain("git apply");
});

test("a caller's command runs confined, and is refused where it would not be", async () => {
  const [project, outside] = [scratch({ "n.txt": "41\n" }), join(scratch(), "written")];
  const request = { task: "Make it 42.", project, check: `touch '${outside}'; grep -q 42 n.txt` };
  const confined = await connect({ env: (await cliHome(() => FIX)).env, cwd: project });
  expect((await confined.call("solve", request)).data.evidence.verdict).toBe("fixed");
  expect((await confined.call("solve", { ...request, project: undefined })).text).toContain(
    "also name a project",
  );

  const { env, server } = await cliHome(() => FIX, { sandbox: "none" });
  const refused = await (await connect({ env, cwd: project })).call("solve", request);
  expect(refused).toMatchObject({
    isError: true,
    text: expect.stringContaining("only if it will run in the sandbox"),
  });
  expect([existsSync(outside), server.requests]).toEqual([false, []]);
});

test("a warning about the patch comes before routine ones", () => {
  const record = new RunRecord({ type: "run_started", id: "a", startedAt: "", spec: {} as RunSpec, at: 0 });
  for (const [index, code] of [...Array(6).fill("notice"), "patch"].entries())
    record.apply({ type: "warning", path: "", code, message: `${code} ${index}`, at: 0 });
  expect(fewWarnings(record.warningsByWeight)).toMatchObject({
    0: "patch 6",
    1: "notice 0",
    6: "And 1 more.",
  });
});

test("diff attaches the changes of the client's folder, and takes only a revision", async () => {
  const { project } = repository();
  writeFileSync(join(project, "n.txt"), "43\n");
  const { env, server } = await cliHome(() => "42");
  const { call } = await connect({ env, roots: [project], cwd: scratch() });
  expect((await call("solve", { ...TWO_STEPS, diff: "--stat" })).isError).toBe(true);
  // Standard input carries the protocol.
  expect((await call("solve", { ...TWO_STEPS, files: ["-"] })).isError).toBe(true);
  await call("solve", { ...TWO_STEPS, diff: "HEAD" });
  expect(server.requests[0]?.prompt).toMatch(/-41[^]*\+43/);
});

test("a strategy plans without a model, in solve and in plan", async () => {
  const { env, server } = await cliHome(() => "The answer is 42.");
  const { call } = await connect({ env });
  const request = { task: "What is 6 times 7?", strategy: "aggregate" };
  expect((await call("plan", request)).data.subtasks.length).toBeGreaterThan(1);
  expect(server.requests).toEqual([]);
  expect((await call("solve", request)).data).toMatchObject({ status: "done", answer: "The answer is 42." });
  expect(server.requests.filter(isPlanning)).toEqual([]);
});
