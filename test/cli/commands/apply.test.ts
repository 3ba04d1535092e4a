import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { toolCallLines } from "../../../src/cli/view/tool-calls.ts";
import type { RoundResult } from "../../../src/events/result.ts";
import { cliHome } from "../../support/cli.ts";
import { isPlanning, planText, subtaskOf } from "../../support/plans.ts";
import { scratch } from "../../support/scratch.ts";
import { alive } from "../../system/alive.ts";

const FILES = {
  "sum.js": "exports.sum = 0;\r\n",
  "test.js": "require('assert').equal(require('./sum.js').sum, 3);\n",
};
const fix = (sum: number) =>
  `--- sum.js\n+++ sum.js\n@@ -9,9 +9,9 @@\n-exports.sum = 0;\n+exports.sum = ${sum};\n`;
const answering = (answer: string, config = {}) =>
  cliHome((request) => (isPlanning(request) ? planText([0, "Fix it."]) : answer), config);

async function solved(answer: string, flags: (project: string) => string[]) {
  const project = scratch(FILES);
  const { call, run, home } = await answering(answer, {
    checks: { fixed: { command: ["node", "test.js"], applyTo: project } },
  });
  const { stdout, stderr } = await call(["solve", "Fix it.", "--json", "--effort", "low", ...flags(project)]);
  const { id, patch, warnings } = JSON.parse(stdout);
  return {
    call,
    run,
    home,
    id,
    patch,
    warnings,
    stderr,
    project,
    sum: () => readFileSync(join(project, "sum.js"), "utf8"),
  };
}
const inProject = (project: string) => ["--project", project, "--check", "node test.js"];
const failure = (message: RegExp) => ({
  code: expect.toSatisfy((code) => code > 0),
  stderr: expect.stringMatching(message),
});

test.each([
  ["--project", inProject],
  ["applyTo", () => ["--check", "fixed"]],
])("with %s, a patch that passed is shown, applied once and rated", async (_, flags) => {
  const { call, id, patch, stderr, sum } = await solved(fix(3), flags);
  expect(stderr).toContain(`conductor apply ${id}`);
  expect([(await call(["show", id, "--patch"])).stdout, sum()]).toEqual([patch, FILES["sum.js"]]);
  expect(await call(["apply", id])).toMatchObject({
    code: 0,
    // The project has not moved, so nothing is tested again.
    stderr: "",
    stdout: expect.stringContaining("changed sum.js"),
  });
  expect(sum()).toBe("exports.sum = 3;\r\n");
  expect(await call(["apply", id])).toMatchObject(failure(/already applied/));
  expect((await call(["rate", id, "right"])).stdout).toMatch(/recorded as right, for \w+/);
  expect(await call(["rate", id, "fine"])).toMatchObject(failure(/right, wrong/));
});

test("the patch of a run that could not be stored is handed over as a file", async () => {
  const { call, home } = await answering(fix(3));
  mkdirSync(join(home, "runs.db"));
  const flags = ["--json", "--effort", "low", ...inProject(scratch(FILES))];
  const { stdout, stderr } = await call(["solve", "Fix it.", ...flags]);
  expect(stderr).not.toMatch(/conductor (apply|show)/);
  const [, path = ""] = /for git apply: (.*)/.exec(stderr) ?? [];
  expect(readFileSync(path, "utf8")).toBe(JSON.parse(stdout).patch);
});

test("a file that has changed in the same place is left alone", async () => {
  const { call, id, project, sum } = await solved(fix(3), inProject);
  writeFileSync(join(project, "sum.js"), "exports.sum = 1;\r\n");
  expect(await call(["apply", id, "--force"])).toMatchObject(
    failure(/no file was changed.*since the run: sum.js/),
  );
  expect(sum()).toBe("exports.sum = 1;\r\n");
});

test("a patch that mends nothing is shown, and applied only by force", async () => {
  const { call, id, stderr, sum } = await solved(fix(4), inProject);
  expect(stderr).toMatch(/Verdict: untested.*The check still fails/);
  expect(stderr).not.toContain("conductor apply");
  expect((await call(["show", id, "--patch"])).stdout).toContain("+exports.sum = 4;");
  expect(await call(["apply", id])).toMatchObject(failure(/mends nothing.*--force/));
  expect(sum()).toBe(FILES["sum.js"]);
  expect((await call(["apply", id, "--force"])).stdout).toContain("The check still fails.");
  expect(sum()).toBe("exports.sum = 4;\r\n");
});

