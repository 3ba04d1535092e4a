import { once } from "node:events";
import type { Command } from "commander";
import { homeFolder, resolvePath } from "../../config/location.ts";
import { ConductorError, messageOf } from "../../errors.ts";
import { withSavedKeys } from "../../install/saved-keys.ts";
import { ReloadingService } from "../../mcp/reloading-service.ts";
import { oneLine } from "../../text/shorten.ts";
import { accessOf, addListenFlags, type ListenFlags } from "../listen-flags.ts";
import { interruption, say } from "../terminal.ts";

interface McpFlags extends ListenFlags {
  http?: boolean;
  /** True when the list is empty, as a bundle's form may leave it. */
  allow?: string[] | true;
  config?: string;
}

export function define(command: Command): void {
  command
    .description("run the MCP server, on stdin and stdout unless --http is given")
    .option("--allow [folders...]", "let callers attach files from these folders")
    .option("--http", "serve Streamable HTTP at /mcp");
  addListenFlags(command).action(async () => {
    const flags = command.optsWithGlobals<McpFlags>();
    const stray = ["host", "port", "token"].find((name) => command.getOptionValueSource(name) === "cli");
    if (stray && !flags.http) {
      const flag = stray === "token" ? "--no-token" : `--${stray}`;
      throw new ConductorError("invalid_input", `${flag} is for HTTP. Add --http, or leave it out.`);
    }
    const home = homeFolder(process.env);
    const service = new ReloadingService({
      configFlag: flags.config,
      home,
      allow: Array.isArray(flags.allow) ? flags.allow.map((folder) => resolvePath(folder)) : [],
      environment: () => withSavedKeys(process.env, home),
      onError: report,
    });
    const stopped = interruption();
    if (flags.http) return serveHttp(service, flags, stopped);
    const { mcpOverStdio } = await import("../../mcp/stdio.ts");
    await mcpOverStdio(service, stopped, report);
    await service.close();
  });
}

function report(error: unknown): void {
  say(`error: ${oneLine(messageOf(error), 300)}`);
}

async function serveHttp(service: ReloadingService, flags: ListenFlags, stopped: AbortSignal): Promise<void> {
  const [{ listen }, { endpointOf }] = await Promise.all([
    import("../../http/listen.ts"),
    import("../../mcp/http.ts"),
  ]);
  const { address, notice } = await accessOf(flags);
  const endpoint = endpointOf(service);
  const listening = await listen(address, (app) => app.all("/mcp", (c) => endpoint.fetch(c.req.raw)));
  say(`MCP server at ${listening.url}/mcp\n${notice}`);
  if (!stopped.aborted) await once(stopped, "abort");
  // The runs end first, so that a client which is waiting hears that its run was interrupted.
  await service.close();
  await listening.close();
  await endpoint.close();
}
