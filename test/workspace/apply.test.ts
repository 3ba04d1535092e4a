import { execFileSync, execSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { bestEffort } from "../../src/system/best-effort.ts";
import { startOf, thisMachine } from "../../src/system/processes.ts";
import { Secrets } from "../../src/text/secrets.ts";
import { applyPatch } from "../../src/workspace/apply/apply-patch.ts";
import { planChanges } from "../../src/workspace/apply/plan.ts";
import { ProjectWriter } from "../../src/workspace/apply/writer.ts";
import { writeFiles } from "../../src/workspace/store.ts";
import { scratch } from "../support/scratch.ts";
import { git, openWorkspaces, repository } from "../support/workspaces.ts";

type Files = Record<string, string | Uint8Array>;

/** Every entry, with its permissions, owner and content. */
function treeOf(root: string, folder = ""): Record<string, string> {
  const names = fs.readdirSync(join(root, folder)).filter((name) => name !== ".git");
  return Object.assign(
    {},
    ...names.map((name) => {
      const [path, file] = [join(folder, name), join(root, folder, name)];
      const stats = fs.lstatSync(file);
      if (stats.isDirectory()) return { [path]: "folder", ...treeOf(root, path) };
      const content = stats.isFile() ? fs.readFileSync(file, "latin1") : fs.readlinkSync(file);
      return { [path]: `${stats.mode.toString(8)} ${stats.uid} ${content}` };
    }),
  );
}

const shell = (cwd: string, script: string) => execSync(`set -e; ${script}`, { cwd });

/** The patch that a step leaves when it runs `script`, and the files that it then has. */
async function patchBy(
  files: Files,
  script: string | ((folder: string) => void),
  links: Record<string, string> = {},
) {
  const make = () => {
    const folder = scratch(files);
    for (const [name, target] of Object.entries(links)) fs.symlinkSync(target, join(folder, name));
    return folder;
  };
  const workspaces = await openWorkspaces(make(), "none");
  const workspace = workspaces.open(undefined);
  const folder = await workspace.folderToWrite();
  if (typeof script === "string") shell(folder, script);
  else script(folder);
  const { patch = "" } = await workspaces.changesIn(await workspace.snapshot());
  return { patch, wanted: treeOf(folder), make };
}

function apply(patch: string, root: string, home = scratch(), top = root) {
  const { signal } = new AbortController();
  return applyPatch(patch, { spec: { root, top }, home, env: {}, secrets: new Secrets(), say() {}, signal });
}

const plan = (patch: string, root: string, mayMerge = false) =>
  planChanges(patch, { spec: { root, top: root }, secrets: new Secrets(), scratch: scratch(), mayMerge });

async function expectRefusal(patch: string, root: string, why: string | RegExp) {
  const before = treeOf(root);
  await expect(apply(patch, root)).rejects.toThrow(why);
  expect(treeOf(root)).toEqual(before);
}

const FILES = { "src/a": "1\n2\n3\n4\n5\n6\n7\n8\n", "src/b": "x\n" };
let simplePatch: ReturnType<typeof patchBy> | undefined;
const simple = () =>
  (simplePatch ??= patchBy(
    FILES,
    "(echo one; tail -n +2 src/a) > t; mv t src/a; rm src/b; mkdir lib; echo c > lib/c",
  ));

const everyKind = () =>
  patchBy(
    {
      text: "a\r\nb",
      latin: Buffer.from("caf\xe9\n", "latin1"),
      "logo.png": Buffer.from([0xff, 0, 1]),
      "old/moved é.txt": "moved\n",
      'q"x y': "run\n",
      "gone/deep/file": "gone\n",
      grows: "a file, then a folder\n",
      "shrinks/inner/x": "a folder, then a file\n",
      plain: "a file, then a link\n",
    },
    `printf 'a\\r\\nc' > text; printf 'th\\351\\n' > latin; printf '\\0\\2' > logo.png; : > empty
    mkdir -p new/deep; mv old/* new/deep; rm -r old gone shrinks plain way; chmod +x q*; echo now > shrinks
    mv grows t; mkdir grows way; mv t grows/in; echo w > way/w; ln -s text plain; rm link; ln -s latin link`,
    { link: "text", way: "old" },
  );

describe.skipIf(process.platform === "win32")("applying a patch", () => {
  test("makes exactly the step's files, of every kind, once", async () => {
    const { patch, wanted, make } = await everyKind();
    const root = make();
    await apply(patch, root);
    expect(treeOf(root)).toEqual(wanted);
    await expectRefusal(patch, root, "already applied");
  });

  test("agrees with git apply, on files full of lines that look like a diff's", async () => {
    const line = fc.constantFrom(
      "a\n",
      "b\r\n",
      "\n",
      "\tz \n",
      "é\n",
      "-- x\n",
      "@@ y\n",
      "\\ n\n",
      "diff --git a/x b/x\n",
    );
    const text = fc
      .tuple(fc.array(line, { maxLength: 30, size: "max" }), fc.constantFrom("", "end"))
      .map((parts) => parts.flat().join(""));
    const file = fc.record({
      before: fc.option(text, { nil: undefined }),
      after: fc.option(fc.oneof(text, fc.constant("same")), { nil: undefined }),
      mode: fc.constantFrom(0o644, 0o755),
      moves: fc.boolean(),
    });
    const cases = fc
      .sample(file, 90)
      .map((each, at) => ({ ...each, path: `${at}${[".txt", " b/c d.txt", 'é"q.txt'][at % 3]}` }));
    const files = Object.fromEntries(
      cases.flatMap(({ path, before }) => (before === undefined ? [] : [[path, before]])),
    );
    const { patch, wanted, make } = await patchBy(files, (folder) => {
      for (const { path, before, after, mode, moves } of cases) {
        fs.rmSync(join(folder, path.split("/")[0]!), { recursive: true, force: true });
        const [to, content] = [join(folder, moves ? "new" : "", path), after === "same" ? before : after];
        if (content === undefined) continue;
        fs.mkdirSync(dirname(to), { recursive: true });
        fs.writeFileSync(to, content, { mode });
      }
    });
    const [byGit, byUs] = [make(), make()];
    git(byGit, "init", "-q");
    execFileSync("git", ["apply", "--whitespace=nowarn"], { cwd: byGit, input: patch });
    await apply(patch, byUs);
    expect([treeOf(byGit), treeOf(byUs)]).toEqual([wanted, wanted]);
  });

  test.each([
    ["far from the hunk", "src/a", `${FILES["src/a"]}9\n`],
    ["that it deletes", "src/b", "y\n"],
    ["that it adds", "lib/c", "mine\n"],
    ["that stands where it needs a folder", "lib", "mine\n"],
  ])("with no check, is refused after a change to a file %s", async (_, path, text) => {
    await expectRefusal(
      (await simple()).patch,
      scratch({ ...FILES, [path]: text }),
      `since the run: ${path}.`,
    );
  });

  test("is refused if a file changes between the plan and the writing", async () => {
    const root = scratch(FILES);
    const changes = await plan((await simple()).patch, root);
    fs.writeFileSync(join(root, "src/a"), "mine\n");
    expect(() => new ProjectWriter(root, scratch()).write(changes)).toThrow("since the run: src/a.");
  });

  test("is refused while another process is applying one", async () => {
    const [root, home] = [scratch(FILES), scratch()];
    const name = createHash("sha256").update(root).digest("hex").slice(0, 16);
    const owner = { machine: thisMachine(), pid: process.ppid, start: startOf(process.ppid) };
    writeFiles(home, { [`applying/${name}.json`]: JSON.stringify({ owner, swaps: [] }) });
    await expect(apply((await simple()).patch, root, home)).rejects.toThrow(
      `Process ${process.ppid} is applying`,
    );
  });

  test("never touches what is ignored or secret", async () => {
    const { patch } = await simple();
    for (const ignored of ["lib", "src/a", "src/b"])
      await expectRefusal(patch, repository({ ...FILES, ".gitignore": ignored }), "ignored by .gitignore");
    await expectRefusal(patch.replaceAll("lib/c", ".env"), scratch(FILES), "No patch may touch .env");
    const key = "-----BEGIN PRIVATE KEY-----\nMIIE\n";
    await expectRefusal(patch, scratch({ ...FILES, "src/b": key }), "src/b: it holds a private key");
    const kinds = await everyKind();
    const root = kinds.make();
    shell(root, "echo '*.sqlite' > .gitignore; echo data > shrinks/inner/dev.sqlite");
    await expectRefusal(kinds.patch, root, "since the run: shrinks.");
  });

  test("never leaves the project, by a path or by a link", async () => {
    const { patch } = await simple();
    const [root, outside] = [scratch(FILES), scratch()];
    await expectRefusal(patch.replaceAll("lib/c", "../c"), root, "outside the project");
    await expectRefusal(patch.replaceAll("lib/c", ".git/hooks/c"), root, "Git's own folder");
    await expect(apply(patch, join(root, "src"), scratch(), root)).rejects.toThrow("lib/c is outside");
    const link = (await patchBy({}, `ln -s "${outside}" lib`)).patch;
    await expectRefusal(link + patch, root, "EEXIST");
    fs.symlinkSync(outside, join(root, "lib"));
    await expectRefusal(patch, root, "under the link lib");
    expect(treeOf(outside)).toEqual({});
  });

  test("starts at the repository's top, for a project in a subfolder", async () => {
    const top = repository(FILES);
    await apply((await patchBy(FILES, "echo y > src/b")).patch, join(top, "src"), scratch(), top);
    expect(git(top, "status", "--short")).toBe(" M src/b\n");
  });

  test("keeps permissions and, as root, owners", async () => {
    const root = scratch(FILES);
    fs.chmodSync(join(root, "src/a"), 0o460);
    if (process.getuid?.() === 0) shell(root, "chown -R 1234:1235 .; chown 1236:1237 src/a");
    const facts = (path: string) => {
      const { uid, gid, mode } = fs.statSync(join(root, path));
      return { owner: [uid, gid], mode };
    };
    const before = facts("src/a");
    await apply((await simple()).patch, root);
    expect(facts("src/a")).toEqual(before);
    for (const added of ["lib", "lib/c"]) expect(facts(added).owner).toEqual(facts(".").owner);
  });

  describe("with hidden keys", () => {
    const [one, two] = [
      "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",
      "ghp_Zq8Lm2Vb7NcR4tYh1KdS9fGj3WxE6uAo5PiB",
    ];
    const files = {
      a: `x = "${one}"\ny = "${two}"\nend\n`,
      b: "b\n",
      ".env": "DB_PASSWORD=k8Hs72bQp0Zx\n",
      c: "k8Hs72bQp0Zx\n",
    };

    test.each([
      ["beside the change", "echo more >> a"],
      ["on lines that changed", `printf 'p("${two}")\\nq("${one}")\\n' > a`],
      ["that moved to another file", `head -1 a >> b; tail -n +2 a > t; mv t a`],
      ["that is known from .env", "echo 'use k8Hs72bQp0Zx' > c"],
    ])("puts back one %s", async (_, script) => {
      const { patch, wanted, make } = await patchBy(files, script);
      expect(patch).toContain("[hidden key]");
      expect(patch).not.toMatch(/ghp_|k8Hs/);
      const root = make();
      await apply(patch, root);
      expect(treeOf(root)).toMatchObject(wanted);
    });

    test("refuses where no hash can show that it has the right one", async () => {
      const { patch, make } = await patchBy(files, "echo k8Hs72bQp0Zx >> a");
      const root = make();
      await expectRefusal(patch, root, "none of the keys");
      shell(root, "(echo mine; cat a) > t; mv t a");
      await expect(plan(patch, root, true)).rejects.toThrow("since the run: a.");
    });
  });

  describe("when a write fails", () => {
    const WRITES = [
      "mkdirSync",
      "openSync",
      "writeFileSync",
      "symlinkSync",
      "linkSync",
      "chmodSync",
      "lchownSync",
      "renameSync",
      "rmSync",
      "rmdirSync",
    ] as const;

    /** Fails the write numbered `at`. After a kill no later one happens either. Returns whether there were so many. */
    function failing(at: number, isKill: boolean, work: () => void) {
      let [count, isNested] = [0, false];
      const spies = WRITES.map((name) => {
        const real = fs[name] as (...args: unknown[]) => unknown;
        return vi.spyOn(fs, name).mockImplementation(((...args: unknown[]) => {
          if (isNested || (name === "openSync" && args[1] === "r")) return real(...args);
          const now = count++;
          isNested = true;
          try {
            // Waiting for the disk would only slow the test.
            if (name === "writeFileSync") args[2] = { ...(args[2] as object), flush: false };
            if (now < at || (now > at && !isKill)) return real(...args);
            if (now === at && name === "writeFileSync")
              real(args[0], (args[1] as string).slice(0, 1), args[2]);
            throw new Error("ENOSPC");
          } finally {
            isNested = false;
          }
        }) as never);
      });
      let error: unknown;
      try {
        work();
      } catch (thrown) {
        error = thrown;
      }
      for (const spy of spies) spy.mockRestore();
      return { isReached: count > at, error };
    }

    async function subject() {
      const { patch, wanted, make } = await everyKind();
      const [root, home] = [make(), scratch()];
      const [original, changes] = [treeOf(root), await plan(patch, root)];
      const fresh = (folder = make()) => ({ root: folder, writer: new ProjectWriter(folder, home) });
      const expectWhole = (folder: string) => {
        const now = treeOf(folder);
        for (const path of Object.keys({ ...original, ...wanted })) {
          // Between a file and a folder of one name there is a moment with neither.
          const changesKind = /^(grows|shrinks|way)/.test(path);
          expect([original[path], wanted[path], ...(changesKind ? [undefined] : [])], path).toContain(
            now[path],
          );
        }
        expect(now["old/moved é.txt"] ?? now["new/deep/moved é.txt"]).toContain("moved");
      };
      return { home, original, wanted, changes, fresh, expectWhole };
    }

    test.each([
      ["a kill", true],
      ["a full disk", false],
    ])("%s at any step harms no file, and a retry finishes", async (_, isKill) => {
      const { home, original, wanted, changes, fresh, expectWhole } = await subject();
      let at = 0;
      for (let isReached = true; isReached; at += 1) {
        const { root, writer } = fresh();
        const outcome = failing(at, isKill, () => writer.write(changes));
        ({ isReached } = outcome);
        expectWhole(root);
        if (!isKill && outcome.error) expect(treeOf(root)).toEqual(original);
        writer.recover();
        if (outcome.error) {
          expect(treeOf(root)).toEqual(original);
          failing(Infinity, false, () => writer.write(changes));
        }
        // A folder that could not be removed stays, empty.
        for (const emptied of isKill ? [] : ["gone/deep", "gone", "old"])
          bestEffort(() => fs.rmdirSync(join(root, emptied)));
        expect([treeOf(root), fs.readdirSync(join(home, "applying"))], `step ${at}`).toEqual([wanted, []]);
      }
      expect(at).toBeGreaterThan(50);
    });

    test("a kill at any step of the recovery harms none either, nor does it undo the user's later edit", async () => {
      const { original, changes, fresh, expectWhole } = await subject();
      const killedAtTheEnd = () => {
        const made = fresh();
        const rename = fs.renameSync;
        let isDead = false;
        const write = fs.writeFileSync;
        const quick = vi
          .spyOn(fs, "writeFileSync")
          .mockImplementation((file, data, options) =>
            write(file, data, { ...(options as object), flush: false }),
          );
        const spy = vi.spyOn(fs, "renameSync").mockImplementation((from, to) => {
          if ((isDead ||= String(to).endsWith(".made"))) throw new Error("killed");
          rename(from, to);
        });
        expect(() => made.writer.write(changes)).toThrow("killed");
        for (const each of [spy, quick]) each.mockRestore();
        return made;
      };
      for (let [at, isReached] = [0, true]; isReached; at += 1) {
        const { root, writer } = killedAtTheEnd();
        ({ isReached } = failing(at, true, () => writer.recover()));
        expectWhole(root);
        writer.recover();
        expect(treeOf(root), `step ${at}`).toEqual(original);
      }
      const { root, writer } = killedAtTheEnd();
      fs.writeFileSync(join(root, "text"), "mine");
      expect(writer.recover()).toBe("undone");
      expect(treeOf(root)).toEqual({ ...original, text: expect.stringContaining("mine") });
    });
  });
});
