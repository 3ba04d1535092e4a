// The packed tarball, installed as a stranger would install it.
import { execFile, spawn } from "node:child_process";
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { until } from "./mcp/harness.ts";
import { cliHome } from "./support/cli.ts";
import { isPlanning, planText } from "./support/plans.ts";
import { scratch } from "./support/scratch.ts";

const root = fileURLToPath(new URL("..", import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "un paquet é 包 "));
const bin = join(folder, "node_modules", ".bin", "conductor");
const run = (program: string, args: string[], env = {}) =>
  promisify(execFile)(program, args, { cwd: folder, env: { ...process.env, ...env } });
const home = () =>
  cliHome((request) => (isPlanning(request) ? planText([0, "Answer."]) : "42"), { limits: { rounds: 1 } });
let packed: string[];

beforeAll(async () => {
  const { stdout } = await run("npm", ["pack", root, "--json", "--ignore-scripts"]);
  const [{ filename, files }] = JSON.parse(stdout.slice(stdout.indexOf("[")));
  packed = files.map(({ path }: { path: string }) => path);
  writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
  await run("npm", ["install", `./${filename}`, "--no-audit", "--no-fund", "--prefer-offline"]);
});
afterAll(() => rmSync(folder, { recursive: true, force: true }));

test("holds only what users need, and brings no optional part", () => {
  expect(packed.filter((path) => !/^(dist|prompts)\//.test(path)).sort()).toEqual([
    "CHANGELOG.md",
    "LICENSE",
    "README.md",
    "package.json",
  ]);
  expect(packed).toContain("dist/config.schema.json");
  for (const optional of ["node-llama-cpp", "bullmq", "ioredis"])
    expect(existsSync(join(folder, "node_modules", optional))).toBe(false);
});

test("solves a task", async () => {
  expect((await run(bin, ["solve", "6 times 7?"], (await home()).env)).stdout).toBe("42\n");
});

test("tests a patch in a project, and applies it", async () => {
  const patch = "```diff\n--- a/n.txt\n+++ b/n.txt\n@@ -1 +1 @@\n-41\n+42\n```";
  const { env } = await cliHome(() => patch);
  const project = scratch({ "n.txt": "41\n" });
  const check = `node -e "process.exit(Number(fs.readFileSync('n.txt')) - 42)"`;
  const { stdout } = await run(
    bin,
    ["solve", "Fix it", "--project", project, "--check", check, "--json"],
    env,
  );
  await run(bin, ["apply", JSON.parse(stdout).id], env);
  expect(readFileSync(join(project, "n.txt"), "utf8")).toBe("42\n");
});

test("says how to add each optional part", async () => {
  const failure = (args: string[], env?: object) => run(bin, args, env).catch((error) => error);
  expect((await failure(["solve", "t"])).stderr).toMatch(/npm install .*node-llama-cpp/);
  const runner = await failure(["runner", "--queue", "redis://127.0.0.1:1"], (await home()).env);
  expect(runner.stderr).toMatch(/npm install .*bullmq/);
});

test("serves MCP", async () => {
  const client = new Client({ name: "test", version: "1" });
  onTestFinished(() => client.close());
  await client.connect(new StdioClientTransport({ command: bin, args: ["mcp"], env: (await home()).env }));
  const result = await client.callTool({ name: "solve", arguments: { task: "6 times 7?" } });
  expect(result.structuredContent).toMatchObject({ status: "done", answer: "42" });
});

test("serves the viewer", async () => {
  const server = spawn(bin, ["serve", "--port", "0"], { env: { ...process.env, ...(await home()).env } });
  onTestFinished(() => void server.kill("SIGKILL"));
  let said = "";
  server.stderr.on("data", (text) => (said += text));
  const [, url = "", token] = await until(() => /(http:\S+)#token=(\w+)\n/.exec(said));
  const page = await fetch(url, { headers: { authorization: `Bearer ${token}` } });
  expect(page.status).toBe(200);
  expect((await page.text()).length).toBeGreaterThan(100_000);
});

test("runs the library example", async () => {
  copyFileSync(join(root, "examples", "library", "own-pool.mjs"), join(folder, "own-pool.mjs"));
  expect((await run(process.execPath, ["own-pool.mjs"])).stdout).toBe("done: 36, in 7 calls\n");
});

test("has types that compile strictly, and that catch a mistake", async () => {
  mkdirSync(join(folder, "typed"));
  writeFileSync(
    join(folder, "typed", "use.ts"),
    `import { createConductor, type Result, tool, type Worker } from "recursive-conductor";
     import { z } from "zod";
     const echo: Worker = { name: "echo", run: ({ prompt }) => prompt };
     const conductor = await createConductor({ workers: [echo, { name: "gpt", provider: "openai", model: "m" }] });
     export const result: Result = await conductor.solve("task", { depth: 2, usd: 0.5 });
     const schema = z.object({ n: z.number() });
     const tools = [tool({ name: "next", parameters: schema, run: ({ n }) => n + 1 })];
     export const n: number | undefined = (await conductor.solve("task", { schema, tools })).object?.n;
     // @ts-expect-error The object has the schema's type.
     export const text: string | undefined = (await conductor.solve("task", { schema })).object?.n;
     // @ts-expect-error A hosted worker needs a model.
     await createConductor({ workers: [{ name: "gpt", provider: "openai" }] });`,
  );
  const types = ["--types", "node", "--typeRoots", join(root, "node_modules", "@types")];
  const flags = ["--noEmit", "--strict", "--module", "nodenext", "--target", "es2023", ...types];
  const checked = await run(join(root, "node_modules", ".bin", "tsc"), [...flags, "typed/use.ts"]).catch(
    (error) => error,
  );
  expect(checked.stdout).toBe("");
});
