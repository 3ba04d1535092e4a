import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { lists } from "../support/plans.ts";
import { scratch } from "../support/scratch.ts";
import { conductorOf, inTurn, scripted } from "../support/scripted.ts";
import {
  changedBy,
  git,
  type Move,
  repository,
  scriptedTeam,
  sh,
  toolResults,
} from "../support/workspaces.ts";

const TEN = Array.from({ length: 10 }, (_, n) => `line ${n}\n`).join("");
const write = (path: string, content: string): Move => ["write_file", { path, content }];
const edit = (old: string, text: string): Move => ["edit_file", { path: "a.txt", old, new: text }];
const read = (path: string): Move => ["read_file", { path }];
const diff = (...lines: string[]) =>
  ["```diff", "--- a/a.txt", "+++ b/a.txt", "@@", ...lines, "```"].join("\n");

/** The files that plain `git apply` makes of a patch. */
function applied(project: string, patch: string | undefined, path = "a.txt") {
  const file = join(scratch({ "p.patch": patch ?? "" }), "p.patch");
  git(project, "apply", file);
  return readFileSync(join(project, path), "utf8");
}

describe("a step starts from the files of the steps that it sees", () => {
  it("so a chain builds up one patch, which is tested whole", async () => {
    const project = scratch({ "a.txt": TEN });
    const { conductor } = await scriptedTeam(
      {
        one: [write("b.txt", "from one\n")],
        two: [read("b.txt"), write("c.txt", "from two\n")],
        blind: [read("b.txt")],
      },
      { checks: { both: { command: ["cat", "b.txt", "c.txt"], inProject: true } } },
    );
    const plan = lists([0, "one"], [0, "blind"], [0, "two", [0]]);
    const result = await conductor.solve("t", { project, plan, check: "both" });
    expect(toolResults(result, 1)).toEqual([expect.stringContaining("no such file")]);
    expect(toolResults(result, 2)[0]).toBe("1\tfrom one");
    expect([result.status, changedBy(result.patch)]).toEqual(["done", ["b.txt", "c.txt"]]);
  });

  it("and parts that do not clash merge, even in one file and through a nested conductor", async () => {
    const project = scratch({ "a.txt": TEN });
    const planner = { plan: () => lists([0, "inner"]) };
    const script = {
      top: [edit("line 0", "top")],
      inner: [edit("line 9", "bottom")],
      seed: [write("b.txt", "b\n")],
    };
    const { conductor, sent } = await scriptedTeam(script, { planner });
    const plan = lists([0, "top"], [0, "seed"], ["conductor", "nest", [1]], [0, "sum up", [0, 2]]);
    const result = await conductor.solve("t", { project, plan });
    expect(applied(project, result.patch)).toBe(TEN.replace("line 0", "top").replace("line 9", "bottom"));
    expect(changedBy(result.patch)).toEqual(["a.txt", "b.txt"]);
    expect(sent()).not.toContain("clash");
  });

  const rivals = { left: [edit("line 5", "left")], right: [edit("line 5", "right")] };
  const plan = lists([0, "left"], [0, "right"], [0, "last", ["all"]]);

  it("and a conflict goes to the next step, whose resolution holds for those after it", async () => {
    const project = scratch({ "a.txt": TEN });
    const { conductor, sent } = await scriptedTeam({
      ...rivals,
      last: [read("a.txt"), write("a.txt", "both\n")],
    });
    const longer = lists([0, "left"], [0, "right"], [0, "last", ["all"]], [0, "sum up", ["all"]]);
    const result = await conductor.solve("t", { project, plan: longer });
    expect(sent()).toContain("Those changes clash in a.txt");
    expect(toolResults(result, 2)[0]).toMatch(/<<<<<<< step-1.1[^]*left[^]*right[^]*>>>>>>> step-1.2/);
    expect([result.status, applied(project, result.patch)]).toEqual(["done", "both\n"]);
  });

  it("and a conflict that is left never reaches a patch", async () => {
    const { conductor } = await scriptedTeam(rivals);
    const result = await conductor.solve("t", { project: scratch({ "a.txt": TEN }), plan });
    expect(result).toMatchObject({
      status: "partial",
      warnings: [expect.stringContaining("still in a.txt")],
    });
    expect(result.patch).toBeUndefined();
  });

  it.each([
    ["[[], [], [1]]", "right"],
    ["[[], [], []]", undefined],
  ])("unless start_from = %s says otherwise", async (list, wanted) => {
    const { conductor } = await scriptedTeam(rivals);
    const text = `${Object.entries(plan)
      .map(([name, value]) => `${name} = ${JSON.stringify(value)}\n`)
      .join("")}start_from = ${list}`;
    const result = await conductor.solve("t", { project: scratch({ "a.txt": TEN }), plan: text });
    expect([result.status, /^\+(left|right)$/m.exec(result.patch ?? "")?.[1]]).toEqual(["done", wanted]);
  });

  it("and in a review those are the answer's, not its rivals'", async () => {
    const plans = [{ ...plan, start_from: [[], [], [1]] }, lists([0, "mend", ["all"]])];
    const { conductor } = await scriptedTeam(
      { ...rivals, mend: [edit("line 0", "mended")] },
      { planner: { plan: ({ round }) => plans[round - 1] } },
    );
    const project = scratch({ "a.txt": TEN });
    const { patch } = await conductor.solve("t", { project, rounds: 2 });
    expect(applied(project, patch)).toBe(TEN.replace("line 5", "right").replace("line 0", "mended"));
  });

  it("and a retry starts from the steps that were kept", async () => {
    const project = scratch({ "a.txt": TEN });
    const { conductor } = await scriptedTeam({
      left: [edit("line 0", "left")],
      right: [edit("line 9", "right")],
      last: [write("b.txt", "b\n")],
    });
    const plans = lists([0, "left"], [0, "right", [0]], [0, "last", ["all"]]);
    const short = await conductor.solve("t", { project, plan: plans, calls: 3 });
    const result = await conductor.resume(short.id, { retry: true, limits: { calls: 50 } });
    expect(applied(project, result.patch)).toContain("left");
  });
});

