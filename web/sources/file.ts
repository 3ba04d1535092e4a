import type { Feed } from "../../src/viewer/feed.ts";
import { download } from "./download.ts";
import type { Source } from "./source.ts";

export function fileSource(feed: Feed): Source {
  return {
    read: async () => feed,
    save: download,
  };
}

export function runIdOf({ events: [first] }: Feed): string {
  return first?.type === "run_started" ? first.id : "";
}
