import { readdirSync, realpathSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { describe, expect, it } from "vitest";
import { installedCopies } from "../../../src/eval/repository/installed-copies.ts";
import { isInstalledCopy, ownPackages } from "../../../src/workspace/own-packages.ts";
import { scratch } from "../../support/scratch.ts";

const npm = (version: string) => JSON.stringify({ name: "@acme/sums", version });
const pom = `<project><parent><groupId>com.acme</groupId><artifactId>all</artifactId><version>1.10-SNAPSHOT</version></parent>
  <artifactId>sums</artifactId></project>`;

const CASES: Record<string, { project: Record<string, string>; hidden: string[]; shown: string[] }> = {
  Go: {
    project: { "go.mod": "module example.com/Sums/v2\n", "go.sum": "example.com/Sums v1.0.0 h1:a=\n" },
    hidden: [
      "go/pkg/mod/example.com/!sums@v1.4.0",
      "go/pkg/mod/example.com/!sums/v3@v3.0.0",
      "go/pkg/mod/cache/download/example.com/!sums/v2/@v/v2.1.0.zip",
      "go/pkg/mod/cache/vcs",
    ],
    shown: [
      "go/pkg/mod/example.com/!sums@v1.0.0",
      "go/pkg/mod/example.com/!sumsy@v9.0.0",
      "go/pkg/mod/cache/download/example.com/!sums/@v/v1.0.0.zip",
      "go/pkg/mod/cache/download/example.com/!sums/v2/@v/v2.1.0.mod",
    ],
  },
  Cargo: {
    project: {
      "Cargo.toml": "[workspace]\n",
      "crates/sums/Cargo.toml": '[package]\nname = "sums"\nversion = "0.9.0"\n',
      "crates/core/Cargo.toml": '[package]\nname = "sums-core"\nversion.workspace = true\n',
      "fixtures/Cargo.toml": "[package",
    },
    hidden: [
      ".cargo/registry/src/a/sums-0.10.0",
      ".cargo/registry/cache/a/sums-0.9.0.crate",
      ".cargo/registry/src/a/sums-core-0.1.0",
      ".cargo/git/db/sums-0123456789abcdef",
    ],
    shown: [".cargo/registry/src/a/sums-0.8.0", ".cargo/registry/src/a/sums-2d-3.0.0"],
  },
  Maven: {
    project: { "sums/pom.xml": pom },
    hidden: [".m2/repository/com/acme/sums/1.10", ".m2/repository/com/acme/sums/1.10-SNAPSHOT"],
    shown: [".m2/repository/com/acme/sums/1.9", ".m2/repository/com/acme/other/2.0"],
  },
  "pnpm, Yarn and Bun": {
    project: { "package.json": npm("2.0.0-dev") },
    hidden: [
      ".local/share/pnpm/store/v10/files",
      ".yarn/berry/cache/@acme-sums-npm-2.0.0-ab-10.zip",
      ".bun/install/cache/@acme/sums@2.1.0@@@1",
    ],
    shown: [".local/share/pnpm/store/v10/links", ".yarn/berry/cache/@acme-sums-npm-1.0.0-ab-10.zip"],
  },
  Python: {
    project: { "src/tallies/__init__.py": "" },
    hidden: [
      ".cache/pypoetry/virtualenvs/a/lib/python3.12/site-packages/tallies",
      ".local/lib/python3.12/site-packages/tallies",
      ".pyenv/versions/3.12.1/lib/python3.12/site-packages/pip/_vendor/tallies",
    ],
    shown: [".local/lib/python3.12/site-packages/other"],
  },
};

describe("the copies of a project that may hold its fix", () => {
  it.each(Object.entries(CASES))("are found in the folders of %s", (_, { project, hidden, shown }) => {
    const home = realpathSync(
      scratch(Object.fromEntries([...hidden, ...shown].map((path) => [`${path}/a`, ""]))),
    );
    const folder = scratch(project);
    const found = installedCopies(scratch(), { folder, packages: ownPackages(folder) }, { HOME: home }, "");
    expect(new Set(found.map((path) => relative(home, path)))).toEqual(new Set(hidden));
  });

  it("are known among the dependencies by the names of a monorepo's members", () => {
    const own = ownPackages(
      scratch({
        "packages/sums/package.json": npm("2.0.0-dev"),
        "test/fixtures/package.json": '{ "name": "tool" }',
        "python/pyproject.toml": "",
        "python/src/tallies/__init__.py": "",
      }),
    );
    const root = scratch({
      "node_modules/tool/package.json": '{ "name": "tool", "version": "1.0.0" }',
      "node_modules/tool/node_modules/@acme/sums/package.json": npm("1.9.0"),
      "node_modules/@acme/sums/package.json": npm("2.0.0"),
      "node_modules/alias/package.json": npm("3.0.0"),
      "site-packages/tallies/__init__.py": "",
      "site-packages/other/__init__.py": "",
      "site-packages/other/tallies/__init__.py": "",
    });
    const found = readdirSync(root, { recursive: true, encoding: "utf8" }).filter((path) =>
      isInstalledCopy(own, join(root, path), statSync(join(root, path)).isDirectory()),
    );
    expect(found.sort()).toEqual(["node_modules/@acme/sums", "node_modules/alias", "site-packages/tallies"]);
  });
});