describe("a diff in a reply", () => {
  const ADD = diff(" line 8", " line 9", "+added");
  const solve = async (...replies: string[]) => {
    const project = scratch({ "a.txt": TEN });
    const conductor = await conductorOf(
      { workers: [scripted("a", inTurn(...replies))] },
      { home: scratch() },
    );
    const plan = lists(...replies.map((): Parameters<typeof lists>[0] => [0, "work", ["all"]]));
    const result = await conductor.solve("t", { project, plan });
    const text =
      result.patch &&
      applied(project, result.patch, /^\+\+\+ b\/n$|^rename to n$/m.test(result.patch) ? "n" : "a.txt");
    return { ...result, text };
  };
  const added = (...lines: string[]) => `--- /dev/null\n+++ b/n\n@@\n+${lines.join("\n+")}\n`;
  const MOVE = "diff --git a/a.txt b/n\nrename from a.txt\nrename to n\n";

  it("is a patch with no check, and is made once however often it is restated", async () => {
    expect((await solve(ADD)).text).toBe(`${TEN}added\n`);
    expect((await solve(ADD, `The final answer:\n${ADD}`)).text).toBe(`${TEN}added\n`);
  });

  it("may be against the earlier step's files or against the original, and loses none of that step's other work", async () => {
    const first = diff("-line 0", "+top", " line 1", "@@", " line 8", "-line 9", "+wrong");
    const wanted = TEN.replace("line 0", "top").replace("line 9", "right");
    expect((await solve(first, diff(" line 8", "-wrong", "+right"))).text).toBe(wanted);
    expect((await solve(first, diff(" line 8", "-line 9", "+right"))).text).toBe(wanted);
  });

  it("keeps an earlier step's change right beside its own, or is refused", async () => {
    const first = diff(" line 0", "+import sys", " line 1");
    expect((await solve(first, diff(" line 0", "+import re"))).text).toMatch(
      /^line 0\nimport re\nimport sys\nline 1/,
    );
    const changed = diff("-line 4", "+four", " line 5");
    expect((await solve(changed, diff(" line 4", "-line 5", "+five", " line 6"))).text).toMatch(
      /\nfour\nfive\n/,
    );
  });

  it("may add an earlier step's file again, if it keeps most of its lines or deletes it first", async () => {
    const first = added("import re", "w = 0", "x = 1");
    expect((await solve(first, added("import re", "w = 0", "x = 2"))).text).toBe("import re\nw = 0\nx = 2\n");
    expect((await solve(first, `--- a/n\n+++ /dev/null\n${added("y")}`)).text).toBe("y\n");
  });

  it.each([
    [added("import re", "y"), "exists already"],
    [added("import re", "one", "# ... existing code ..."), "placeholder"],
    [MOVE, "clashes with"],
  ])("never puts %j in the place of an earlier step's new file", async (later, reason) => {
    const { text, warnings } = await solve(`${ADD}\n${added("import re", "one", "two")}`, later);
    expect([text, warnings.join()]).toEqual(["import re\none\ntwo\n", expect.stringContaining(reason)]);
  });

  it("does not bring back a file that an earlier step moved", async () => {
    const { patch, warnings } = await solve(MOVE, diff("-line 0", "+top"));
    expect([patch, warnings.join()]).toEqual([
      expect.stringContaining("similarity index 100%"),
      expect.stringContaining("clashes with"),
    ]);
  });

  it("that repairs an attempt may replace the file which that one added", async () => {
    const project = scratch({ "a.txt": TEN });
    const conductor = await conductorOf(
      { workers: [scripted("a", inTurn(added("x = 1"), added("x = 2")))] },
      { home: scratch() },
    );
    const { patch, usage } = await conductor.solve("t", {
      project,
      strategy: "search",
      check: "grep -q 2 n",
      depth: 0,
    });
    expect([applied(project, patch, "n"), usage.calls]).toEqual(["x = 2\n", 2]);
  });

  it("that moves a file keeps an earlier step's change to it, whichever of them moved it", async () => {
    const top = "--- a/a.txt\n+++ b/n\n@@\n-line 0\n+top\n line 1\n";
    const four = diff("-line 0", "+zero", " line 1", "@@", "-line 4", "+four");
    expect((await solve(four, MOVE + top)).text).toBe(TEN.replace("line 0", "top").replace("line 4", "four"));
    expect((await solve(ADD, `${MOVE}--- a/a.txt\n+++ b/n\n@@\n line 9\n+added\n`)).text).toBe(
      `${TEN}added\n`,
    );
    expect((await solve(MOVE + top, MOVE)).text).toBe(TEN.replace("line 0", "top"));
  });

  it("that does not fit gives a warning, and no patch", async () => {
    const { patch, warnings } = await solve(diff("-nowhere", "+x"));
    expect([patch, warnings]).toEqual([
      undefined,
      expect.arrayContaining([expect.stringContaining("could not be applied")]),
    ]);
  });

  it("is passed over for files that the step's tools changed", async () => {
    const project = scratch({ "a.txt": TEN });
    const { conductor } = await scriptedTeam({ "*": [edit("line 9\n", "line 9\nadded\n"), ADD] });
    const { patch } = await conductor.solve("t", { project, plan: lists([0, "work"]) });
    expect(applied(project, patch)).toBe(`${TEN}added\n`);
  });
});

