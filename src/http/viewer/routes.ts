import { randomUUID } from "node:crypto";
import { Hono } from "hono";
import { z } from "zod";
import type { Engine } from "../../engine/engine.ts";
import { validate } from "../../text/validate.ts";
import { INSTANCE_HEADER } from "../../viewer/api.ts";
import { type Feed, feedOf } from "../../viewer/feed.ts";
import { runAsHtml, viewerPage } from "../../viewer/page.ts";
import type { Admission } from "../admission.ts";
import { actionRoutes } from "./actions.ts";
import { permissionsFor, settingsOf } from "./permissions.ts";

const listQuery = z.object({
  search: z.string().optional(),
  limit: z.coerce.number().int().min(1).max(1000).optional(),
});
const feedQuery = z.object({ from: z.coerce.number().int().min(0).default(0) });

/** The page holds no data, so it is also the body of a 401: there it asks for the token. */
export function pageResponse(status: 200 | 401 = 200): Response {
  const { html, policy } = viewerPage({ mode: "server" });
  return new Response(html, {
    status,
    headers: {
      "Content-Type": "text/html; charset=utf-8",
      "Content-Security-Policy": `${policy}; frame-ancestors 'none'`,
      "X-Content-Type-Options": "nosniff",
      "Cache-Control": "no-cache",
      ...(status === 401 && { "WWW-Authenticate": "Bearer" }),
    },
  });
}

/** The viewer, what it reads, and what it can do. */
export function viewerRoutes(engine: Engine, admission: Admission): Hono {
  const { runs } = engine;
  const app = new Hono();
  const instance = randomUUID();

  app.get("/", () => pageResponse());

  app.use("/api/*", (c, next) => {
    c.header("Cache-Control", "no-store");
    c.header(INSTANCE_HEADER, instance);
    return next();
  });

  app.get("/api/runs", (c) => c.json(runs.store.list(validate(listQuery, c.req.query(), "invalid_input"))));

  app.get("/api/settings", async (c) => c.json(await settingsOf(engine)));

  app.get("/api/runs/:id/permissions", async (c) =>
    c.json(await permissionsFor(engine, runs.record(c.req.param("id")).spec)),
  );

  // Answered at once. A browser has six connections to a server for all its tabs, and streams would leave none for Cancel.
  app.get("/api/runs/:id/feed", (c) => {
    const { id } = runs.store.find(c.req.param("id"));
    const { from } = validate(feedQuery, c.req.query(), "invalid_input");
    return c.json({
      ...feedOf(runs.store.eventsFrom(id, from)),
      drafts: Object.fromEntries(runs.live(id)?.run.drafts ?? []),
      rating: runs.store.rating(id),
    } satisfies Feed);
  });

  app.get("/api/runs/:id/page", (c) => {
    const { id } = runs.store.find(c.req.param("id"));
    c.header("Content-Disposition", `attachment; filename="run-${id}.html"`);
    return c.html(runAsHtml(runs.store.events(id), runs.store.rating(id)));
  });

  app.route("/api/runs", actionRoutes(engine, admission));

  return app;
}
