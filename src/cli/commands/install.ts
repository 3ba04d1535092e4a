import { Argument, type Command, Option } from "commander";
import { resolvePath } from "../../config/location.ts";
import { CLIENT_NAMES, type ClientName, clientNamed } from "../../install/clients.ts";
import { repeated } from "../flags.ts";
import { print, say } from "../terminal.ts";

interface InstallFlags {
  print?: boolean;
  allow?: string[];
  forget?: string[];
  into?: string;
  config?: string;
}

export function define(command: Command): void {
  command
    .description("register the MCP server with a client, and save the keys that it needs")
    .addArgument(new Argument("<client>", "the client").choices(CLIENT_NAMES))
    .option("--allow <folder>", "let callers attach files from this folder (repeatable)", repeated)
    .addOption(
      new Option("--forget <variable>", "first drop this key, which an earlier install saved (repeatable)")
        .argParser(repeated)
        .conflicts("print"),
    )
    .option("--into <file>", "edit this file instead of the client's usual one")
    .option("--print", "show the entry, and write nothing")
    .action(async (name: ClientName) => {
      const flags = command.optsWithGlobals<InstallFlags>();
      const { entryText, install } = await import("../../install/install.ts");
      const { ClientFile } = await import("../../install/client-file.ts");
      const client = clientNamed(name, process.env);
      if (flags.into) client.path = resolvePath(flags.into);
      if (flags.print) {
        print(await entryText(client, flags, process.env));
        say(
          `This belongs in ${client.path}. It holds no keys: without --print, they are saved for the server.`,
        );
        return;
      }
      const { offerAgents } = await import("../offer-agents.ts");
      // An entry that names a config keeps it.
      const hasConfig = (await ClientFile.read(client)).entry?.env?.CONDUCTOR_CONFIG;
      const offer = hasConfig ? undefined : await offerAgents(flags.config);
      for await (const line of install(client, { ...flags, ...offer }, process.env)) say(line);
    });
}