it.each([
  ["a file and a folder", "echo > x", "mkdir x; echo > x/y"],
  ["a deletion and a change", "rm a.txt", "echo more >> a.txt"],
  ["two changes to a binary file", "printf '\\0a' > b.dat", "printf '\\0b' > b.dat"],
  ["two renames", "mv a.txt left.txt", "mv a.txt right.txt"],
])("a conflict between %s has no patch, until its note is removed", async (_, left, right) => {
  const project = scratch({ "a.txt": TEN, "b.dat": "\0" });
  const { conductor } = await scriptedTeam({
    left: [sh(left)],
    right: [sh(right)],
    resolve: [sh("cat MERGE_CONFLICTS.txt; rm -f MERGE_CONFLICTS.txt x~*; echo > c.txt")],
  });
  const solve = (last: string) =>
    conductor.solve("t", { project, plan: lists([0, "left"], [0, "right"], [0, last, ["all"]]) });
  const [unresolved, resolved] = await Promise.all([solve("nothing"), solve("resolve")]);
  expect([unresolved.status, unresolved.patch]).toEqual(["partial", undefined]);
  expect([resolved.status, toolResults(resolved, 2)]).toEqual([
    "done",
    [expect.stringContaining("CONFLICT")],
  ]);
});

it.each<[string, Move[], string[]]>([
  [
    "a file replaced by one of the same size and time",
    [sh("touch -r v1.txt v2.txt; mv v2.txt v1.txt")],
    ["v1.txt", "v2.txt"],
  ],
  ["a file moved into a folder named like output", [sh("mkdir build; mv v1.txt build/")], ["v1.txt"]],
  ["output that is then edited", [sh("echo a > x.log"), write("x.log", "b\n")], ["x.log"]],
  [
    "a new source in a deep folder named like output",
    [sh("mkdir -p d/target; echo > d/target/t.go")],
    ["d/target/t.go"],
  ],
  ["a file in a new repository", [sh("git init -q pkg; echo > pkg/y.js")], ["pkg/y.js"]],
  [
    "locked files, and pipes named like git's own",
    [sh("echo > f; chmod 000 f d; mkdir e; mkfifo e/.gitignore .gitattributes; echo > e/g")],
    ["e/g", "f"],
  ],
])("a patch is right after %s", async (_, moves, paths) => {
  const project = scratch({ "v1.txt": "1.0.0\n", "v2.txt": "2.0.0\n", "d/kept.txt": "" });
  const { conductor } = await scriptedTeam({ "*": moves });
  const { patch } = await conductor.solve("t", { project, plan: lists([0, "work"]) });
  expect(changedBy(patch)).toEqual(paths);
  expect(patch).not.toMatch(/^-1.0.0\n(?!\+)/m);
});

