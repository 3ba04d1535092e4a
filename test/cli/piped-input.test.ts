import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { CLI, cliHome } from "../support/cli.ts";
import { scratch } from "../support/scratch.ts";

async function oneStep(meanwhile = async () => {}) {
  const home = await cliHome(() => meanwhile().then(() => "Fine."));
  const plan = join(scratch({ plan: 'model_id = [0]\nsubtasks = ["Answer."]\naccess_list = [[]]' }), "plan");
  return { ...home, solve: ["solve", "--plan", plan], sent: () => JSON.stringify(home.server.requests) };
}

test.each([[[]], [["--file", "-"]]])("what is piped is attached, with %j", async (flags) => {
  const { run, solve, sent } = await oneStep();
  expect(await run([...solve, "Review this", ...flags], { stdin: "+piped line\n" })).toMatchObject({
    code: 0,
  });
  expect(sent()).toContain("1\\t+piped line");
});

test.each([
  [["Review this", "--file", "-"], "", /stdin: it is empty/],
  [["-", "--file", "-"], "A task", /already holds the task/],
  [["Review this"], "\0\0\0\0", /stdin: it is binary/],
])("%j with %j on stdin is an error", async (args, stdin, message) => {
  const { call, solve } = await oneStep();
  expect((await call([...solve, ...args], { stdin })).stderr).toMatch(message);
});

test("an open stdin that stays silent is given up, with a warning", async () => {
  const { env, solve } = await oneStep();
  const child = spawn(process.execPath, [CLI, ...solve, "Why?"], { env: { ...process.env, ...env } });
  onTestFinished(() => void child.kill("SIGKILL"));
  const stderr = child.stderr.toArray();
  expect((await once(child, "close"))[0]).toBe(0);
  expect((await stderr).join("")).toMatch(/Nothing came on stdin/);
});

test.skipIf(process.platform === "win32")("a shell's <(command) is attached", async () => {
  const { env, solve, sent } = await oneStep();
  const script = '"$@" --file <(echo substituted) </dev/null';
  await promisify(execFile)("bash", ["-c", script, "-", process.execPath, CLI, ...solve, "Why?"], {
    env: { ...process.env, ...env },
  });
  expect(sent()).toContain("1\\tsubstituted");
});

test.skipIf(process.platform === "win32")(
  "a shell loop runs every task, and a file that nobody has read is attached",
  async () => {
    const { env, solve, server } = await oneStep();
    const script = 'while read t; do "$@" "$t"; done < tasks.txt; "$@" Whole < tasks.txt';
    await promisify(execFile)("sh", ["-c", script, "-", process.execPath, CLI, ...solve], {
      cwd: scratch({ "tasks.txt": "One\nTwo\nThree\n" }),
      env: { ...process.env, ...env },
    });
    const sent = server.requests.map(({ prompt }) => prompt.match(/One|Two|Three|Whole/g)?.join());
    expect(sent).toEqual(["One", "Two", "Three", "One,Two,Three,Whole"]);
  },
);

test("a run whose piped input comes too late is not done", async () => {
  const { env, solve } = await oneStep(async () => {
    child.stdin.write("slow output\n");
    await vi.waitFor(() => expect(stderr).toContain("after the run had begun"), 20_000);
  });
  const child = spawn(process.execPath, [CLI, ...solve, "Why?"], { env: { ...process.env, ...env } });
  onTestFinished(() => void child.kill("SIGKILL"));
  let stderr = "";
  child.stderr.on("data", (text) => (stderr += text));
  expect((await once(child, "close"))[0]).toBe(3);
});

test.skipIf(process.platform !== "linux")("a shell's slow pipeline is waited for", async () => {
  const { env, solve, sent } = await oneStep();
  await promisify(execFile)(
    "sh",
    ["-c", '(sleep 4; echo late) | "$@"', "-", process.execPath, CLI, ...solve, "Why?"],
    {
      env: { ...process.env, ...env },
    },
  );
  expect(sent()).toContain("1\\tlate");
});