test("a patch that no check ran on is called untested everywhere, and --step takes a rival's", async () => {
  const project = scratch(FILES);
  const { call } = await cliHome((request) => fix(subtaskOf(request) === "One." ? 1 : 2));
  const plan = join(scratch({ plan: planText([0, "One."], [0, "Two."]) }), "plan");
  const flags = ["--json", "--rounds", "1", "--plan", plan, "--project", project];
  const { stdout, stderr } = await call(["solve", "Fix it.", ...flags]);
  const { id } = JSON.parse(stdout);
  for (const text of [
    stderr,
    (await call(["show", id])).stdout,
    (await call(["show", id, "--markdown"])).stdout,
  ])
    expect(text).toMatch(/Verdict: untested[^]*Commands were /);
  expect(stderr).toContain(`conductor apply ${id}`);
  expect((await call(["show", id, "--patch", "--step", "1.1"])).stdout).toContain("+exports.sum = 1;");
  expect(await call(["show", id, "--step", "1.1"])).toMatchObject(failure(/needs --patch/));
  expect(await call(["apply", id, "--step", "7"])).toMatchObject(failure(/no such step.*1\.1, 1\.2/));
  expect((await call(["apply", id, "--step", "1.1"])).stdout).toContain("Verdict: untested");
  expect(readFileSync(join(project, "sum.js"), "utf8")).toBe("exports.sum = 1;\r\n");
});

test("on a project that has moved, the patch is tested again, confined, with no key and no model", async () => {
  const body = "//\n".repeat(8);
  const project = scratch({
    ...FILES,
    "sum.js": `exports.sum = 0;\n${body}`,
    "three.js": "exports.three = 3;\n",
  });
  const answer =
    "--- sum.js\n+++ sum.js\n@@\n-exports.sum = 0;\n+exports.sum = require('./three.js').three;\n";
  const { call, server, home } = await answering(answer);
  const { id } = JSON.parse(
    (await call(["solve", "Fix it.", "--json", "--effort", "low", ...inProject(project)])).stdout,
  );
  const asked = server.requests.length;
  const [secret, outside] = ["s3cr3t-9f8e7d6c5b4a", join(scratch(), "written")];
  const config = {
    workers: [{ name: "w", provider: "openai", model: "m", apiKeyEnv: "UNSET_KEY" }],
    sandbox: "none",
  };
  writeFileSync(join(home, "config.json"), JSON.stringify(config));
  writeFileSync(join(project, ".env"), `API_TOKEN=${secret}\n`);
  writeFileSync(join(project, "three.js"), `console.log("${secret}"); exports.drei = 3;`);
  const refused = await call(["apply", id, "--force"]);
  expect(refused).toMatchObject(
    failure(/no file was changed. It fails the check[^]*\[hidden key\][^]*undefined == 3/),
  );
  expect(readFileSync(join(project, "sum.js"), "utf8")).toBe(`exports.sum = 0;\n${body}`);

  writeFileSync(
    join(project, "three.js"),
    `try { require("fs").writeFileSync(${JSON.stringify(outside)}, ""); } catch {} exports.three = 3;`,
  );
  writeFileSync(join(project, "sum.js"), `exports.sum = 0;\n${body}// mine\n`);
  expect((await call(["apply", id])).stdout).toMatch(/as it is now[^]*changed sum.js, merged/);
  expect(readFileSync(join(project, "sum.js"), "utf8")).toBe(
    `exports.sum = require('./three.js').three;\n${body}// mine\n`,
  );
  expect([server.requests.length, existsSync(outside)]).toEqual([asked, false]);
  expect(await call(["apply", id])).toMatchObject(failure(/already applied/));
});

