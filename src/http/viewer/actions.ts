import { type Context, Hono } from "hono";
import { z } from "zod";
import type { Engine, Prepared } from "../../engine/engine.ts";
import { type Caller, withMaterial } from "../../engine/material.ts";
import { holdToBudget, taskOptions } from "../../engine/request.ts";
import type { Budget, RunSpec } from "../../domain/spec.ts";
import type { LiveRun } from "../../runs/runs.ts";
import { validate } from "../../text/validate.ts";
import type { Permissions } from "../../viewer/api.ts";
import type { Admission } from "../admission.ts";
import { HttpError } from "../errors.ts";
import { jsonBody } from "../json-body.ts";
import { permissionsFor, refuseAboveCeiling, settingsOf } from "./permissions.ts";

const newRun = taskOptions
  .pick({ effort: true, usd: true, project: true, check: true, strategy: true, continue: true })
  .extend({ task: z.string() });
const budget = taskOptions.pick({ usd: true, tokens: true, calls: true, seconds: true });
const rating = z.strictObject({ correct: z.boolean() });

/** The routes with which the page changes something. Each that starts work takes a place from `admission`. */
export function actionRoutes(engine: Engine, admission: Admission): Hono {
  const app = new Hono();

  /** The run outlives the request, and holds its place until it ends. */
  async function admitted(launch: () => LiveRun | Promise<LiveRun>): Promise<{ id: string }> {
    const leave = admission.enter();
    try {
      const { run, ended } = await launch();
      void ended.then(leave);
      return { id: run.id };
    } catch (error) {
      leave();
      throw error;
    }
  }

  async function permitted(
    action: keyof Permissions["refusals"],
    id: string,
  ): Promise<{ spec: RunSpec; ceiling: Budget }> {
    const { spec, result } = engine.runs.record(id, { withMaterial: action === "rerun" });
    const { ceiling, refusals } = await permissionsFor(engine, spec);
    const why = refusals[action];
    if (why) throw new HttpError(403, "forbidden_run", `Run ${result.id} cannot go on from here. ${why}`);
    return { spec, ceiling };
  }

  app.post("/", async (c) => {
    const { task, ...options } = await bodyOf(c, newRun);
    if (options.continue) await permitted("followUp", options.continue);
    const prepared = await engine.prepare({ text: task }, options, await callerOf(engine));
    return c.json(await admitted(() => engine.start(prepared)), 201);
  });

  app.post("/:id/again", async (c) => {
    await bodyOf(c, z.strictObject({}));
    const { spec, ceiling } = await permitted("rerun", c.req.param("id"));
    const prepared = await prepareAgain(engine, spec, ceiling);
    return c.json(await admitted(() => engine.start(prepared)), 201);
  });

  app.post("/:id/resume", async (c) => {
    const limits = await bodyOf(c, budget);
    const { id, status } = engine.runs.store.find(c.req.param("id"));
    refuseAboveCeiling(limits, (await permitted("rerun", id)).ceiling);
    const retry = status === "partial" || status === "failed";
    return c.json(await admitted(() => engine.resume(id, { retry, limits })));
  });

  app.post("/:id/cancel", async (c) => {
    const { id, status } = await engine.runs.cancel(c.req.param("id"));
    return c.json({ id, status });
  });

  app.post("/:id/rate", async (c) => {
    const { correct } = await bodyOf(c, rating);
    const { id } = engine.runs.record(c.req.param("id")).result;
    return c.json({ id, correct, workers: await engine.rate(id, correct) });
  });

  return app;
}

async function bodyOf<Schema extends z.ZodType>(c: Context, schema: Schema): Promise<z.output<Schema>> {
  return validate(schema, await jsonBody(c), "invalid_input");
}

async function callerOf(engine: Engine): Promise<Caller> {
  const { folders } = await settingsOf(engine);
  return { remote: { roots: folders, cwd: folders[0] } };
}

/** The same request for a new run. Attachments are as they were, and the project is as it is now. */
async function prepareAgain(engine: Engine, spec: RunSpec, ceiling: Budget): Promise<Prepared> {
  const { text, project } = spec.task;
  const fresh = await withMaterial({ text }, { project: project?.root }, await callerOf(engine), undefined);
  const limits = { ...spec.limits };
  const warnings = holdToBudget(limits, ceiling);
  return {
    ...(await engine.prepareAgain({ ...spec, limits, task: { ...spec.task, ...fresh.task } })),
    warnings,
  };
}
