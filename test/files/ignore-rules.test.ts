import { execFileSync } from "node:child_process";
import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { ProjectFiles } from "../../src/files/project-files.ts";
import { scratch } from "../support/scratch.ts";

afterEach(() => vi.unstubAllEnvs());

function home(files: Record<string, string>) {
  const folder = scratch(files);
  vi.stubEnv("HOME", folder);
  for (const name of ["XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"]) vi.stubEnv(name, undefined);
  return folder;
}

const git = (cwd: string, ...args: string[]) =>
  execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@t", ...args], { cwd, stdio: "ignore" });
const why = (root: string, path: string) => new ProjectFiles(root).whyHidden(path);

test("the default global list holds from the top of the repository, unless .gitignore lets a file in", async () => {
  home({ ".config/git/ignore": "*.private\n/app/notes/\n" });
  const top = scratch({ "app/.gitignore": "!open.private\n" });
  git(top, "init");
  const root = join(top, "app");
  expect(await why(root, "src/my.private")).toBe("it is ignored by git's global ignore list");
  expect(await why(root, "notes/today.md")).toMatch(/global/);
  expect(await why(root, "open.private")).toBeUndefined();
});

test("core.excludesFile takes its place, from an included file and through a link", async () => {
  const folder = home({
    ".gitconfig": "[include]\npath = more\n",
    more: "[core]\nexcludesFile = ~/ignored\n",
    "dotfiles/ignored": "mine.txt\n",
    ".config/git/ignore": "other.txt\n",
  });
  symlinkSync(join(folder, "dotfiles/ignored"), join(folder, "ignored"));
  const root = scratch();
  expect([await why(root, "mine.txt"), await why(root, "other.txt")]).toEqual([
    expect.any(String),
    undefined,
  ]);
});

test("without git, the default list still holds", async () => {
  vi.stubEnv("PATH", home({ ".config/git/ignore": "mine.txt\n" }));
  expect(await why(scratch(), "mine.txt")).toMatch(/global/);
});

test("a linked worktree has the main one's info/exclude", async () => {
  home({});
  const [main, linked] = [scratch(), scratch()];
  git(main, "init");
  git(main, "commit", "--allow-empty", "-m", "First");
  git(main, "worktree", "add", "--detach", linked);
  writeFileSync(join(main, ".git/info/exclude"), "/local.yml\n");
  expect(await why(linked, "local.yml")).toBe("it is ignored by .git/info/exclude");
  expect(await why(linked, "deep/local.yml")).toBeUndefined();
});
