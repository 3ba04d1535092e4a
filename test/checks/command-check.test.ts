import { chmodSync, existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { scratch } from "../support/scratch.ts";
import { type Given, node, openCheck } from "./open-check.ts";

async function check(given: Given, answer = "", cwd = scratch(), env = {}) {
  const { run, close } = await openCheck(given, { cwd, env });
  return run(answer).finally(close);
}

test("the answer reaches a command line on stdin only", async () => {
  const cwd = scratch({
    "is 42.cjs": "process.exit(require('fs').readFileSync(0, 'utf8') === '42' ? 0 : 3)",
  });
  const settings = `node "${join(cwd, "is 42.cjs")}" && echo good`;
  expect(await check(settings, "42", cwd)).toEqual({ passed: true, output: "good" });
  expect(await check(settings, "$(echo 42)", cwd)).toEqual({
    passed: false,
    output: "The check ended with exit code 3.",
  });
});

test("long output keeps both ends", async () => {
  const { output } = await check({ command: node("console.error('first' + 'x'.repeat(1e6) + 'last')") });
  expect(output).toMatch(/^firstx+\n\[… \d+ characters left out …\]\nx+last$/);
  expect(output.length).toBeLessThan(8100);
});

test("a slow check fails, and a cancelled one has no verdict", async () => {
  const command = node("setInterval(() => {}, 99)");
  const output = "The check was stopped after 0.05 seconds.";
  expect(await check({ command, timeoutSeconds: 0.05 })).toEqual({ passed: false, output });
  const { run } = await openCheck({ command });
  await expect(run("", AbortSignal.timeout(50))).rejects.toThrow(/timeout/);
});

test("keys are withheld, and hidden if the check finds them elsewhere", async () => {
  const command = node("console.log(String(process.env.MY_KEY), 'sk-9fQ2x7Lm0Zr4Tb8Kd1Vw')");
  expect((await check({ command }, "", scratch(), { MY_KEY: "sk-9fQ2x7Lm0Zr4Tb8Kd1Vw" })).output).toBe(
    "undefined [hidden key]",
  );
});

const SHELL_FAULTS: [Given, RegExp][] = [
  ["no-such-program-here --all", /"no-such-program-here" is not/],
  ["./missing.sh", /missing.sh/],
  ["echo 'open", /not a valid command line/],
];

test.each<[Given, RegExp]>([
  [{ command: ["node"], inProject: true }, /none was given/],
  ["  ", /check is empty/],
  [{ command: ["no-such-program-here"] }, /not on PATH/],
  [{ command: ["node"], applyTo: "gone" }, /no such folder/],
  ...(process.platform === "win32" ? [] : SHELL_FAULTS),
])("%j cannot start, which is known up front", async (settings, message) => {
  const error = { name: "ConductorError", message: expect.stringMatching(message) };
  await expect(openCheck(settings)).rejects.toMatchObject(error);
});

test
  .skipIf(process.platform === "win32")
  .each(["cd . && touch ran", "A=1 touch ran", "if true; then touch ran; fi", "f () { touch ran; }; f"])(
  "verifying %j neither refuses nor runs it",
  async (line) => {
    const cwd = scratch();
    await openCheck(line, { project: cwd });
    expect(readdirSync(cwd)).toEqual([]);
  },
);

describe.skipIf(process.platform === "win32")(
  "a program that is found missing only once the check runs",
  () => {
    const signal = new AbortController().signal;

    test.each([
      "cd . && no-such-runner",
      "A=1 no-such-runner -q",
      "sh -c no-such-runner",
      "env no-such-runner",
    ])("ends the run at the first try of %j", async (line) => {
      const message = /could not be run: it needs "no-such-runner", which was not found/;
      const { runner } = await openCheck(line, { project: scratch() });
      await expect(runner.baseline?.({ signal })).rejects.toThrow(message);
      await expect(check(line, "42")).rejects.toThrow(message);
    });

    test("is an ordinary failure if the answer or a script of the project names it", async () => {
      expect(await check("sh", "no-such-runner")).toMatchObject({ passed: false });
      const { runner } = await openCheck("sh app.sh", { project: scratch({ "app.sh": "mispelt_function" }) });
      expect(await runner.baseline?.({ signal })).toMatchObject({ passed: false });
    });
  },
);

describe("applyTo", () => {
  const NEW_FILE = "--- /dev/null\n+++ b/new.txt\n@@\n+x\n";
  const change = (to: string) => `--- a/sum.js\n+++ b/sum.js\n@@\n-exports.sum = 0;\n+exports.sum = ${to};\n`;
  const project = () =>
    scratch({
      "app/sum.js": "exports.sum = 0;\n",
      "app/test.js":
        "#!/usr/bin/env node\nrequire('assert').equal(require('./sum.js').sum, require('three'));",
      "app/node_modules/three/index.js": "module.exports = 3;",
      "app/.git/HEAD": "",
      "sibling/data.txt": "original",
      "notes.txt": "original",
    });

  test.skipIf(process.platform === "win32")(
    "tests the change with the project's dependencies, in a copy",
    async () => {
      const cwd = project();
      chmodSync(join(cwd, "app/test.js"), 0o755);
      for (const program of ["./test.js", "app/test.js"]) {
        expect((await check({ command: [program], applyTo: "app" }, change("3"), cwd)).passed).toBe(true);
      }
      const settings = { command: ["./test.js"], applyTo: "app" };
      const output = expect.stringMatching(/4 == 3[^]*\(test\.js:2/);
      expect(await check(settings, change("4"), cwd)).toMatchObject({ passed: false, output });
      expect((await check(settings, "--- a/test.js\n+++ /dev/null\n", cwd)).passed).toBe(false);
      expect(readFileSync(join(cwd, "app/sum.js"), "utf8")).toBe("exports.sum = 0;\n");
    },
  );

  test("an answer with no diff has the result of the unchanged project, and is told what is wanted", async () => {
    const outcomeOf = (code: number) =>
      check({ command: node(`process.exit(${code})`), applyTo: "app" }, "Change it to 3.", project());
    expect(await outcomeOf(0)).toMatchObject({ passed: true, unchanged: true });
    expect(await outcomeOf(1)).toMatchObject({
      passed: false,
      unchanged: true,
      output: expect.stringMatching(/changed no file[^]*as a diff/),
    });
  });

  test.skipIf(process.platform === "win32")(
    "no write reaches the original, through links either",
    async () => {
      const cwd = project();
      const links = {
        absolute: join(cwd, "app/sum.js"),
        around: "../app/sum.js",
        file: "../notes.txt",
        folder: "../sibling",
        dangling: join(cwd, "app/later.txt"),
        up: "..",
        loop: "loop",
      };
      for (const [name, target] of Object.entries(links)) symlinkSync(target, join(cwd, "app", name));
      symlinkSync("../app", join(cwd, "sibling/back"));
      const command = node(`const fs = require("fs");
      for (const path of ["absolute", "around", "file", "folder/data.txt", "folder/back/sum.js", "dangling",
        "node_modules/three/index.js"]) try { fs.appendFileSync(path, "!"); } catch {}
      const read = (path) => (fs.existsSync(path) ? fs.readFileSync(path, "utf8") : "");
      console.log(JSON.stringify([read("around"), read("file").includes("original"), read("up/notes.txt").includes("original")]));`);

      const { output } = await check({ command, applyTo: "app" }, NEW_FILE, cwd);
      expect(JSON.parse(output)).toEqual([expect.stringMatching(/^exports.sum = 0;\n!+$/), false, false]);
      const originals = ["app/sum.js", "notes.txt", "sibling/data.txt", "app/node_modules/three/index.js"];
      expect(originals.map((path) => readFileSync(join(cwd, path), "utf8")).join()).not.toContain("!");
      expect(existsSync(join(cwd, "app/later.txt"))).toBe(false);
    },
  );

  test("an editable Python install points at the copy", async () => {
    const pth = ".venv/lib/site-packages/app.pth";
    const cwd = scratch({ [pth]: "" });
    writeFileSync(join(cwd, pth), `${cwd}\n${cwd}-other`);
    const command = node(
      `console.log(require("fs").readFileSync("${pth}", "utf8").replace(process.cwd(), "COPY"))`,
    );
    for (const sandbox of [undefined, "none"] as const) {
      const { run } = await openCheck({ command, applyTo: "." }, { cwd, sandbox });
      expect((await run(NEW_FILE)).output).toBe(`COPY\n${cwd}-other`);
    }
  });
});

describe("scores", () => {
  test.each([
    ["console.log('score: 0.8'); console.error('a notice')", { passed: true, score: 0.8 }],
    ["console.log('Score: .25\\r\\n'); process.exit(1)", { passed: false, score: 0.25 }],
    ["console.log('score: 0.8\\ndone')", { passed: true }],
    ["console.log('score: 80')", { passed: true, warnings: [expect.stringMatching(/"80".*from 0 to 1/)] }],
  ])("%s", async (script, verdict) => {
    expect(await check({ command: node(script) })).toEqual({ ...verdict, output: expect.any(String) });
  });

  test("a function's score is kept, its output is bounded, and a wrong score is an error", async () => {
    const outcome = await check(() => ({ passed: false, score: 0.5, output: "x".repeat(450_000) }));
    expect(outcome.score).toBe(0.5);
    expect(outcome.output.length).toBeLessThan(8100);
    await expect(check(() => ({ passed: true, score: 7 }))).rejects.toThrow(/score from 0 to 1/);
  });
});

test("a diff is untested only if a check with no project never read it", async () => {
  const diff = "--- a/f\n+++ b/f\n@@\n-a\n+b\n";
  const warnings = [expect.stringMatching(/never read it.*--project/)];
  expect(await check({ command: node("0") }, diff)).toEqual({
    passed: false,
    output: warnings[0],
    untested: true,
    warnings,
  });
  expect(await check({ command: node("0") }, "prose")).toEqual({ passed: true, output: "" });
  const echo = { command: node("process.stdin.pipe(process.stdout)") };
  expect(await check(echo, diff)).toEqual({ passed: true, output: diff.trim() });
});
