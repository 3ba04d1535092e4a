import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { served, toolResultsIn } from "../http/harness.ts";
import { cliHome } from "../support/cli.ts";
import { type Respond, startProviderServer } from "../support/provider-server.ts";
import { scratch } from "../support/scratch.ts";
import { claudeCode, codex, codexCall } from "./harness.ts";

const FIX = `The sum was a "difference".

\`\`\`diff
--- a/add.mjs
+++ b/add.mjs
@@ -1 +1 @@
-export const add = (a, b) => a - b;
+export const add = (a, b) => a + b;
\`\`\``;
const BROKEN = {
  "add.mjs": "export const add = (a, b) => a - b;\n",
  "add.test.mjs":
    'import { test } from "node:test";\nimport { add } from "./add.mjs";\ntest("adds", () => { if (add(2, 2) !== 4) throw 1; });\n',
};

async function loopbackModel(respond: Respond) {
  const model = await startProviderServer(respond);
  onTestFinished(() => model.close());
  return model;
}

/** A project with a failing test, and a conductor with no check in its config, whose workers read the faulty file and then mend it. */
async function brokenProject(answer = FIX, check?: string) {
  const project = scratch(BROKEN);
  execFileSync("git", ["init", "--quiet"], { cwd: project });
  const read = { id: "read", name: "read_file", arguments: '{"path":"add.mjs"}' };
  const conductor = await cliHome((request) =>
    toolResultsIn(request).some(({ content }) => content.includes("a - b")) ? answer : { toolCalls: [read] },
  );
  return {
    project,
    conductor,
    input: JSON.stringify({ task: "Make the test pass.", project, check }),
    /** Does what a host's model is told to do with the result that it was shown. */
    applyPatchIn: (shown: string) => {
      execFileSync("git", ["apply", /is in: (.+\.patch)/.exec(shown)?.[1] ?? shown], { cwd: project });
      return readFileSync(join(project, "add.mjs"), "utf8");
    },
  };
}

const textOf = (content: any): string =>
  typeof content === "string" ? content : content.map((part: any) => part.text).join("\n");

describe.skipIf(process.platform === "win32")("the real", () => {
  test("Claude Code is told when to call solve, and gets a long answer as text, with a patch", async () => {
    const answer = `${"It goes on. ".repeat(1000)}${FIX}`;
    const { project, conductor, input, applyPatchIn } = await brokenProject(answer, "node --test");
    let shown = "";
    const model = await loopbackModel(({ body }) => {
      const result = body.messages
        .flatMap(({ content }: any) => content)
        .find(({ type }: any) => type === "tool_result");
      if (!result) return { toolCalls: [{ id: "toolu_1", name: "mcp__conductor__solve", arguments: input }] };
      shown = textOf(result.content);
      return "Fixed.";
    });
    const { home, run } = await claudeCode(model.url);
    await conductor.run(["install", "claude-code"], { env: { HOME: home } });

    const typed = "/mcp__conductor__debate Should we use Postgres?";
    expect(await run(project, "-p", typed, "--allowedTools", "mcp__conductor__solve")).toBe("Fixed.\n");
    const first = JSON.stringify(model.requests[0]!.body);
    expect(first).toContain("Do not call it for what you can do yourself");
    expect(model.requests[0]!.prompt).toMatch(
      /<command-args>Should we use Postgres\?<[^]*Hold a debate[^]*in <command-args> above\.$/,
    );
    expect(shown).toContain(answer);
    expect(shown).toMatch(/done: \d+ calls, .*\$/);
    expect(shown).toMatch(/Verdict: fixed 1 of 1.*add.test.mjs > adds.*Tested with: node --test/);
    expect(applyPatchIn(shown)).toContain("a + b");
  });

  test("Codex calls solve, polls without approval, and gets text with a patch", async () => {
    const { project, conductor, input, applyPatchIn } = await brokenProject();
    let shown = "";
    const model = await loopbackModel(({ body }) => {
      const result = body.input.findLast(({ type }: any) => type === "function_call_output");
      if (!result) return codexCall("solve", { ...JSON.parse(input), waitSeconds: 0 });
      shown = textOf(result.output);
      const id = /get_run with \{"id":"(\w+)"\}/.exec(shown)?.[1];
      return id ? codexCall("get_run", { id }) : "Fixed.";
    });
    // The user has allowed `solve` alone. Without a terminal, Codex refuses any call that needs approval.
    const { home, run } = await codex(
      model.url,
      "any",
      '[mcp_servers.conductor]\nrequired = true\nstartup_timeout_sec = 60\ntools.solve.approval_mode = "approve"\n',
    );
    await conductor.run(["install", "codex"], { env: { HOME: home } });

    expect(await run(project, "exec", "Fix the test.")).toBe("Fixed.\n");
    expect(model.requests.length).toBeGreaterThan(2);
    expect(JSON.stringify(model.requests[0]!.body)).toContain("Do not call it for what you can do yourself");
    expect(shown).toContain(FIX);
    expect(shown).toMatch(/Verdict: fixed 1 of 1.*add.test.mjs > adds.*Tested with: node --test/);
    expect(applyPatchIn(shown)).toContain("a + b");
  });

  test("Codex, with its default tools, holds a tool conversation through serve", async () => {
    const calls = [
      { id: "a", name: "exec_command", arguments: '{"cmd":"cat note.txt"}' },
      { id: "b", name: "goals__get_goal", arguments: "{}" },
    ];
    const { url, provider, engine } = await served((request) => {
      const call = calls[toolResultsIn(request).length];
      return call ? { toolCalls: [call] } : "All read.";
    });
    const { run } = await codex(url, "conductor-mini");

    const folder = scratch({ "note.txt": "a note on disk" });
    expect(await run(folder, "exec", "--skip-git-repo-check", "Read the note.")).toBe("All read.\n");
    expect(toolResultsIn(provider.requests.at(-1)!).map(({ content }) => content)).toEqual([
      expect.stringContaining("a note on disk"),
      expect.stringMatching(/^\{"goal":/),
    ]);
    expect(engine.runs.store.list({})).toMatchObject([{ status: "done", usage: { calls: 3 } }]);
  });
});
