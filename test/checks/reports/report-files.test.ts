import { utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../../support/scratch.ts";
import { repository } from "../../support/workspaces.ts";
import { runnerIn } from "./harness.ts";

const xml = (name: string) => `<testsuite><testcase name="${name}"/></testsuite>`;
/** Past a tick of the disk's clock. */
const WAIT = "sleep 0.05";

test("only the JUnit files of this run count", async () => {
  const project = repository({
    ".gitignore": "target\n",
    "kept.xml": xml("kept"),
    "target/stale.xml": xml("stale"),
    "target/future.xml": xml("future"),
  });
  utimesSync(join(project, "target/future.xml"), 2 ** 32 - 1, 2 ** 32 - 1);
  const { run } = await runnerIn(project, "none");
  const write = `${WAIT}; mkdir -p target/test-classes; cp kept.xml target/test-classes; echo '${xml("new")}' > target/new.xml`;
  expect((await run(write)).results).toEqual({ new: "passed" });
  expect((await run("true")).results).toEqual({});
});

test("links, pipes and huge files are not read", async () => {
  const outside = scratch({ "a.jsonl": '{"name":"outside","status":"passed"}\n' });
  const { run } = await runnerIn(repository({ "a.txt": "" }), "none");
  const start = `${WAIT}; reports="\${PATH%%/bin:*}/reports"; test -d "$reports" || exit 1; echo '${xml("outside")}' > "${outside}/a.xml"`;
  for (const line of [
    `ln -s "${outside}/a.xml" a.xml; ln -s "${outside}" folder; mkfifo pipe.xml`,
    `ln -s "${outside}/a.jsonl" "$reports"; mkfifo "$reports/pipe.jsonl"`,
    `rmdir "$reports"; ln -s "${outside}" "$reports"`,
    `cp "${outside}/a.jsonl" "$reports"; dd if=/dev/null of="$reports/a.jsonl" bs=1048576 seek=200`,
  ])
    expect(await run(`${start}; ${line}`)).toMatchObject({ exitCode: 0, tests: new Map() });
});

test("a version manager that searches the PATH again does not go round for ever", async () => {
  const manager = scratch({
    node: '#!/bin/sh\nPATH=$(echo "$PATH" | sed "s|${0%/node}:||")\nexec node "$@"\n',
  });
  const { run } = await runnerIn(repository({ "a.test.js": 'require("node:test")("a", () => {});' }), "none");
  const line = `chmod +x "${manager}/node"; PATH="\${PATH%%:*}:${manager}:\${PATH#*:}" node --test`;
  expect((await run(line)).results).toEqual({ "a.test.js > a": "passed" });
});
