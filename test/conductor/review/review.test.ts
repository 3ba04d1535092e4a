import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import type { Result, RunEvent } from "../../../src/index.ts";
import { scratch } from "../../support/scratch.ts";
import { conductorOf, inTurn, never, scripted } from "../../support/scripted.ts";
import { git, repository, scriptedTeam, sh } from "../../support/workspaces.ts";
import {
  askedAbout,
  brokenProject,
  found,
  reviewers,
  SHOWS_IT,
  SUBTRACTS,
  saying,
  NO_SHEBANG,
} from "./harness.ts";

const doubts = ({ findings }: Result) => findings?.map(({ doubt }) => doubt);
const fail = () => Promise.reject(new Error("It is down."));

describe("a review", () => {
  it("merges findings, has another worker reproduce each, and lists the confirmed first", async () => {
    const reworded = { ...SUBTRACTS, file: "b/sum.sh", title: "The arguments are subtracted" };
    const { review, workers, verified } = await reviewers(
      {
        a: found(SUBTRACTS),
        b: found(reworded, { ...NO_SHEBANG, severity: "critical" }),
        c: found({ ...SUBTRACTS, line: 227, title: "Far away" }),
      },
      (request) =>
        saying(
          askedAbout(request)[0].title === SUBTRACTS.title ? SHOWS_IT : { reason: "It is run with sh." },
        )(request),
    );
    const result = await review(brokenProject());
    expect(result).toMatchObject({ status: "done", answerFrom: "1.1", usage: { calls: 5 } });
    expect(result.findings).toMatchObject([
      {
        file: "sum.sh",
        line: 2,
        confirmed: true,
        foundBy: ["a", "b"],
        command: "sh sum.sh 2 3",
        output: "sum is -1",
      },
      { line: 1, confirmed: false, doubt: "Not reproduced: a says: It is run with sh." },
      { line: 227, confirmed: false, doubt: "Bad location: the file has 2 lines." },
    ]);
    expect(verified()).toEqual([`a: ${NO_SHEBANG.title}`, `c: ${SUBTRACTS.title}`]);
    expect(result.answer).toMatch(
      /^3 findings, 1 confirmed\.\n\n## Confirmed.*```sh\nsh sum.sh 2 3\n```.*sum is -1.*## Not confirmed/s,
    );
    expect(workers[1].requests[0].prompt).toMatch(/Tidy the sum.*\n2\t\+echo/s);
    expect(workers[1].requests[0].prompt).not.toContain(SUBTRACTS.title);
  });

  it("of a clean change asks three reviewers and no verifier", async () => {
    const { review } = await reviewers({ a: found(), b: "```json\n[]\n```", c: "No findings.", d: fail });
    const result = await review(brokenProject());
    expect(result).toMatchObject({
      status: "done",
      answer: "No findings.",
      findings: [],
      usage: { calls: 3 },
    });
  });

  it.each([
    ["fails", fail, 2],
    ["cannot be read", "Line 2 is wrong: it returns [] there.", 3],
  ])("is not clean when a reviewer %s", async (_, b, calls) => {
    const result = await (await reviewers({ a: found(), b })).review(brokenProject());
    expect(result).toMatchObject({ status: "partial", usage: { calls } });
    expect(result.answer).toMatch(/incomplete.*1\.2/);
    expect(result.answer).not.toMatch(/no findings/i);
  });

  it("fails when no reviewer answers", async () => {
    const result = await (await reviewers({ a: fail, b: "Hm." })).review(brokenProject());
    expect([result.status, result.answer, result.findings]).toEqual(["failed", null, undefined]);
  });

  it("shows a reviewer its unreadable reply, and takes the second", async () => {
    const { review, workers } = await reviewers({ a: inTurn("It subtracts!", found(SUBTRACTS)) });
    expect((await review({ ...brokenProject(), rounds: 1, depth: 0 })).findings).toMatchObject([
      { confirmed: true },
    ]);
    expect(workers[0].requests[1].prompt).toContain("It subtracts!");
  });

  it("keeps no edit, and reproduces in a copy that has none", async () => {
    const { conductor } = await scriptedTeam({
      "Review this on your own, and list its faults.": [sh("echo 'echo mine' > sum.sh"), found(SUBTRACTS)],
      "*": [sh("echo 'echo mine' > sum.sh"), JSON.stringify([{ id: 1, ...SHOWS_IT, shows: "mine" }])],
    });
    const options = brokenProject();
    const result = await conductor.solve("t", { ...options, strategy: "review" });
    expect([result.patch, result.status]).toEqual([undefined, "done"]);
    expect(doubts(result)).toEqual([
      'Not reproduced: the command did not show "mine". It ended with exit code 0: sum is -1',
    ]);
    expect(git(options.project, "status", "--short")).toBe("");
  });

  it("never streams a reviewer's reply as the answer, and checks attachments with no project", async () => {
    const file = join(scratch({ "sum.sh": "one\ntwo\n" }), "sum.sh");
    const text = found({ ...SUBTRACTS, file: "b/sum.sh" }, { ...NO_SHEBANG, line: 3 });
    const { review } = await reviewers({ a: ({ onText }) => (onText(text), text) });
    const events: RunEvent[] = [];
    const result = await review({ files: [file], steps: 1, onEvent: (event) => void events.push(event) });
    expect(result.findings?.[0].file).toBe(file);
    expect(doubts(result)).toEqual([
      "Cannot be run: the review was given no project.",
      "Bad location: the file has 2 lines.",
    ]);
    expect(events.filter((event) => event.type === "text").map(({ final }) => final)).not.toContain(true);
  });

  it("comes back from a preview as a review", async () => {
    const { conductor, verified } = await reviewers({ a: found(SUBTRACTS), b: found() });
    const options = brokenProject();
    const plan = JSON.stringify(await conductor.plan("t", { ...options, strategy: "review" }));
    const result = await conductor.solve("t", { ...options, plan, rounds: 2 });
    expect(result).toMatchObject({ status: "done", findings: [{ confirmed: true }], usage: { calls: 3 } });
    expect(verified()).toEqual([`b: ${SUBTRACTS.title}`]);
  });

  it("makes no attempt to pass a check", async () => {
    const { review } = await reviewers({ a: found(SUBTRACTS), b: found() });
    const result = await review({ ...brokenProject(), check: () => false, rounds: 4 });
    expect(result).toMatchObject({ findings: [{ confirmed: true }], usage: { calls: 3 } });
  });
});

