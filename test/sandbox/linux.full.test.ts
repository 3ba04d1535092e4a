// Needs bubblewrap 0.11, user namespaces, Landlock, Perl, Python and util-linux's `script`.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chmodSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { firstSandbox } from "../../src/sandbox/find-sandbox.ts";
import { quoted } from "../../src/sandbox/launcher.ts";
import { findScope } from "../../src/sandbox/scope.ts";
import { faultOf } from "../../src/sandbox/self-test.ts";
import { loopbackCommand } from "../../src/sandbox/unshare.ts";
import { findProgram } from "../../src/system/find-program.ts";
import { startedWith } from "../../src/system/processes.ts";
import { runProcess } from "../../src/system/run-process.ts";
import { scratch } from "../support/scratch.ts";
import { calling, CONDUCTOR_HOME, LINUX_BACKENDS, machine, service } from "./harness.ts";

const sandboxOf = (backend: (typeof LINUX_BACKENDS)[number]) =>
  firstSandbox([backend], process.env, CONDUCTOR_HOME);

test("the self-test refuses a sandbox that claims more than it does", async () => {
  const claims = { ...(await sandboxOf("Landlock")), confines: { files: true, network: true } };
  expect(await faultOf(claims, process.env)).toBe("the host's loopback can be reached");
});

test.each(LINUX_BACKENDS)("%s keeps a command from the terminal", async (backend) => {
  const sandbox = await sandboxOf(backend);
  const greeting = ["sh", "-c", "echo reached > /dev/tty; echo end"];
  const { command, cwd, env, release } = await sandbox.confine(greeting, machine(sandbox).access());
  const onTerminal = (words: readonly string[]) =>
    execFileSync("script", ["-qec", quoted(words), "/dev/null"], { cwd, env, encoding: "utf8" }).match(
      /reached|end/g,
    );
  expect([onTerminal(greeting), onTerminal(command)]).toEqual([["reached", "end"], ["end"]]);
  await release();
});

test.each(LINUX_BACKENDS)("%s ends a command whose parent is killed", async (backend) => {
  const sandbox = await sandboxOf(backend);
  const id = randomUUID();
  const access = machine(sandbox).access({ env: { ID: id }, grants: { env: ["ID"] } });
  const { command, cwd, env, release } = await sandbox.confine(["sh", "-c", "echo; exec sleep 100"], access);
  const parent = spawn("sh", ["-c", '"$@"; exit', "sh", ...command], { cwd, env });
  await once(parent.stdout, "data");
  parent.kill("SIGKILL");
  await expect.poll(() => startedWith("ID", id)).toEqual([]);
  await release();
});

test.each(["ip", "perl", "python3"])("%s brings up a new loopback", async (name) => {
  const isUp = (before: string[]) =>
    spawnSync("unshare", ["-Urn", "sh", "-c", `${quoted(before)} && ip link show lo`], {
      encoding: "utf8",
    }).stdout.includes(",UP");
  expect([isUp(["true"]), isUp(await loopbackCommand(process.env, [name]))]).toEqual([false, true]);
});

test("with an older Landlock, a filter keeps a command from Unix sockets but not from TCP", async () => {
  const socket = `${scratch()}/socket`;
  await service("unix", socket);
  const scope = (await findScope(process.env, 4))?.([]) ?? [];
  const call = async (start: string[], place: string | number) =>
    (await runProcess({ command: [...start, ...calling(place)], env: process.env })).stdout;
  expect([
    await call([], socket),
    await call(scope, socket),
    await call(scope, await service("tcp")),
  ]).toEqual(["unix", "", "tcp"]);
});

test("a bubblewrap from before overlays is used without them", async () => {
  const real = await findProgram("bwrap", process.env);
  const folder = scratch({
    bwrap: `#!/bin/sh\ncase "$*" in *--overlay-src*) exit 1;; esac\nexec ${real} "$@"`,
  });
  chmodSync(`${folder}/bwrap`, 0o755);
  const sandbox = await firstSandbox(
    ["bubblewrap"],
    { PATH: `${folder}:${process.env.PATH}` },
    CONDUCTOR_HOME,
  );
  expect([sandbox.overlays, (await sandboxOf("bubblewrap")).overlays]).toEqual([false, true]);
});

test.each(LINUX_BACKENDS)(
  "%s shows what is granted on another file system, or everything",
  async (backend) => {
    const folder = mkdtempSync("/dev/shm/conductor-");
    onTestFinished(() => rmSync(folder, { recursive: true }));
    writeFileSync(`${folder}/a`, "a");
    const { read } = machine(await sandboxOf(backend));
    expect(await read([`${folder}/a`], { grants: { read: [folder] } })).toBe("a");
    const here = fileURLToPath(import.meta.url);
    expect(await read([here, "/etc/passwd"], { grants: { read: ["/", here] } })).toMatch(
      /^\/\/ Needs[^]*root:/,
    );
  },
);
