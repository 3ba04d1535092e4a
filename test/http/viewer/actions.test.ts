import { mkdirSync, realpathSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import type { Config } from "../../../src/index.ts";
import { lists } from "../../support/plans.ts";
import { scratch } from "../../support/scratch.ts";
import { never, scripted } from "../../support/scripted.ts";
import { servedScripts } from "../../viewer/served.ts";
import { raw } from "../harness.ts";

const ONE_STEP = { plan: lists(["scout", "Answer."]) };
const PASSES = { command: [process.execPath, "-e", ""] };

async function page(config: Config = {}, token?: string) {
  const server = await servedScripts({ workers: [scripted("scout")], ...config }, token);
  async function post(path: string, body: unknown = {}, headers = {}) {
    const response = await raw(`${server.url}/api/runs${path}`, headers, JSON.stringify(body));
    return { status: response.status, body: JSON.parse(response.body) };
  }
  const get = async (path: string): Promise<any> => (await fetch(`${server.url}/api${path}`)).json();
  return { ...server, post, get };
}

describe("the viewer's actions", () => {
  it("tell the page its ceiling, folders and checks, but no check's command", async () => {
    const folder = realpathSync(scratch());
    const { get } = await page({ limits: { usd: 2 }, allow: [folder], checks: { unit: PASSES } });
    expect(await get("/settings")).toEqual({
      maxUsd: 2,
      folders: [folder, realpathSync(".")],
      checks: ["unit"],
    });
  });

  it("try a run again with the same request, held to the config's budget", async () => {
    const project = realpathSync(scratch());
    const checks = { unit: { ...PASSES, inProject: true } };
    const { start, post, engine } = await page({ limits: { usd: 2 }, allow: [project], checks });
    const earlier = await (await start("First.", ONE_STEP)).ended;
    const options = { ...ONE_STEP, project, check: "unit", rounds: 1, usd: 9, continue: earlier.id };
    const { run, ended } = await start("Second.", options);
    await ended;
    const { status, body } = await post(`/${run.id}/again`);
    expect(status).toBe(201);
    expect(body.id).not.toBe(run.id);
    const { spec } = run.record;
    expect(spec.task.instructions).toContain("The user's check is");
    expect(engine.runs.record(body.id).spec).toEqual({ ...spec, limits: { ...spec.limits, usd: 2 } });
  });

  it("raise a limit up to the config's, and no further", async () => {
    const { start, post, engine } = await page({ limits: { calls: 3 } });
    const plan = lists(["scout", "Look."], ["scout", "Answer.", [0]]);
    const { id } = await (await start("Why?", { plan, calls: 1 })).ended;
    const refused = await post(`/${id}/resume`, { calls: 4 });
    expect([refused.status, refused.body.error.message]).toEqual([400, expect.stringContaining("at most 3")]);
    expect((await post(`/${id}/resume`, { depth: 9 })).status).toBe(400);
    expect((await post(`/${id}/resume`, { calls: 3 })).status).toBe(200);
    expect((await engine.runs.wait(id, 30)).status).toBe("done");
    expect(engine.runs.record(id).spec.limits.calls).toBe(3);
    expect((await post(`/${id}/resume`)).status).toBe(409);
  });

  it("rate an answer, and refuse a verdict that is not one", async () => {
    const { start, post } = await page();
    const { id } = await (await start("Why?", ONE_STEP)).ended;
    const { body } = await post(`/${id.slice(0, 6)}/rate`, { correct: false });
    expect(body).toEqual({ id, correct: false, workers: ["scout"] });
    expect((await post(`/${id}/rate`, { correct: "yes" })).status).toBe(400);
  });

  it("take no command for a check, and no project outside the allowed folders", async () => {
    const [allowed, other] = [realpathSync(scratch()), realpathSync(scratch())];
    mkdirSync(join(allowed, "app"));
    symlinkSync(other, join(allowed, "link"), "junction");
    const { post, engine } = await page({ allow: [allowed] });
    const outside = [other, join(allowed, "link"), ".."].map((project) => ({ project }));
    for (const options of [{ check: "node --version" }, ...outside])
      expect((await post("", { task: "Why?", ...options })).status).toBe(400);
    expect(engine.runs.store.list({})).toEqual([]);
    const { body } = await post("", { task: "Why?", project: "app" });
    expect(engine.runs.record(body.id).spec.task.project?.root).toBe(join(allowed, "app"));
  });

  it("rerun nothing that the page could not have started", async () => {
    const { post, get, engine } = await page({ workers: [scripted("scout", never)] });
    async function cancelled(options: object) {
      const prepared = await engine.prepare(
        { text: "Why?" },
        { ...ONE_STEP, ...options },
        { mayRunCommands: true },
      );
      return (await engine.runs.cancel(engine.start(prepared).run.id)).id;
    }
    const outside = await cancelled({ project: scratch() });
    for (const id of [
      outside,
      await cancelled({ check: "node --version" }),
      await cancelled({ check: () => true }),
    ]) {
      expect((await get(`/runs/${id}/permissions`)).refusals.rerun).toBeDefined();
      expect([(await post(`/${id}/resume`)).status, (await post(`/${id}/again`)).status]).toEqual([403, 403]);
    }
    expect((await post("", { task: "And?", continue: outside })).status).toBe(403);
    expect(engine.runs.liveCount).toBe(0);
  });

  it("need the token and the page's own origin", async () => {
    const { start, post } = await page({}, "open-sesame");
    const { id } = await (await start("Why?", ONE_STEP)).ended;
    const foreign = { authorization: "Bearer open-sesame", origin: "http://other.example" };
    for (const action of ["again", "resume", "rate", "cancel"]) {
      expect((await post(`/${id}/${action}`)).status).toBe(401);
      expect((await post(`/${id}/${action}`, {}, foreign)).status).toBe(403);
    }
  });

  it("count a resumed or repeated run against the server's limit, and free its place", async () => {
    const { post } = await page({ workers: [scripted("scout", never)] });
    const started = async () => (await post("", { task: "Why?" })).body.id;
    const id = await started();
    await post(`/${id}/cancel`);
    const others = await Promise.all(Array.from({ length: 8 }, started));
    expect([(await post(`/${id}/resume`)).status, (await post(`/${id}/again`)).status]).toEqual([429, 429]);
    await post(`/${others[0]}/cancel`);
    expect((await post(`/${id}/resume`)).status).toBe(200);
  });
});
