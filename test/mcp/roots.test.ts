import { symlinkSync, writeFileSync } from "node:fs";
import { join, parse } from "node:path";
import { expect, test } from "vitest";
import { cliHome } from "../support/cli.ts";
import { isPlanning, planText } from "../support/plans.ts";
import { scratch } from "../support/scratch.ts";
import { connect, REVISIONS, serveHttp, TWO_STEPS } from "./harness.ts";

const attaching = (...files: string[]) => ({ ...TWO_STEPS, files });

test.each(REVISIONS)(
  "a client of the %s revision attaches from its roots, and from nowhere else",
  async (revision) => {
    const { env, server } = await cliHome(() => "42");
    const [root, outside] = [scratch({ "src/a b.ts": "const inside = 1;" }), scratch({ "b.txt": "outside" })];
    symlinkSync(outside, join(root, "link"), "junction");
    const { call } = await connect({ env, revision, roots: [root], cwd: scratch() });

    for (const path of [join(outside, "b.txt"), "link/b.txt"]) {
      expect((await call("solve", attaching(path))).text).toContain("outside the allowed folders");
    }
    for (const project of [outside, "link", ".."]) {
      for (const tool of ["solve", "plan"]) {
        expect((await call(tool, { task: "Look.", project })).text).toContain("outside the allowed folders");
      }
    }
    expect(server.requests).toEqual([]);
    expect((await call("solve", attaching("src/*.ts"))).data.status).toBe("done");
    expect(server.requests[0]?.prompt).toMatch(/src\/a b\.ts[^]*const inside = 1;/);
  },
);

test.each(REVISIONS)(
  "from a client of the %s revision, a bare path counts and an odd root is skipped alone",
  async (revision) => {
    const { env } = await cliHome(() => "42");
    const [bare, good] = [scratch({ "a%20b.txt": "one" }), scratch({ "b.txt": "two" })];
    const odd = [{ uri: "vscode-vfs://github/me/app" }, { uri: "src" }, { name: "no uri" }, null];
    const { call } = await connect({ env, revision, roots: [...odd, { uri: bare }, good], cwd: scratch() });
    expect((await call("solve", attaching("a%20b.txt", join(good, "b.txt")))).data.status).toBe("done");
  },
);

test("the project folder, the config's allow and --allow are open too", async () => {
  const [cwd, inConfig, inFlag] = ["one", "two", "three"].map((name) => scratch({ "a.txt": `text ${name}` }));
  const { env, server } = await cliHome(() => "42", { allow: [inConfig] });
  const { call } = await connect({ env, cwd, args: ["--allow", inFlag!] });
  await call("solve", attaching("a.txt", join(inConfig!, "a.txt"), join(inFlag!, "a.txt")));
  expect(server.requests[0]?.prompt).toMatch(/text one[^]*text two[^]*text three/);
});

test("the user's home and the file system's root are never open", async () => {
  const home = scratch({ "diary.txt": "private" });
  const { env } = await cliHome(() => "42", { allow: ["~"] });
  const { call } = await connect({
    env: { ...env, HOME: home, USERPROFILE: home },
    args: [],
    cwd: home,
    roots: [home, parse(home).root],
  });
  expect((await call("solve", attaching("diary.txt"))).text).toContain("there are none");
});

test("over HTTP, a client cannot open a folder of the server by naming it as a root", async () => {
  const { env } = await cliHome(() => "42");
  const root = scratch({ "a.txt": "text" });
  const { call } = await connect({ url: await serveHttp(env), roots: [root] });
  expect((await call("solve", attaching(join(root, "a.txt")))).text).toContain("outside the allowed folders");
});

test.skipIf(process.platform === "win32")(
  "a path from another system is refused by name, and never rewritten or skipped",
  async () => {
    const { env, server } = await cliHome(() => "42");
    const { call } = await connect({ env, cwd: scratch({ "a b/x.ts": "text" }) });
    for (const path of ["C:\\a b\\x.ts", "/mnt/c/a b/x.ts"]) {
      expect(await call("solve", attaching(path))).toMatchObject({
        isError: true,
        text: expect.stringContaining(`Cannot attach ${path}:`),
      });
    }
    expect(server.requests).toEqual([]);
  },
);

test("a folder is attached without what it must not send, and plan says who would get what", async () => {
  const { env, server, home, config } = await cliHome((request) =>
    isPlanning(request) ? planText([1, "read"], [0, "look", [0]]) : "42",
  );
  const workers = config.workers.map((worker) => ({ ...worker, vision: worker.name === "strong" }));
  writeFileSync(join(home, "config.json"), JSON.stringify({ workers }));
  const cwd = scratch({
    "app/.gitignore": "built.js",
    "app/built.js": "ignored text",
    "app/.env": "secret text",
    "app/main.ts": "first\nsecond",
    "app/shot.png": Buffer.from("89504e470d0a1a0a0000000d4948445200000001000000010806000000", "hex"),
  });
  const { call } = await connect({ env, cwd });

  const { data } = await call("plan", { task: "Review.", files: ["app"] });
  expect(data.recipients).toMatchObject([
    { worker: "strong", role: "planner", images: [] },
    { worker: "strong", role: "step", images: ["app/shot.png"] },
    { worker: "cheap", role: "step", images: [], files: expect.arrayContaining(["app/main.ts"]) },
  ]);

  const { text } = await call("solve", attaching("app"));
  expect(text).toMatch(/Not attached: app\/\.env .*app\/built\.js/);
  const sent = server.requests.map(({ body }) => JSON.stringify(body));
  expect(sent.join()).not.toMatch(/ignored text|secret text/);
  expect(sent.map((body) => body.includes("data:image/png"))).toEqual([false, false, true]);
  expect(server.requests[1]?.prompt).toMatch(/app\/main\.ts[^]*2\W+second/);
});
