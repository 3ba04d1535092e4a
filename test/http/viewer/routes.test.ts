import { describe, expect, it, vi } from "vitest";
import type { Feed } from "../../../src/viewer/feed.ts";
import { ANSWER, held, served, twoSteps } from "../harness.ts";

const PIXEL = "iVBORw0KGgoAAAANSUhEUg==";

const feedAt = async (address: string) => (await (await fetch(address)).json()) as Feed;

describe("the viewer's routes", () => {
  it("send a page that may load nothing and that no other page may frame", async () => {
    const { url } = await served(twoSteps());
    const policy = (await fetch(url)).headers.get("content-security-policy");
    expect(policy).toMatch(/^default-src 'none'; script-src 'sha256-[^ ]+;.*frame-ancestors 'none'$/);
  });

  it("start a run, find it, and follow it to its end with each event once", async () => {
    const { url, post, engine } = await served(twoSteps(() => ({ text: ANSWER, chunkDelayMs: 20 })));
    const { id }: any = await (await post("/api/runs", { task: "Über: why is the sky blue?" })).json();
    const followed: Feed["events"] = [];
    for (let next = 0; followed.at(-1)?.type !== "run_ended"; ) {
      const feed = await feedAt(`${url}/api/runs/${id}/feed?from=${next}`);
      followed.push(...feed.events);
      next = feed.next;
    }
    const stored = engine.runs.store.events(id);
    expect(followed.map(({ type, at }) => [type, at])).toEqual(stored.map(({ type, at }) => [type, at]));
    expect(followed.at(-1)).toMatchObject({ type: "run_ended", answer: ANSWER });
    const last = await feedAt(`${url}/api/runs/${id}/feed?from=${stored.length}`);
    expect([last.events, last.drafts]).toEqual([[], {}]);

    const search = async (text: string) => (await fetch(`${url}/api/runs?search=${text}`)).json();
    const found = await Promise.all(["über", "blue sky", "other"].map(search));
    expect(found).toMatchObject([[{ id }], [{ id }], []]);
  });

  it("read no events for a page that is up to date, and the new ones as soon as there are any", async () => {
    const { url, post, engine } = await served(() => held<string>().reply);
    const { id }: any = await (await post("/api/runs", { task: "Why?" })).json();
    const { store } = engine.runs;
    await expect.poll(() => store.events(id).at(-1)?.type).toBe("call_started");
    const { next } = await feedAt(`${url}/api/runs/${id}/feed`);
    const reads = vi.spyOn(store, "events");
    const poll = () => feedAt(`${url}/api/runs/${id}/feed?from=${next}`);
    expect(await poll()).toMatchObject({ events: [], next });
    expect(reads).not.toHaveBeenCalled();
    await engine.runs.cancel(id);
    expect((await poll()).events).toEqual(JSON.parse(JSON.stringify(store.events(id).slice(next))));
    // A page of an earlier release expects a stream there, and must be refused.
    expect((await fetch(`${url}/api/runs/${id}/events`)).status).toBe(404);
  });

  it("cancel a run", async () => {
    const { post } = await served(() => held<string>().reply);
    const { id }: any = await (await post("/api/runs", { task: "Why?" })).json();
    expect(await (await post(`/api/runs/${id}/cancel`, {})).json()).toEqual({ id, status: "cancelled" });
  });

  it("export a page whose data can end no element and holds no image", async () => {
    const { url, client } = await served(() => "</script><!--");
    const image = {
      type: "input_image" as const,
      image_url: `data:image/png;base64,${PIXEL}`,
      detail: "auto" as const,
    };
    const { conductor }: any = await client.responses.create({
      model: "conductor-mini",
      input: [{ role: "user", content: [image] }],
    });
    const html = await (await fetch(`${url}/api/runs/${conductor.id}/page`)).text();
    const [, data] = /<script id="boot"[^>]*>([^<]*)<\/script>/.exec(html)!;
    expect(JSON.parse(data!).feed.events.at(-1).answer).toBe("</script><!--");
    expect(html).not.toContain(PIXEL);
  });

  it("refuse what they cannot read", async () => {
    const { url, post } = await served(twoSteps());
    const responses = await Promise.all([
      post("/api/runs", { task: " " }),
      post("/api/runs", { task: "Why?", files: ["notes.txt"] }),
      fetch(`${url}/api/runs?limit=many`),
      fetch(`${url}/api/runs/0123456789ab/feed`),
    ]);
    expect(responses.map(({ status }) => status)).toEqual([400, 400, 400, 404]);
  });
});
