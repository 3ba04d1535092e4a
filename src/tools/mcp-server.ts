import {
  type CallToolResult,
  Client,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  StreamableHTTPClientTransport,
  type Tool,
  type Transport,
} from "@modelcontextprotocol/client";
import { getDefaultEnvironment } from "@modelcontextprotocol/client/stdio";
import { messageOf } from "../errors.ts";
import type { ProviderContext } from "../model/provider.ts";
import { NESTED_VARIABLE } from "../providers/command/nesting.ts";
import { isProgramPath } from "../system/find-program.ts";
import { countOf } from "../text/format.ts";
import type { Secrets } from "../text/secrets.ts";
import { oneLine } from "../text/shorten.ts";
import { suggest } from "../text/suggest.ts";
import { VERSION } from "../version.ts";
import { parseArguments } from "./define-tool.ts";
import { ProcessTransport } from "./mcp-process.ts";
import type { McpServerSettings } from "./settings.ts";
import type { StepTools, ToolOutput, WorkerTool } from "./tool.ts";

const DEFAULT_TIMEOUT_SECONDS = 30;
/** The strictest provider's limit. */
const NAME_CHARACTERS = 64;

/** One start of a server, or one session with it. */
interface Connection {
  client: Client;
  transport: Transport;
  /** Resolves once it can be called. */
  tools: Promise<Tool[]>;
  callsInFlight: number;
}

/** Another MCP server. It is started on first use, and again after it has died or hung. */
export class McpServer {
  readonly #name: string;
  readonly #settings: McpServerSettings;
  readonly #context: Pick<ProviderContext, "resolvePath">;
  readonly #secrets: Secrets;
  readonly #seconds: number;
  readonly #open = new Set<Connection>();
  #current: Connection | undefined;
  #closed = false;
  /** "auto" first asks which version of the protocol the server speaks. */
  #mode: "auto" | "legacy" = "auto";

  constructor(
    name: string,
    settings: McpServerSettings,
    context: Pick<ProviderContext, "resolvePath">,
    secrets: Secrets,
  ) {
    this.#name = name;
    this.#settings = settings;
    this.#context = context;
    this.#secrets = secrets;
    this.#seconds = settings.timeoutSeconds ?? DEFAULT_TIMEOUT_SECONDS;
  }

  /** The allowed tools. Rejects if the server cannot be started. */
  async tools(): Promise<StepTools> {
    const offered = await this.#offered();
    const names = offered.map(({ name }) => name);
    const { allow } = this.#settings;
    return {
      tools: offered.filter(({ name }) => allow.includes(name)).map((tool) => this.#asWorkerTool(tool)),
      warnings: allow
        .filter((name) => !names.includes(name))
        .map(
          (name) =>
            `The MCP server "${this.#name}" has no tool "${name}". ${oneLine(suggest(name, names), 500)}`,
        ),
    };
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#open].map((connection) => this.#end(connection)));
  }

  /** Some older servers exit when the first message is not `initialize`, so one that does is started again unasked. */
  async #offered(): Promise<Tool[]> {
    const mode = this.#mode;
    try {
      return await this.#connection().tools;
    } catch (error) {
      const cause = error instanceof Error && error.cause;
      const failedProbe = cause instanceof SdkError && cause.code === SdkErrorCode.EraNegotiationFailed;
      if (mode === "legacy" || !failedProbe) throw error;
      this.#mode = "legacy";
      return this.#connection().tools;
    }
  }

