import { rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { withMaterial } from "../../src/engine/material.ts";
import type { TaskOptions } from "../../src/engine/request.ts";
import type { RunRecord } from "../../src/events/run-record.ts";
import type { Task } from "../../src/domain/task.ts";
import { lowerFileLimits } from "../support/file-limits.ts";
import { scratch } from "../support/scratch.ts";

const ask = (options: TaskOptions, root: string, task?: Task) =>
  withMaterial(
    { text: "Why?" },
    options,
    { remote: { roots: [root], cwd: root } },
    task &&
      ({ spec: { task }, result: { id: "r", status: "done", answer: "Because." } } as unknown as RunRecord),
  );
const textsOf = ({ files = [] }: Task) => files.map(({ path, text }) => `${path}=${text}`);

describe("a project", () => {
  test("has a map without secrets or ignored files, and its files are named from it", async () => {
    const top = scratch({
      "app/.gitignore": "out",
      "app/out/a": "",
      "app/.env": "",
      "app/src/a.ts": "a",
      "app/b.md": "",
    });
    const { task } = await ask({ project: "app", files: ["app/src"] }, top);
    expect(task.project).toEqual({ root: join(top, "app"), map: "./: src/, b.md, .gitignore\nsrc/: a.ts" });
    expect(textsOf(task)).toEqual(["src/a.ts=a"]);
  });

  test("has a short map, however large it is", async () => {
    const names = Array.from({ length: 600 }, (_, at) => [`package-${at % 60}/module-${at}.ts`, ""]);
    const { task } = await ask({ project: "." }, scratch(Object.fromEntries(names)));
    expect(task.project!.map.length).toBeLessThanOrEqual(1500);
    expect(task.project!.map).toMatch(/^\.\/: package-0\/.* and \d+ others\n[^]*not shown\.\)$/);
  });

  test.skipIf(process.platform === "win32").each([
    ["..", /outside the allowed.*home folder/],
    ["link", /outside the allowed/],
    ["a.ts", /not a folder/],
    ["**", /not a folder/],
    ["gone", /no such file or folder/],
  ])("cannot be %s", async (project, message) => {
    const root = scratch({ "a.ts": "" });
    symlinkSync(scratch(), join(root, "link"));
    await expect(ask({ project }, root)).rejects.toThrow(message);
  });

  test("is kept by a follow-up, if its caller may have it", async () => {
    const root = scratch();
    const { task } = await ask({ project: "." }, root);
    expect((await ask({}, root, task)).task.project?.root).toBe(root);
    await expect(ask({}, scratch(), task)).rejects.toThrow(/outside the allowed/);
  });
});

describe("a follow-up", () => {
  test("reads edited files again, and says so", async () => {
    const root = scratch({ a: "old", b: "1\n2\n3", c: "same", d: "gone" });
    const first = await ask({ files: ["a", "c", "d", "b:2"] }, root);
    expect((await ask({}, root, first.task)).warnings).toEqual([]);
    writeFileSync(join(root, "a"), "new");
    writeFileSync(join(root, "b"), "1\ntwo\n3");
    rmSync(join(root, "d"));
    const { task, warnings } = await ask({}, root, first.task);
    expect(textsOf(task)).toEqual(["a=new", "c=same", "d=gone", "b=two\n"]);
    expect(warnings).toEqual([
      "Changed since the earlier run, and read again: a, b.",
      "Could not be read again, and sent as in the earlier run: d.",
    ]);
  });

  test("reads nothing outside its own caller's folders", async () => {
    const root = scratch({ a: "old" });
    const { task } = await ask({ files: ["a"] }, root);
    writeFileSync(join(root, "a"), "new");
    expect(textsOf((await ask({}, scratch(), task)).task)).toEqual(["a=old"]);
  });

  test("holds the limit on size, and can leave earlier files out", async () => {
    lowerFileLimits();
    const root = scratch(Object.fromEntries(["a", "b", "c"].map((name) => [name, "x".repeat(1e6)])));
    const { task } = await ask({ files: ["a", "b"] }, root);
    await expect(ask({ files: ["c"] }, root, task)).rejects.toThrow(/earlier run's files.*2 MiB/);
    expect((await ask({ files: ["b", "c", "!a"] }, root, task)).task.files!.map(({ path }) => path)).toEqual([
      "b",
      "c",
    ]);
  });
});
