import { execFile } from "node:child_process";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { CLI, cliHome } from "../support/cli.ts";
import { startHttp, TWO_STEPS } from "./harness.ts";

const run = promisify(execFile);
const SDK_VERSION = "2.4.1";

async function pythonWithSdk() {
  const venv = join(tmpdir(), `recursive-conductor-mcp-${SDK_VERSION}-venv`);
  const python = join(venv, "bin", "python");
  await run(python, ["-c", "import mcp"]).catch(async () => {
    await run("python3", ["-m", "venv", venv]);
    await run(python, ["-m", "pip", "install", "--quiet", "--no-compile", `mcp==${SDK_VERSION}`]);
  });
  return python;
}

test("the official Python SDK solves a task on stdio and HTTP, in the old and the current revision", async () => {
  const { env } = await cliHome(() => "42");
  const [python, { url }] = await Promise.all([pythonWithSdk(), startHttp(env, "--no-token")]);
  const client = fileURLToPath(new URL("python-client.py", import.meta.url));
  const { stdout } = await run(python, [client, process.execPath, CLI, url, JSON.stringify(TWO_STEPS)], {
    env,
  });
  expect(JSON.parse(stdout)).toEqual(
    ["2025-11-25", "2026-07-28", "2025-11-25", "2026-07-28"].map((revision) => ({
      revision,
      answer: "42",
      stored: "done",
      heard: expect.arrayContaining(["step 1.2 strong: finish"]),
    })),
  );
});
