// Needs `npm ci --prefix .ci/mcp-tools`, and Node 22 or later: this one, or the one that MCP_TOOLS_NODE names.
import { execFile } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { cliHome } from "../support/cli.ts";
import { scratch } from "../support/scratch.ts";
import { startHttp, TWO_STEPS } from "./harness.ts";

const run = promisify(execFile);

function runTool(name: string, args: string[]) {
  const tool = fileURLToPath(new URL(`../../.ci/mcp-tools/node_modules/.bin/${name}`, import.meta.url));
  const home = scratch();
  return run(process.env.MCP_TOOLS_NODE || process.execPath, [tool, ...args], {
    cwd: home,
    env: { PATH: process.env.PATH, HOME: home, MCP_INSPECTOR_SECRET_STORE: "memory" },
  });
}

/** The other scenarios call the suite's own sample tools, or use a capability that this server does not declare. */
const IN_BOTH = [
  "tools-list",
  "resources-list",
  "prompts-list",
  "dns-rebinding-protection",
  "server-sse-multiple-streams",
];
const GENERAL_SCENARIOS = {
  "2025-11-25": [...IN_BOTH, "server-initialize", "server-session-lifecycle", "ping"],
  "2026-07-28": [
    ...IN_BOTH,
    "server-stateless",
    "caching",
    "http-header-validation",
    "sep-2164-resource-not-found",
  ],
};
const NEEDS_A_SAMPLE_TOOL = /^Not testable: server does not list the diagnostic tool 'test_/;

test.each(Object.entries(GENERAL_SCENARIOS))(
  "the conformance suite's general scenarios pass for %s",
  async (revision, scenarios) => {
    const { url } = await startHttp({ CONDUCTOR_HOME: scratch() }, "--no-token");
    const results = scratch();
    // It exits 1 for the other scenarios, so the verdicts are read from its files.
    const flags = ["--url", url, "--requirements", revision, "--output-dir", results];
    const { stderr } = await runTool("conformance", ["server", ...flags]).catch((failure) => failure);

    for (const scenario of scenarios) {
      const folder = readdirSync(results).find((name) => name.startsWith(`server-${scenario}-20`));
      expect(folder, `${scenario} did not run. ${stderr.slice(-500)}`).toBeDefined();
      const checks: any[] = JSON.parse(readFileSync(join(results, folder!, "checks.json"), "utf8"));
      expect(checks.map(({ status }) => status)).toContain("SUCCESS");
      const faults = checks.filter(
        ({ status, errorMessage }) =>
          ["FAILURE", "WARNING"].includes(status) && !NEEDS_A_SAMPLE_TOOL.test(errorMessage),
      );
      expect(faults).toEqual([]);
    }
  },
);

test.each(["legacy", "modern"])(
  "in the %s era, the Inspector starts the entry of `install`, finds its schemas portable, and solves",
  async (era) => {
    const home = await cliHome(() => "42");
    const config = join(scratch(), "mcp.json");
    writeFileSync(config, (await home.run(["install", "cursor", "--print"])).stdout);
    const flags = ["--cli", "--config", config, "--server", "conductor", "--protocol-era", era];
    const inspect = (...args: string[]) => runTool("mcp-inspector", [...flags, "--method", ...args]);

    const listed = await inspect("tools/list", "--strict");
    expect(JSON.parse(listed.stdout).tools).toHaveLength(6);
    expect(listed.stderr).not.toContain("Issue:");
    const input = JSON.stringify(TWO_STEPS);
    const solved = await inspect("tools/call", "--tool-name", "solve", "--tool-args-json", input);
    expect(JSON.parse(solved.stdout).structuredContent).toMatchObject({ status: "done", answer: "42" });
  },
);