  #asWorkerTool({ name, description, inputSchema }: Tool): WorkerTool {
    const { $schema: _, ...parameters } = inputSchema;
    const shown = `${this.#name}__${name}`.replace(/[^\w-]/g, "_").slice(0, NAME_CHARACTERS);
    return {
      definition: { name: shown, description, parameters },
      run: async (args, { signal }) => this.#call(name, parseArguments(args), signal),
    };
  }

  async #call(name: string, args: Record<string, unknown>, signal: AbortSignal): Promise<ToolOutput> {
    const connection = this.#connection();
    await connection.tools;
    connection.callsInFlight += 1;
    try {
      const options = { signal, timeout: this.#seconds * 1000 };
      return outputOf(await connection.client.callTool({ name, arguments: args }, options));
    } catch (error) {
      // A server that answers with an error is alive. After any other fault, the next call gets a new start.
      if (!signal.aborted && !(error instanceof ProtocolError)) this.#retire(connection);
      throw this.#explained(error, connection.transport);
    } finally {
      connection.callsInFlight -= 1;
      if (connection !== this.#current && connection.callsInFlight === 0) void this.#end(connection);
    }
  }

  #connection(): Connection {
    if (this.#closed) throw new Error(`The MCP server "${this.#name}" has been closed.`);
    if (this.#current) return this.#current;
    // An older program may never answer the probe.
    const probe = this.#settings.url ? undefined : { timeoutMs: (this.#seconds * 1000) / 3 };
    const versionNegotiation = { mode: this.#mode, probe };
    const client = new Client({ name: "recursive-conductor", version: VERSION }, { versionNegotiation });
    const transport = this.#transport();
    const tools = this.#start(client, transport).catch((error: unknown) => {
      void this.#end(connection);
      this.#mode = "auto";
      throw Object.assign(this.#explained(error, transport), { cause: error });
    });
    const connection: Connection = { client, transport, tools, callsInFlight: 0 };
    client.onclose = () => {
      this.#retire(connection);
      this.#open.delete(connection);
    };
    this.#open.add(connection);
    this.#current = connection;
    return connection;
  }

  async #start(client: Client, transport: Transport): Promise<Tool[]> {
    const options = { timeout: this.#seconds * 1000 };
    await client.connect(transport, options);
    // Asked for tools that the server does not have, the SDK logs to stdout, which may be our own MCP channel.
    return client.getServerCapabilities()?.tools ? (await client.listTools(undefined, options)).tools : [];
  }

  #transport(): Transport {
    const { command = "", args = [], env, url } = this.#settings;
    if (url !== undefined) return new StreamableHTTPClientTransport(new URL(url));
    const program = isProgramPath(command) ? this.#context.resolvePath(command) : command;
    // The default is HOME, PATH and the like, so none of our keys is passed on.
    const variables = { ...getDefaultEnvironment(), ...env, [NESTED_VARIABLE]: "1" };
    return new ProcessTransport([program, ...args], this.#context.resolvePath("."), variables);
  }

  #retire(connection: Connection): void {
    if (this.#current === connection) this.#current = undefined;
  }

  async #end(connection: Connection): Promise<void> {
    this.#retire(connection);
    await connection.transport.close().catch(() => {});
    this.#open.delete(connection);
  }

  #explained(error: unknown, transport: Transport): Error {
    const code = error instanceof SdkError ? error.code : undefined;
    const server = `The MCP server "${this.#name}"`;
    if (code === SdkErrorCode.RequestTimeout)
      return new Error(`${server} did not answer within ${countOf(this.#seconds, "second")}.`);
    const logged =
      transport instanceof ProcessTransport ? this.#secrets.hide(transport.stderr).trim().slice(-300) : "";
    if (code === SdkErrorCode.ConnectionClosed)
      return new Error(`${server} stopped.${logged && ` Its log ends: ${oneLine(logged, 300)}`}`);
    const cause = error instanceof Error && error.cause instanceof Error ? ` (${error.cause.message})` : "";
    return new Error(`${server} failed: ${oneLine(this.#secrets.hide(messageOf(error) + cause), 2000)}`);
  }
}

function outputOf({ content, structuredContent, isError }: CallToolResult): ToolOutput {
  const parts = content.map((part) => {
    if (part.type === "text") return part.text;
    if (part.type === "resource_link") return `[A link to ${part.uri}]`;
    return part.type === "resource" && "text" in part.resource
      ? part.resource.text
      : `[${part.type} left out]`;
  });
  const text = parts.join("\n") || JSON.stringify(structuredContent) || "[No output.]";
  return isError ? { text, isError } : { text };
}
