import type { RunEvent } from "../events/events.ts";
import type { Rating } from "../events/result.ts";
import { withoutMaterial } from "../domain/spec.ts";

export const FEED_VERSION = 1;

/** The MCP resource from which the viewer reads a run when it is shown inside a client. */
export const FEED_URI_TEMPLATE = "conductor://runs/{id}/events/{from}";

/** A stretch of a run's events, as the page gets them by every route. */
export interface Feed {
  version: typeof FEED_VERSION;
  events: RunEvent[];
  /** How many stored events the page now has, and so where its next stretch begins. */
  next: number;
  /** The sender's clock, against which the page times a running run. */
  sentAt: number;
  /** The whole text so far of each reply in flight, by its path. Only the process that executes the run has it. */
  drafts?: Record<string, string>;
  rating?: Rating;
}

/** Tells the page where its runs come from: the server that sent it, an MCP host, or the page itself. */
export type Boot = { mode: "server" } | { mode: "app" } | { mode: "file"; feed: Feed };

export function feedOf({ events, next }: { events: readonly RunEvent[]; next: number }): Feed {
  return { version: FEED_VERSION, events: events.map(withoutUnshown), next, sentAt: Date.now() };
}

/** An exported file gets passed around, so it carries no images, no large material, no metadata, and none of a provider's sealed thinking. */
function withoutUnshown(event: RunEvent): RunEvent {
  if (event.type === "call_ended" && event.reply) {
    return { ...event, reply: { ...event.reply, providerState: undefined } };
  }
  if (event.type !== "run_started") return event;
  const { task } = withoutMaterial(event.spec);
  const images = task.images?.map((image) => ({ ...image, base64: "" }));
  return { ...event, spec: { ...event.spec, metadata: undefined, task: { ...task, images } } };
}