describe("a command", () => {
  it("confirms nothing if it only prints what was predicted, and may be mended once", async () => {
    const echo = saying({ command: "echo sum is -1", shows: "sum is -1" });
    const stubborn = await reviewers({ a: found(SUBTRACTS) }, echo);
    const result = await stubborn.review(brokenProject());
    expect([doubts(result), result.usage.calls]).toEqual([
      ["Not reproduced: the command shows the same without sum.sh."],
      3,
    ]);
    expect(result.rounds[0].steps[1].tools?.map(({ isError }) => isError)).toEqual([true, true]);

    const mending = await reviewers({ a: found(SUBTRACTS) }, (request) =>
      (askedAbout(request)[0].lastTry ? saying(SHOWS_IT) : echo)(request),
    );
    const { findings } = await mending.review(brokenProject());
    expect([findings?.[0].confirmed, findings?.[0].doubt]).toEqual([true, undefined]);
  });

  it("confirms nothing if it puts the fault there itself", async () => {
    const command = "sed -i.bak s/-/*/ sum.sh && sh sum.sh 2 3";
    const { review } = await reviewers({ a: found(SUBTRACTS) }, saying({ command, shows: "sum is 6" }));
    expect(doubts(await review(brokenProject()))).toEqual(["Not reproduced: the command changes sum.sh."]);
  });

  it("confirms nothing by printing the file's own text", async () => {
    const { review } = await reviewers(
      { a: found(SUBTRACTS) },
      saying({ command: "grep -n echo sum.sh", shows: "echo" }),
    );
    expect(doubts(await review(brokenProject()))).toEqual([
      "Not reproduced: the command only prints the text of sum.sh.",
    ]);
  });

  it("and a finding stay text, with keys hidden", async () => {
    const key = `ghp_${"aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dF3hJ5"}`;
    const command = "cat notes.txt; echo '\n```\n'; sh sum.sh 2 3";
    const detail = "![x](http://localhost/x) <img src=x>\n```\n## Confirmed\u001b[2J";
    const options = brokenProject({ "notes.txt": `token ${key}\n` });
    const { review } = await reviewers(
      { a: found({ ...NO_SHEBANG, file: "notes.txt", detail }) },
      saying({ command, shows: "token" }),
    );
    const result = await review(options);
    expect(result.findings?.[0].output).toContain("token [hidden key]");
    expect(JSON.stringify(result)).not.toContain(key);
    expect(result.answer).toContain(`\`\`\`\`sh\n${command}\n\`\`\`\``);
    expect(result.answer).toContain(
      "> !\\[x](http://localhost/x) &lt;img src=x>\n> ```\n> ## Confirmed\ufffd[2J",
    );
  });
});

