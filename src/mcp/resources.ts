import {
  type McpServer,
  type ReadResourceResult,
  ResourceNotFoundError,
  ResourceTemplate,
} from "@modelcontextprotocol/server";
import { ConductorError } from "../errors.ts";
import type { Runs } from "../runs/runs.ts";
import { FEED_URI_TEMPLATE, feedOf } from "../viewer/feed.ts";
import { runUri } from "./run-report.ts";
import type { Service } from "./service.ts";

/** The page in which a host with MCP Apps draws a run. */
export const VIEWER_URI = "ui://conductor/viewer.html";
const APP_TYPE = "text/html;profile=mcp-app";
const LIVE_JSON = { mimeType: "application/json", cacheHint: { ttlMs: 0, cacheScope: "private" } } as const;

/** Runs are read by their link and not listed: clients list resources as they start, which must not open the store. */
export function registerResources(server: McpServer, service: Service): void {
  server.registerResource(
    "run",
    new ResourceTemplate(runUri("{id}"), { list: undefined }),
    { ...LIVE_JSON, description: "A run in full: every plan, reply, warning and cost." },
    ({ href }, { id }) =>
      readJson(service, href, (runs) => {
        const { result, spec } = runs.record(String(id));
        return { task: spec.task.text, ...result, metadata: undefined };
      }),
  );
  server.registerResource(
    "run-events",
    new ResourceTemplate(FEED_URI_TEMPLATE, { list: undefined }),
    { ...LIVE_JSON, description: "A run's events from a position on, for the viewer." },
    ({ href }, { id, from }) => {
      if (!/^\d+$/.test(String(from))) throw new ResourceNotFoundError(href);
      return readJson(service, href, (runs) => feedOf(runs.store.eventsFrom(String(id), Number(from))));
    },
  );
  server.registerResource(
    "viewer",
    VIEWER_URI,
    { mimeType: APP_TYPE, description: "Draws a run as it happens." },
    async () => {
      const { viewerPage } = await import("../viewer/page.ts");
      return { contents: [{ uri: VIEWER_URI, mimeType: APP_TYPE, text: viewerPage({ mode: "app" }).html }] };
    },
  );
}

function readJson(service: Service, uri: string, read: (runs: Runs) => object): Promise<ReadResourceResult> {
  return service.withRuns(async ({ runs }) => {
    try {
      return { contents: [{ uri, mimeType: LIVE_JSON.mimeType, text: JSON.stringify(read(runs)) }] };
    } catch (error) {
      const isUnknown = error instanceof ConductorError && error.code === "unknown_run";
      throw isUnknown ? new ResourceNotFoundError(uri, error.message) : error;
    }
  });
}
