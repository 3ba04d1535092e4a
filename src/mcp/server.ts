import { McpServer, type ServerContext, type Tool } from "@modelcontextprotocol/server";
import { z } from "zod";
import { isNested } from "../providers/command/nesting.ts";
import { VERSION } from "../version.ts";
import { type Client, clientOf } from "./client.ts";
import { plainSchema } from "./plain-schema.ts";
import { registerPrompts } from "./prompts.ts";
import { registerResources, VIEWER_URI } from "./resources.ts";
import type { Service } from "./service.ts";
import { type Call, type McpTool, parseInput } from "./tool.ts";
import { cancelRun } from "./tools/cancel-run.ts";
import { getRun } from "./tools/get-run.ts";
import { listWorkers } from "./tools/list-workers.ts";
import { plan } from "./tools/plan.ts";
import { rateRun } from "./tools/rate-run.ts";
import { solve } from "./tools/solve.ts";

const TOOLS = [solve, plan, getRun, cancelRun, listWorkers, rateRun];
/** The tools check their input themselves, with better messages. */
const ANY_INPUT = z.looseObject({});
const UNCHANGING = { listChanged: false };

/** Room for the longest task with every character escaped, so that one too long gets an error and not a hang-up. */
export const MAX_MESSAGE_BYTES = 32 * 1024 * 1024;

/** Some clients show their model nothing else of a server until it searches for a tool. */
const INSTRUCTIONS = `The conductor gives a task to a team of other language models. It costs the user money and can take minutes.
Call solve for:
- a hard bug that you have tried and failed to fix: pass the folder as project and, if a test shows the bug, its command as check. You get a tested patch, with a verdict on what was shown;
- a review of a change: pass strategy "review", project, and diff (a git revision, such as HEAD) or files;
- a document, log or folder too large for you to read: pass its path in files, with strategy "divide" to have every part read, or with none for a count or a look-up. Call plan first to see the cost;
- a second opinion on a design, a diagnosis or a proof, or whenever the user asks what other models think.
Do not call it for what you can do yourself, such as routine edits, look-ups or simple questions.
The team sees nothing of this conversation, so put all that it needs in task, and pass files by path. It edits nothing: read a patch, then apply it as the result says. While the status is "running", call get_run. Tell the user what the run cost.`;

interface McpConnection {
  /** The client started this process, so its roots are folders of this machine that its user may read. */
  isParent: boolean;
}

/** The server of one connection. It holds no state, and loads nothing heavy until a tool is called. */
export function createServer(service: Service, { isParent }: McpConnection): McpServer {
  // An agent that works for a conductor may have this server too. Its runs would escape the outer budget.
  const offersNothing = isNested(process.env);
  const server = new McpServer(
    { name: "recursive-conductor", title: "Recursive conductor", version: VERSION },
    {
      capabilities: { tools: UNCHANGING, prompts: UNCHANGING, resources: UNCHANGING },
      instructions: offersNothing ? undefined : INSTRUCTIONS,
    },
  );
  if (offersNothing) return server;
  const clientIn = (context: ServerContext): Client => clientOf(server, context, isParent);

  for (const tool of TOOLS) {
    server.registerTool(tool.name, { inputSchema: ANY_INPUT }, async (given, context) => {
      const client = clientIn(context);
      const call = { service, request: requestOf(context), receivedAt: performance.now(), client };
      const result = await tool.answer(parseInput(tool, given), call);
      return client.needsPlainText ? { ...result, structuredContent: undefined } : result;
    });
  }
  // In place of the SDK's list, which is the same for every client.
  server.server.setRequestHandler("tools/list", (_request, context) => ({
    tools: TOOLS.map((tool) => listingOf(tool, clientIn(context))),
  }));
  registerPrompts(server, clientIn);
  registerResources(server, service);
  return server;
}

/** A dropped connection counts as a cancellation in every revision: its result can no longer be delivered. */
function requestOf({ mcpReq, http }: ServerContext): Call["request"] {
  return http?.req ? { ...mcpReq, signal: AbortSignal.any([mcpReq.signal, http.req.signal]) } : mcpReq;
}

function listingOf(
  { name, description, input, output, annotations, showsRun }: McpTool,
  client: Client,
): Tool {
  return {
    name,
    description,
    inputSchema: plainSchema(input),
    // A tool that lists one must send `structuredContent`.
    outputSchema: client.needsPlainText ? undefined : plainSchema(output),
    annotations,
    _meta: showsRun ? { ui: { resourceUri: VIEWER_URI } } : undefined,
  };
}