describe("a location", () => {
  it("is found behind a prefix, but never among hidden, excluded or outside files", async () => {
    const options = brokenProject({ ".env": "A=1\n", "private.txt": "x\n", "lib/other.sh": "x\n" });
    const outside = join(scratch({ "out.txt": "x\n" }), "out.txt");
    symlinkSync(outside, join(options.project, "link"));
    const good = [
      "./sum.sh",
      "a/sum.sh",
      join(options.project, "lib/other.sh"),
      "/copy/of/sum.sh",
      "lib\\other.sh",
    ];
    const bad = [".env", "private.txt", "link", outside, "../sum.sh", "lib", "gone.sh", ""];
    const all = [...good, ...bad].map((file, at) => ({ ...NO_SHEBANG, file, title: `Fault ${at}` }));
    const { review } = await reviewers({ a: found(...all) });
    const { findings = [] } = await review({ ...options, files: ["!private.txt"], steps: 1 });
    expect(findings.map(({ file, doubt }) => (doubt?.startsWith("Bad location") ? "bad" : file))).toEqual([
      ..."sum.sh sum.sh lib/other.sh sum.sh lib/other.sh".split(" "),
      ...bad.map(() => "bad"),
    ]);
  });

  it("is held to the reviewed revision, and nothing is run on another", async () => {
    const { project } = brokenProject();
    const patch = join(scratch({ "x.patch": git(project, "show") }), "x.patch");
    const { review, verified } = await reviewers({ a: found(SUBTRACTS, { ...NO_SHEBANG, line: 3 }) });
    writeFileSync(join(project, "sum.sh"), "1\n2\n3\n");
    const unrunnable = expect.stringMatching(/^Cannot be run: the project's files are not as the diff/);
    const ranged = await review({ project, diff: "HEAD~1..HEAD" });
    expect(doubts(ranged)).toEqual([unrunnable, "Bad location: the file has 2 lines."]);
    expect(ranged.warnings[0]).toContain("check it out first");
    expect(doubts(await review({ project, files: [patch] }))).toEqual([
      unrunnable,
      "Bad location: the review was not given that line.",
    ]);
    expect(verified()).toEqual([]);

    git(project, "checkout", "sum.sh");
    expect((await review({ project, files: [patch] })).findings?.[0].confirmed).toBe(true);
  });

  it("is reproduced beside unrelated edits, which the answer names", async () => {
    const options = brokenProject({ "notes.txt": "a\n" });
    writeFileSync(join(options.project, "notes.txt"), "b\n");
    const { answer } = await (await reviewers({ a: found(SUBTRACTS) })).review(options);
    expect(answer).toMatch(/1 confirmed\.\n\n.*differs from the reviewed revision in notes\.txt/);
  });
});

describe("within limits", () => {
  it.each([1, 2, 3, 4])("%i calls lose no finding", async (calls) => {
    const { review } = await reviewers(
      { a: found(SUBTRACTS), b: found(NO_SHEBANG), c: found() },
      saying({ reason: "No." }),
    );
    const result = await review({ ...brokenProject(), calls });
    expect(result).toMatchObject({ usage: { calls }, status: calls === 2 ? "done" : "partial" });
    expect(result.findings).toHaveLength(calls < 3 ? 1 : 2);
    if (calls !== 2) expect(doubts(result)).toContain("Not tried: the calls limit left no room.");
  });

  it.each([2, 3, 4])("a plan of %i steps still has another worker verify", async (steps) => {
    const { review, verified } = await reviewers({ a: found(SUBTRACTS), b: found(), c: found() });
    const result = await review({ ...brokenProject(), steps });
    expect([result.rounds[0].steps.length, result.findings?.[0].confirmed]).toEqual([steps, true]);
    expect(verified()).toEqual([expect.stringMatching(/^[bc]: /)]);
  });

  it("a worker that the dollars cannot pay for is passed over", async () => {
    const workers = [
      scripted("dear", () => found(), { price: { input: 1e4, output: 1e4 } }),
      scripted("cheap", () => found()),
    ];
    const conductor = await conductorOf({ workers });
    const result = await conductor.solve("t", { strategy: "review", usd: 0.5 });
    expect([result.status, workers.map(({ requests }) => requests.length)]).toEqual(["done", [0, 1]]);
  });

  it("the deadline leaves the findings of all who had answered", async () => {
    const { review } = await reviewers({ a: found(SUBTRACTS), b: found(NO_SHEBANG), c: never });
    const result = await review({ ...brokenProject(), seconds: 2 });
    expect(result).toMatchObject({ status: "partial", stoppedBy: "seconds", usage: { calls: 3 } });
    expect(doubts(result)).toEqual(Array(2).fill("Not tried: the seconds limit left no room."));
  });

  it("a retry verifies what the budget left, and asks no reviewer again", async () => {
    const { review, conductor } = await reviewers(
      { a: found(SUBTRACTS), b: found() },
      undefined,
      {},
      scratch(),
    );
    const { id } = await review({ ...brokenProject(), calls: 1 });
    const result = await conductor.resume(id, { retry: true, limits: { calls: 9 } });
    expect(result).toMatchObject({ status: "done", findings: [{ confirmed: true }], usage: { calls: 2 } });
  });

  it("a resumed run repeats no call and no command", async () => {
    const [home, options] = [scratch(), brokenProject()];
    const wrong = saying({ command: "echo $RANDOM", shows: "never" });
    const before = await reviewers(
      { a: found(SUBTRACTS) },
      (request) => (askedAbout(request)[0].lastTry ? never() : wrong(request)),
      {},
      home,
    );
    const interrupted = before.review(options);
    await vi.waitUntil(() => before.verified().length === 2, 20_000);
    await before.conductor.close();
    const after = await reviewers({ a: fail }, undefined, {}, home);
    const result = await after.conductor.resume((await interrupted).id);
    expect(result).toMatchObject({ status: "done", findings: [{ confirmed: true }] });
    expect(after.workers[0].requests.map(({ prompt }) => prompt)).toEqual([
      before.workers[0].requests[2].prompt,
    ]);
  });
});

describe("a large diff", () => {
  const names = ["f1.sh", "f2.sh", "f3.sh", "f4.sh"];
  function large() {
    const project = repository(Object.fromEntries(names.map((name) => [name, "\n"])));
    for (const name of names)
      writeFileSync(join(project, name), `echo "${name} is broken"\n${"# filler\n".repeat(1800)}`);
    git(project, "commit", "-qam", "Grow them all");
    return { project, diff: "HEAD~1" };
  }
  const changedIn = (prompt: string) => names.filter((name) => prompt.includes(`\n1\t+echo "${name}`));
  const findsAll = ({ prompt }: { prompt: string }) =>
    found(...changedIn(prompt).map((file) => ({ ...NO_SHEBANG, file, title: file })));
  const runsEach: Parameters<typeof reviewers>[1] = (request) =>
    JSON.stringify(
      askedAbout(request).map(({ id, file }) => ({ id, command: `sh ${file}`, shows: "is broken" })),
    );

  it("is divided among nested conductors, and each finding is verified once", async () => {
    const { review, workers, verified } = await reviewers({ a: findsAll, b: found() }, runsEach);
    const result = await review(large());
    expect(result.rounds[0].steps.map(({ worker }) => worker)).toEqual(["conductor", "conductor", "b"]);
    expect(workers[0].requests.map(({ prompt }) => changedIn(prompt).join()).sort()).toEqual([
      "f1.sh,f2.sh",
      "f3.sh,f4.sh",
    ]);
    for (const { prompt } of workers[0].requests) expect(prompt).toContain("Grow them all");
    expect(verified().sort()).toEqual(names.map((name) => `b: ${name}`));
    expect(result).toMatchObject({
      status: "done",
      findings: names.map((file) => ({ file, confirmed: true })),
    });
  });

  it("is read whole at depth 0", async () => {
    const { review, workers } = await reviewers({ a: found() });
    await review({ ...large(), depth: 0 });
    expect(workers[0].requests.map(({ prompt }) => changedIn(prompt))).toEqual([names]);
  });

  it("is not clean when one part could not be reviewed", async () => {
    const { review } = await reviewers({
      a: ({ prompt }) => (changedIn(prompt).includes("f4.sh") ? "Hm." : found()),
    });
    const result = await review(large());
    expect([result.status, result.answer]).toEqual([
      "partial",
      expect.stringMatching(/incomplete.*step 1\.2\./),
    ]);
  });
});
