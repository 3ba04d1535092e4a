import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { firstSandbox } from "../../src/sandbox/find-sandbox.ts";
import { remedyFor } from "../../src/sandbox/remedy.ts";
import { seatbeltSandboxes } from "../../src/sandbox/seatbelt.ts";
import { faultOf } from "../../src/sandbox/self-test.ts";
import { UNCONFINED } from "../../src/sandbox/unconfined.ts";
import { scratch } from "../support/scratch.ts";
import { CONDUCTOR_HOME, machine } from "./harness.ts";

test("the self-test refuses a sandbox that confines nothing", async () => {
  expect(await faultOf(UNCONFINED, process.env)).toBe("a hidden file can be read");
});

test("with no sandbox, the error has the cause and the way out", async () => {
  const folder = scratch({ bwrap: "#!/bin/sh\necho 'bwrap: no namespaces' >&2; exit 1" });
  chmodSync(join(folder, "bwrap"), 0o755);
  await expect(firstSandbox(["bubblewrap"], { PATH: folder }, CONDUCTOR_HOME)).rejects.toMatchObject({
    code: "missing_dependency",
    message: expect.stringMatching(/bwrap: no namespaces.*--sandbox none/),
  });
});

test.each([
  [{ platform: "win32" as const }, "WSL 2"],
  [{ isRestricted: true }, "bwrap-userns-restrict"],
  [{ isRestricted: true, isContainer: true }, "--security-opt seccomp=unconfined"],
  [{}, "apt install bubblewrap"],
])("%j is mended by %s", (system, step) => {
  expect(remedyFor({ platform: "linux", isContainer: false, isRestricted: false, ...system })).toContain(
    step,
  );
});

test("no sandbox still withholds providers' keys and git's locations, unless they are granted", async () => {
  const env = { OPENAI_API_KEY: "a", GEMINI_API_KEY: "b", GIT_DIR: "c", MINE: "d" };
  const { stdout } = await machine(UNCONFINED).run(["env"], { env, grants: { env: ["GEMINI_API_KEY"] } });
  expect(stdout.match(/^\w+=[a-d]$/gm)?.sort()).toEqual(["GEMINI_API_KEY=b", "MINE=d"]);
});

test("the profile for macOS allows the copy, and opens the network only when granted", async () => {
  const [sandbox = UNCONFINED] = await seatbeltSandboxes({}, CONDUCTOR_HOME);
  const { at, access } = machine(sandbox);
  const lineFor = async (network: boolean) =>
    (await sandbox.confine(["true"], access({ grants: { network } }))).command.join(" ");
  const line = await lineFor(false);
  expect(line).toMatch(/^\/bin\/sh -c exec \/usr\/bin\/env .*\/usr\/bin\/sandbox-exec/);
  expect(line).toContain(`(subpath "${at("copy")}")`);
  expect(line).not.toContain(`(subpath "${at("home")}")`);
  expect(line).not.toContain("(allow network*)");
  expect(await lineFor(true)).toContain("(allow network*)");
});
