// CPU time of a one-step request through `conductor serve`, against the same call made directly with the SDK.
// The client, the server and the provider are processes of their own, and the time of all is counted.
// A relay, which only passes each request on with the SDK, shows what the second hop alone costs.
// Arguments go to the server's Node, such as --cpu-prof.
import { type ChildProcess, fork } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import OpenAI from "openai";
import { startProviderServer } from "../test/support/provider-server.ts";
import { median, report, temporaryFolder } from "./support/measure.ts";

/** V8 is still compiling the server for the first few thousand requests. */
const WARM_UP = 3000;
const ROUNDS = 5;
const REQUESTS_A_ROUND = 200;
const AT_ONCE = 8;
const TOKEN = randomUUID();
const ANSWER = "A reply of an ordinary sentence or two, which arrives in several pieces. ".repeat(3).trim();
const REPORT_CPU = `data:text/javascript,process.on("message",()=>process.send(process.cpuUsage()));process.channel.unref()`;

const children: ChildProcess[] = [];

async function startChild(script: URL, args: string[], flags: string[], env = {}) {
  const child = fork(script, args, {
    execArgv: [...flags, "--import", REPORT_CPU],
    env: { ...process.env, CONDUCTOR_CONFIG: undefined, CONDUCTOR_TOKEN: TOKEN, ...env },
    stdio: ["ignore", "inherit", "pipe", "ipc"],
  });
  children.push(child);
  const url = await new Promise<string>((resolve, reject) => {
    let said = "";
    child.once("exit", () => reject(new Error(said)));
    child.stderr?.on("data", (data) => {
      said += data;
      const [found] = /http:\/\/[\d.]+:\d+/.exec(said) ?? [];
      if (found) resolve(found);
    });
  });
  return new OpenAI({ baseURL: `${url}/v1`, apiKey: TOKEN, maxRetries: 0 });
}

/** The milliseconds that all the processes have used so far. */
async function cpuTime() {
  const asked = children.map(async (child) => child.send("cpu") && (await once(child, "message"))[0]);
  const usages: NodeJS.CpuUsage[] = [...(await Promise.all(asked)), process.cpuUsage()];
  return usages.reduce((sum, { user, system }) => sum + (user + system) / 1000, 0);
}

async function ask(client: OpenAI, stream: boolean) {
  const body = {
    model: "conductor-mini",
    messages: [{ role: "user" as const, content: "Why is the sky blue?" }],
  };
  let text = "";
  if (stream) {
    for await (const chunk of await client.chat.completions.create({ ...body, stream })) {
      text += chunk.choices[0]?.delta.content ?? "";
    }
  } else {
    text = (await client.chat.completions.create(body)).choices[0]?.message.content ?? "";
  }
  if (text !== ANSWER) throw new Error(`Wrong answer: ${text}`);
}

async function cpuOfOne(client: OpenAI, stream: boolean, requests: number) {
  const before = await cpuTime();
  let left = requests;
  const lane = async () => {
    while (left-- > 0) await ask(client, stream);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, lane));
  return ((await cpuTime()) - before) / requests;
}

async function compare() {
  const provider = await startChild(new URL(import.meta.url), ["provider"], process.execArgv);
  const { baseURL } = provider;
  const worker = {
    name: "only",
    provider: "openai-compatible",
    model: "m",
    baseURL,
    price: { input: 1, output: 4 },
  };
  const home = temporaryFolder();
  writeFileSync(join(home, "config.json"), JSON.stringify({ workers: [worker] }));
  const cli = new URL("../dist/cli/main.js", import.meta.url);
  const server = await startChild(cli, ["serve", "--port", "0"], process.argv.slice(2), {
    CONDUCTOR_HOME: home,
  });

  const relay = await startChild(new URL(import.meta.url), ["relay", baseURL], process.execArgv);
  const clients = [provider, relay, server];

  for (const stream of [false, true]) {
    for (const client of clients) await cpuOfOne(client, stream, WARM_UP);
    const times = clients.map((): number[] => []);
    for (let round = 0; round < ROUNDS; round++) {
      for (const [at, client] of clients.entries())
        times[at].push(await cpuOfOne(client, stream, REQUESTS_A_ROUND));
    }
    const [direct, relayed, served] = times.map(median);
    report(
      `CPU time of a ${stream ? "streamed" : "plain"} request through serve, over a direct one`,
      served / direct,
      2,
      `${served.toFixed(2)} ms against ${direct.toFixed(2)} ms; a bare relay has ${(relayed / direct).toFixed(2)}`,
    );
  }
}

async function startRelay(baseURL: string) {
  const upstream = new OpenAI({ baseURL, apiKey: "none", maxRetries: 0 });
  const server = createServer(async (request, response) => {
    const reply = await upstream.chat.completions.create(
      (await json(request)) as OpenAI.ChatCompletionCreateParams,
    );
    if (!(Symbol.asyncIterator in reply)) {
      return response.setHeader("content-type", "application/json").end(JSON.stringify(reply));
    }
    response.setHeader("content-type", "text/event-stream");
    for await (const chunk of reply) response.write(`data: ${JSON.stringify(chunk)}\n\n`);
    return response.end("data: [DONE]\n\n");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

if (process.argv[2] === "provider") {
  const provider = await startProviderServer(() => {
    provider.requests.length = 0;
    return ANSWER;
  });
  console.error(provider.url);
} else if (process.argv[2] === "relay") {
  console.error(await startRelay(process.argv[3]));
} else {
  try {
    await compare();
  } finally {
    await Promise.all(children.map(async (child) => child.kill() && once(child, "exit")));
  }
}
