import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { startProviderServer } from "./provider-server.ts";

export interface PulledModel {
  name: string;
  gb: number;
  digest?: string;
  capabilities?: string[];
  trained?: number;
  numCtx?: number;
  remote?: boolean;
  tooLarge?: boolean;
  /** The status and the words with which a load fails. */
  loadError?: [number, string];
}

/** Ollama's own routes, and a chat route that answers "42". With a `window` of null it is too old to report one. */
export async function startOllama(models: PulledModel[], window: number | null = 32_768) {
  const chat = await startProviderServer(() => "42");
  const paths: string[] = [];
  /** While it is on, no chat request is answered. */
  const stall = { isOn: false };
  // Another program has loaded each with a window of its own choosing.
  const loaded = new Map<string, number | undefined>(models.map(({ name }) => [name, 99_999]));
  const server = createServer(async (request, response) => {
    paths.push(request.url!);
    const body: any = request.method === "POST" ? await json(request) : {};
    const send = (value: object, status = 200) => response.writeHead(status).end(JSON.stringify(value));
    if (request.url === "/api/tags")
      return send({
        models: models.map(({ name, gb, digest = name, remote }) => ({
          name,
          digest,
          size: gb * 1e9,
          remote_host: remote ? "https://cloud.invalid" : undefined,
        })),
      });
    if (request.url === "/api/ps")
      return send({ models: [...loaded].map(([name, context_length]) => ({ name, context_length })) });
    const model = models.find(({ name }) => name === body.model);
    if (!model) return send({ error: "model not found" }, 404);
    const { capabilities = ["completion", "tools"], trained = 131_072, numCtx } = model;
    if (request.url === "/api/show")
      return send({
        capabilities,
        parameters: `top_k                          20${numCtx ? `\nnum_ctx                        ${numCtx}` : ""}`,
        model_info: { "general.architecture": "qwen3", "qwen3.context_length": trained },
      });
    if (model.tooLarge) return send({ error: "model requires more system memory" }, 500);
    if (request.url === "/api/generate") {
      if (model.loadError) return send({ error: model.loadError[1] }, model.loadError[0]);
      loaded.set(model.name, window === null ? undefined : Math.min(numCtx ?? window, trained));
      return send({ done: true, done_reason: "load" });
    }
    if (stall.isOn) return undefined;
    const reply = await fetch(chat.url + request.url, { method: "POST", body: JSON.stringify(body) });
    return response
      .writeHead(reply.status, { "content-type": reply.headers.get("content-type")! })
      .end(await reply.text());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(async () => {
    server.close().closeAllConnections();
    await chat.close();
  });
  return { paths, chat, stall, env: { OLLAMA_HOST: `127.0.0.1:${(server.address() as AddressInfo).port}` } };
}
