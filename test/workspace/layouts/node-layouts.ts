import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "../../support/scratch.ts";
import { git, repository } from "../../support/workspaces.ts";
import { type Layout, WRONG, run } from "./layout.ts";

const json = JSON.stringify;
const FILE = "packages/fare/index.js";

/** Its tests reach the package `fare` only by its name, which leads through a link in node_modules. */
export function monorepo(ms: string, sibling = "*") {
  const test = "node test.js";
  return {
    ".gitignore": "node_modules\n.claude/worktrees\n",
    "package.json": json({ private: true, workspaces: ["packages/*"], scripts: { test: "npm test -w app" } }),
    "packages/unit/package.json": json({ name: "unit", version: "1.0.0" }),
    "packages/unit/index.js": "module.exports = 1;\n",
    "packages/fare/package.json": json({
      name: "fare",
      version: "1.0.0",
      scripts: { test },
      dependencies: { ms, unit: sibling },
    }),
    [FILE]: `require("ms")("1s");\nmodule.exports = require("unit") * (${WRONG});\n`,
    "packages/fare/test.js": 'require("assert").equal(require("fare"), 42);\n',
    "packages/app/package.json": json({ name: "app", scripts: { test }, dependencies: { fare: sibling } }),
    "packages/app/test.js": 'require("assert").equal(require("fare"), 42);\n',
  };
}

function worktree(main: string, project = join(scratch(), "tree")) {
  git(main, "worktree", "add", "-q", "--detach", project);
  return { project, check: "npm test", file: FILE };
}

/** `ms` gives the dependency of that name: a version, or a tarball. */
export function npmLayouts(ms: () => string): Record<string, () => Layout> {
  const install = (folder: string) => {
    run(folder, "npm install --no-audit --prefer-offline");
    return folder;
  };
  const installed = () => install(repository(monorepo(ms())));
  return {
    "npm workspaces": () => ({ project: installed(), check: "npm test", file: FILE }),
    "one package, with hoisted dependencies and a sibling": () => ({
      project: join(installed(), "packages/fare"),
      check: "npm test",
      file: "index.js",
    }),
    "a worktree": () => {
      const layout = worktree(repository(monorepo(ms())));
      install(layout.project);
      return layout;
    },
    "a worktree whose node_modules links to the main checkout's": () => {
      const main = installed();
      const layout = worktree(main);
      symlinkSync(join(main, "node_modules"), join(layout.project, "node_modules"));
      return layout;
    },
    "a worktree under .claude/worktrees": () => {
      const main = installed();
      return worktree(main, join(main, ".claude/worktrees/fix"));
    },
    "a check that asks git for the top and the version": () => {
      const top = installed();
      git(top, "tag", "-a", "v1.2.0", "-m", "v");
      const check = 'git describe | grep v1.2.0 && cd "$(git rev-parse --show-toplevel)" && npm test -w fare';
      return { project: join(top, "packages/fare"), check, file: "index.js" };
    },
  };
}
