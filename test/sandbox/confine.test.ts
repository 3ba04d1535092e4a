import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import type { Mount } from "../../src/sandbox/sandbox.ts";
import { startedWith } from "../../src/system/processes.ts";
import { calling, CONDUCTOR_HOME, machine, service, workingSandboxes } from "./harness.ts";

describe.each(await workingSandboxes())("$name", (sandbox) => {
  test("passes on arguments, input, output and the exit code unchanged", async () => {
    const odd = 'it\'s "$a"\n*';
    const command = ["sh", "-c", 'cat; printf %s "$1" >&2; exit 7', "sh", odd];
    const result = await machine(sandbox).run(command, { stdin: "ïn\n" });
    expect(result).toMatchObject({ exitCode: 7, stdout: "ïn\n", stderr: odd });
  });

  test("keeps writes in the copy, the temporary folder, the cache and what is granted", async () => {
    const { at, run } = machine(sandbox, { "home/notes": "mine", "home/out/old": "", "home/data/old": "" });
    const targets = `a "$TMPDIR/b" "$XDG_CACHE_HOME/c" "${at("home")}/out/d" "${at("home")}/data/e" "${at("home")}/notes"`;
    await run(`for file in ${targets}; do echo x > "$file"; done; rm "${at("home/data/old")}"`, {
      grants: { write: [at("home/out")], read: [at("home/data")] },
    });
    expect(["copy/a", "temp/b", "cache/c", "home/out/d"].filter((name) => !existsSync(at(name)))).toEqual([]);
    expect([readdirSync(at("home/data")), readdirSync(at("home/project"))]).toEqual([["old"], []]);
    expect(readFileSync(at("home/notes"), "utf8")).toBe("mine");
  });

  test("shows toolchains and package caches, but no credential, original or other file", async () => {
    const shown = [
      ".cargo/registry/a",
      ".m2/repository/b",
      "go/pkg/mod/c",
      "bin/tool",
      "sdk/lib/d",
      ".cargo/config",
    ];
    const hidden = [
      ".cargo/credentials.toml",
      ".m2/settings.xml",
      ".npmrc",
      ".ssh/id_rsa",
      "notes",
      "bin/.env",
      "sdk/notes",
      ".local/share/keyrings/login",
      "project/.env",
      "project/bin/tool",
    ];
    const files = Object.fromEntries([...shown, ...hidden].map((name) => [`home/${name}`, `${name}\n`]));
    const { at, read } = machine(sandbox, {
      ...files,
      "home/.cargo/config.toml": 'token = "abc"',
      "home/sdk/bin/x": "",
      "home/.local/bin/x": "",
    });
    const folders = ["bin", "sdk/bin", ".local/bin", ".cargo/bin", "project/bin", ".", ".."];
    const PATH = [...folders.map((name) => at("home", name)), "/usr/bin:/bin"].join(":");
    const paths = [...shown, ...hidden, ".cargo/config.toml"].map((name) => at("home", name));
    expect(await read([...paths, "/etc/shadow"], { env: { PATH } })).toBe(`${shown.join("\n")}\n`);
  });

  test("hides the original and the conductor's home inside a granted folder", async () => {
    const { at, read } = machine(sandbox, { "home/notes": "notes", "home/project/.env": "secret" });
    writeFileSync(join(CONDUCTOR_HOME, "keys"), "key");
    const paths = [at("home/notes"), at("home/project/.env"), join(CONDUCTOR_HOME, "keys")];
    const grants = { read: [at("home"), at("home/project/.env")] };
    expect(await read(paths, { grants, env: { PATH: `${CONDUCTOR_HOME}:/usr/bin:/bin` } })).toBe("notes");
  });

  test("hides an original that lies among the system's folders", async () => {
    const { run } = machine(sandbox);
    expect((await run("ls /usr/share")).stdout).not.toBe("");
    expect(await run("ls /usr/share; echo end", { originals: ["/usr/share"] })).toMatchObject({
      stdout: "end\n",
    });
  });

  test("follows a trusted command to its venv and interpreter, but not a project's link to a private file", async () => {
    const { at, run } = machine(sandbox, {
      "home/pythons/3.12.1/bin/python3": '#!/bin/sh\ncat "$1"',
      "home/pythons/3.12.1/lib/os.py": "library",
      "home/venv/pyvenv.cfg": "",
      "home/venv/bin/activate": "",
      "home/notes": "private",
    });
    symlinkSync("3.12.1", at("home/pythons/3.12"));
    symlinkSync(at("home/pythons/3.12/bin/python3"), at("home/venv/bin/python"));
    symlinkSync(at("home/notes"), at("home/project/check.sh"));
    const line = `"${at("home/venv/bin/python")}" "${at("home/pythons")}/3.12/lib/os.py"; cat "${at("home/notes")}"`;
    const trustedCommands = [["sh", "-c", ". ~/venv/bin/activate && sh ./check.sh"]];
    expect((await run(line, { trustedCommands })).stdout).toBe("library");
    expect((await run(line)).stdout).toBe("");
  });

  test("gives only harmless and granted variables", async () => {
    const env = {
      GITHUB_TOKEN: "a",
      MINE: "b",
      LANG: "xx_XX.UTF-8",
      HTTPS_PROXY: "http://proxy.invalid",
      HTTP_PROXY: "http://me:hunter2@proxy.invalid",
      LD_LIBRARY_PATH: "/usr/lib::lib",
    };
    const { stdout, stderr } = await machine(sandbox).run(["env"], {
      env,
      grants: { env: ["MINE"], network: true },
    });
    expect(stdout.split("\n")).toEqual(
      expect.arrayContaining([
        "MINE=b",
        "LANG=xx_XX.UTF-8",
        "HTTPS_PROXY=http://proxy.invalid",
        "LD_LIBRARY_PATH=/usr/lib",
      ]),
    );
    expect(stdout).not.toMatch(/GITHUB_TOKEN|hunter2|GOPROXY=off/);
    expect(stderr).toBe("");
  });

  test("leaves no process behind, even a detached one", async () => {
    const id = randomUUID();
    const script = "child_process.spawn('sleep', ['60'], { detached: true, stdio: 'ignore' }).unref()";
    const result = await machine(sandbox).run([process.execPath, "-e", script], {
      env: { ID: id },
      grants: { env: ["ID"] },
    });
    expect(result.exitCode).toBe(0);
    await expect.poll(() => startedWith("ID", id)).toEqual([]);
  });

  test.skipIf(/signals|Unix sockets/.test(sandbox.warnings?.join() ?? ""))(
    "keeps a command from other processes and their sockets",
    async () => {
      const { at, run } = machine(sandbox);
      const other = spawn("sleep", ["60"], { env: { PATH: process.env.PATH, KEY: "secret" } });
      onTestFinished(() => void other.kill());
      const { stdout } = await run(
        `cat /proc/${other.pid}/environ; kill -0 ${other.pid} && echo reached; echo end`,
      );
      expect(stdout).toBe("end\n");
      await service("hello", at("socket"));
      expect(await run(calling(at("socket")))).toMatchObject({ stdout: "", stderr: "." });
    },
  );

  test.runIf(sandbox.confines.network)(
    "reaches only the granted ports, or all with the network",
    async () => {
      const { run } = machine(sandbox);
      const [database, other] = [await service("database"), await service("other")];
      expect(await run(calling(database))).toMatchObject({ stdout: "", stderr: "." });
      const grants = { ports: [database] };
      expect((await run(calling(database, other), { grants })).stdout).toBe("database");
      expect(await run("cat; exit 3", { grants, stdin: "in" })).toMatchObject({ exitCode: 3, stdout: "in" });
      expect((await run(calling(other), { grants: { network: true } })).stdout).toBe("other");
    },
  );

  test.runIf(sandbox.mounts)(
    "shows a single file in the copy, which a command cannot change or uncover",
    async () => {
      const { at, cwd, run } = machine(sandbox, { "home/project/local.json": "mine" });
      const source = at("home/project/local.json");
      const mounts: Mount[] = [{ source, path: join(cwd, "config/local.json"), mode: "read" }];
      const line = "cd config; echo x > local.json; chmod 0 local.json; umount local.json; cat local.json";
      expect((await run(line, { mounts })).stdout).toBe("mine");
      expect(readFileSync(source, "utf8")).toBe("mine");
    },
  );

  test.runIf(sandbox.mounts)("makes no mount point through a link that an earlier command left", async () => {
    const { at, cwd, run } = machine(sandbox, { "modules/a": "" });
    mkdirSync(at("outside"));
    symlinkSync(at("outside"), at("copy/app"));
    const mounts: Mount[] = [{ source: at("modules"), path: join(cwd, "app/node_modules"), mode: "read" }];
    expect((await run("true", { mounts })).exitCode).toBe(0);
    expect(readdirSync(at("outside"))).toEqual([]);
  });

  test.runIf(sandbox.overlays)(
    "keeps an overlay's changes for the next command, and apart from its source",
    async () => {
      const { at, cwd, run } = machine(sandbox, { "a,b:c/old": "old", "a,b:c/gone": "" });
      mkdirSync(at("changes"));
      const mounts: Mount[] = [
        { source: at("a,b:c"), path: join(cwd, "deps"), mode: "overlay", changes: at("changes") },
      ];
      await run("printf new > deps/old; rm deps/gone", { mounts });
      expect((await run("ls deps; cat deps/old", { mounts })).stdout).toBe("old\nnew");
      expect([readdirSync(at("a,b:c")), readFileSync(at("a,b:c/old"), "utf8")]).toEqual([
        ["gone", "old"],
        "old",
      ]);
    },
  );

  test.runIf(sandbox.overlays)(
    "lets a tool add to a package cache when online, but not to the user's",
    async () => {
      const { at, run } = machine(sandbox, { "home/go/pkg/mod/old": "" });
      const { stdout } = await run('touch "$GOMODCACHE/new"; ls "$GOMODCACHE"', {
        grants: { network: true },
      });
      expect([stdout, readdirSync(at("home/go/pkg/mod"))]).toEqual(["new\nold\n", ["old"]]);
    },
  );
});
