import { tmpdir } from "node:os";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { z } from "zod";
import { ConductorError, messageOf } from "../errors.ts";
import { oneLine } from "../text/shorten.ts";
import { VERSION } from "../version.ts";
import type { Entry } from "./client-file.ts";

/** An app that is started from the desktop has no shell's PATH, except on Windows. */
const DESKTOP_ENV = process.platform === "win32" ? undefined : { PATH: "/usr/bin:/bin" };

const listing = z.object({
  content: z.array(z.object({ text: z.string() })),
  structuredContent: z
    .object({
      workers: z.array(z.object({ name: z.string(), provider: z.string(), problem: z.string().optional() })),
      plannerProblem: z.string().optional(),
    })
    .optional(),
});

interface Readiness {
  /** Votes are left out, since they answer nothing alone. */
  ready: string[];
  problems: string[];
}

/** Starts the entry as a client would, with few other variables, and asks it for its workers. No model is called. */
export async function tryEntry({ command, args, env }: Entry): Promise<Readiness> {
  const transport = new StdioClientTransport({
    command,
    args,
    env: { ...DESKTOP_ENV, ...env },
    cwd: tmpdir(),
    stderr: "pipe",
  });
  let said = "";
  transport.stderr?.on("data", (text) => (said += text));
  const client = new Client({ name: "conductor install", version: VERSION });
  try {
    await client.connect(transport);
    return readinessOf(listing.parse(await client.callTool({ name: "list_workers" })));
  } catch (error) {
    throw new ConductorError(
      "unavailable",
      `Started as a client would start it, the server did not answer, so the client's config is unchanged. ${oneLine(said || messageOf(error), 500)}`,
    );
  } finally {
    await client.close();
  }
}

function readinessOf({ content, structuredContent }: z.infer<typeof listing>): Readiness {
  if (!structuredContent) return { ready: [], problems: content.map(({ text }) => text) };
  const { workers, plannerProblem } = structuredContent;
  return {
    ready: workers.filter(({ provider, problem }) => !problem && provider !== "vote").map(({ name }) => name),
    problems: [...workers.map(({ problem }) => problem), plannerProblem].filter(
      (problem) => problem !== undefined,
    ),
  };
}