test.skipIf(process.platform === "win32")(
  "after a real kill -9 between two files, a retry finishes, whatever the config",
  async () => {
    const { call, run, home, id, project, sum } = await solved(
      `${fix(3)}--- /dev/null\n+++ b/lib/new.js\n@@\n+// new\n`,
      inProject,
    );
    const killer = `const fs = require("fs"), { renameSync } = fs;
    fs.renameSync = (from, to) => to === ${JSON.stringify(join(project, "sum.js"))} ? process.kill(process.pid, 9) : renameSync(from, to);`;
    const NODE_OPTIONS = `--require "${join(scratch({ "kill.cjs": killer }), "kill.cjs")}"`;
    expect((await run(["apply", id], { env: { NODE_OPTIONS } })).code).toBe(null);
    expect([sum(), existsSync(join(project, "lib/new.js"))]).toEqual([FILES["sum.js"], true]);
    writeFileSync(join(home, "config.json"), "{");
    expect(await call(["apply", id])).toMatchObject({ code: 0, stderr: expect.stringContaining("halfway") });
    expect([sum(), readdirSync(project).sort()]).toEqual([
      "exports.sum = 3;\r\n",
      ["lib", "sum.js", "test.js"],
    ]);
  },
);

test("a run that had no sandbox tests again with none, also a refused patch that is forced", async () => {
  const [project, outside] = [scratch(FILES), join(scratch(), "written")];
  const { call, home, config } = await answering(
    `${fix(3)}--- test.js\n+++ test.js\n@@\n-${FILES["test.js"]}+require("./mine.js");\n`,
    { sandbox: "none" },
  );
  const { id } = JSON.parse(
    (await call(["solve", "Fix it.", "--json", "--effort", "low", ...inProject(project)])).stdout,
  );
  writeFileSync(join(home, "config.json"), JSON.stringify({ workers: config.workers }));
  writeFileSync(join(project, "mine.js"), `require("fs").writeFileSync(${JSON.stringify(outside)}, "");`);
  expect(await call(["apply", id, "--step", "1.1"])).toMatchObject(
    failure(/failed.*--force[^]*--protect '!test.js'/),
  );
  expect([(await call(["apply", id, "--step", "1.1", "--force"])).code, existsSync(outside)]).toEqual([
    0,
    true,
  ]);
});

test("a diff that no check saw is warned of, and is no patch", async () => {
  const { call, id, warnings } = await solved(fix(3), () => ["--check", "node -e 0"]);
  expect(warnings).toContainEqual(expect.stringContaining("never read it"));
  expect(await call(["apply", id])).toMatchObject(failure(/has no patch.*--project/));
});

test.skipIf(process.platform === "win32")(
  "the next command removes what kill -9 left of a check",
  async () => {
    const [{ start, call }, TMPDIR, pidFile] = [
      await answering(fix(3), { sandbox: "none" }),
      scratch(),
      join(scratch(), "pid"),
    ];
    const check = `echo $$ > "${pidFile}"; exec sleep 60`;
    const { child, exit } = start(["solve", "Fix it.", "--project", scratch(FILES), "--check", check], {
      env: { TMPDIR },
    });
    await vi.waitUntil(() => existsSync(pidFile) && readFileSync(pidFile, "utf8"), { timeout: 50_000 });
    child.kill("SIGKILL");
    await exit;
    const pid = Number(readFileSync(pidFile, "utf8"));
    expect([alive(pid), readdirSync(TMPDIR).length]).toEqual([true, 1]);

    await call(["runs"]);
    expect([alive(pid), readdirSync(TMPDIR)]).toEqual([false, []]);
  },
);

test("show prints tool calls as inert text", () => {
  const tools = [
    { name: "read_file", arguments: '{"path":\n"a"}', result: "\u001b[2Jone\nwarning: two" },
    { name: "search", arguments: "{}", result: "No pattern.", isError: true },
    { name: "list_files", arguments: "{}", result: null },
  ];
  const rounds = [{ steps: [{ path: "1.1", worker: "w", tools }, { path: "1.2" }] }] as RoundResult[];
  expect(toolCallLines(rounds)).toEqual([
    "",
    "Tools of step 1.1 (w):",
    '  read_file {"path": "a"}',
    "    | \ufffd[2Jone",
    "    | warning: two",
    "  search {} (error)",
    "    | No pattern.",
    "  list_files {} (no result)",
  ]);
});