it("a substitute inherits none of the edits of the worker that failed", async () => {
  const standIn = scripted("stand-in", () => diff("-line 0", "+mine", " line 1"));
  const { conductor } = await scriptedTeam(
    { "*": [write("half.txt", "half\n"), sh('mv "$PWD" ../gone')] },
    { workers: [standIn] },
  );
  const project = join(repository({ "p/a.txt": TEN }), "p");
  const result = await conductor.solve("t", { project, plan: lists([0, "work"]) });
  expect([result.rounds[0].steps[0].worker, changedBy(result.patch)]).toEqual(["stand-in", ["p/a.txt"]]);
});

it("the result names work that is in no patch", async () => {
  const { conductor } = await scriptedTeam({
    aside: [write("b.txt", "b\n")],
    last: [sh("mkdir build; echo > build/make.js; echo > x.log")],
  });
  const { warnings } = await conductor.solve("t", {
    project: scratch(),
    plan: lists([0, "aside"], [0, "last"]),
  });
  expect(warnings).toEqual([
    expect.stringMatching(/no part of its patch.*: build\/make.js.$/),
    expect.stringContaining("--step 1.1"),
  ]);
});

it("a worker that breaks its copy costs only its own step, and the work before it goes on", async () => {
  const top = repository({ "p/a.txt": TEN });
  const { conductor } = await scriptedTeam({
    one: [write("b.txt", "b\n")],
    two: [sh("cd ..; mv p q")],
    three: [write("c.txt", "c\n")],
  });
  const plan = lists([0, "one"], [0, "two", [0]], [0, "three", [1]]);
  const result = await conductor.solve("t", { project: join(top, "p"), plan });
  expect(result.rounds[0].steps.map(({ status }) => status)).toEqual(["done", "failed", "done"]);
  expect(changedBy(result.patch)).toEqual(["p/b.txt", "p/c.txt"]);
});

it("every step has the project as the run found it, uncommitted changes included", async () => {
  const project = repository({ "a.txt": "committed\n" });
  writeFileSync(join(project, "a.txt"), "uncommitted\n");
  const meddle = (): Move => (writeFileSync(join(project, "a.txt"), "later\n"), read("a.txt"));
  const { conductor } = await scriptedTeam({ "*": [meddle, sh("cat a.txt; git status --short")] });
  const result = await conductor.solve("t", { project, plan: lists([0, "look"]) });
  expect([toolResults(result), result.patch]).toEqual([["1\tuncommitted", "uncommitted"], undefined]);
});

it("a patch in a subfolder starts at the repository's top, and holds any kind of file", async () => {
  const top = repository({
    "app/a.txt": "a\r\n",
    "app/old.txt": TEN,
    "app/latin.txt": Buffer.from("caf\xe9\n", "latin1"),
    "other/x": "",
    ".gitattributes": "*.dat text\n",
  });
  const command =
    "printf 'b\\r\\n' >> a.txt; mv old.txt new.txt; printf 'x\\n' >> latin.txt; printf '\\0\\1' > bin.dat; chmod +x a.txt; ln -s a.txt link";
  const { conductor } = await scriptedTeam({ "*": [sh(command)] });
  const { patch } = await conductor.solve("t", { project: join(top, "app"), plan: lists([0, "work"]) });
  expect(applied(top, patch, "app/link")).toBe("a\r\nb\r\n");
  const bytes = (name: string) => readFileSync(join(top, "app", name), "latin1");
  expect([bytes("latin.txt"), bytes("bin.dat"), bytes("new.txt")]).toEqual(["caf\xe9\nx\n", "\0\x01", TEN]);
});

it("caches, and what the check writes, are no part of a patch", async () => {
  const project = scratch({
    "a.txt": TEN,
    "coverage/real.py": "",
    "run.sh": "echo ran > result.txt; test -f coverage/new.py",
  });
  const mess =
    "sh run.sh; mkdir -p __pycache__ build node_modules/x; touch __pycache__/a.pyc build/a.js node_modules/x/i.js debug.log .env coverage/new.py";
  const { conductor } = await scriptedTeam(
    { "*": [sh(mess)] },
    { checks: { t: { command: ["sh", "run.sh"], inProject: true } } },
  );
  const result = await conductor.solve("t", { project, check: "t" });
  expect([result.status, changedBy(result.patch)]).toEqual(["done", ["coverage/new.py"]]);
  expect(toolResults(result)[0]).toMatch(
    /no part of your patch: (?=.*\.env)(?=.*build\/a.js)(?=.*debug.log)(?=.*result.txt)/,
  );
});
