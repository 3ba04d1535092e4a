// The full suite has these layouts with a real dependency, in every sandbox.
import { join } from "node:path";
import { test } from "vitest";
import { scratch } from "../../support/scratch.ts";
import { expectCopyRuns, run } from "./layout.ts";
import { npmLayouts } from "./node-layouts.ts";

function tarball() {
  const folder = scratch({
    "package/package.json": '{ "name": "ms", "version": "1.0.0" }',
    "package/index.js": "module.exports = () => 1000;",
  });
  run(folder, "tar czf ms.tgz package");
  return `file:${join(folder, "ms.tgz")}`;
}

test.each(Object.entries(npmLayouts(tarball)))("the copy is what runs in %s", async (_, make) => {
  await expectCopyRuns(make());
});
