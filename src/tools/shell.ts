import { existsSync } from "node:fs";
import { z } from "zod";
import { isQuotedForCmd, shellCommand } from "../checks/command-line.ts";
import type { Workspace } from "../domain/workspace.ts";
import type { Executed } from "../system/run-process.ts";
import { endingOf } from "../system/run-program.ts";
import { countOf, listOf } from "../text/format.ts";
import { asOnTerminal } from "../text/terminal-text.ts";
import { defineTool } from "./define-tool.ts";
import type { WorkerTool } from "./tool.ts";

const DEFAULT_SECONDS = 120;
const MOST_SECONDS = 1800;
const OUTPUT_MIB = 16;
const MOST_NAMED = 5;
/** Models write bash. */
const BASH = "/bin/bash";

/** `attached` is the folder that holds the run's attachments, if it has any. */
export function shellTool(workspace: Workspace, hasNetwork: boolean, attached?: string): WorkerTool {
  const description =
    "Run a shell command in your copy of the project. Each call starts anew in the project's folder, and what it leaves running is ended. " +
    `Files stay, also in $TMPDIR, which is the place for scratch work. Git shows your changes, but no history.${hasNetwork ? "" : " There is no network."}` +
    (attached ? ` The attached files are under ${attached}, by their paths.` : "");
  return commandTool(description, async (command, options) => {
    const known = new Set(workspace.leftOut.keys());
    const result = await workspace.exec(command, options);
    await workspace.snapshot();
    return { ...result, note: leftOutNote([...workspace.leftOut.keys()].filter((path) => !known.has(path))) };
  });
}

/** For a run that has no project. */
export function attachmentsShellTool(exec: Workspace["exec"]): WorkerTool {
  return commandTool(
    "Run a shell command in a folder that holds the attached files, whole and as text. Each is at its path, less any leading slash. " +
      "Each call starts anew there. Write only in $TMPDIR, where files stay.",
    exec,
  );
}

function commandTool(
  description: string,
  exec: (...args: Parameters<Workspace["exec"]>) => Promise<Executed & { note?: string }>,
): WorkerTool {
  return defineTool(
    "shell",
    description,
    z.strictObject({
      command: z.string().min(1).max(100_000),
      timeoutSeconds: z.coerce
        .number()
        .positive()
        .max(MOST_SECONDS)
        .optional()
        .describe(`The default is ${DEFAULT_SECONDS}.`),
    }),
    async ({ command: line, timeoutSeconds = DEFAULT_SECONDS }, signal) => {
      const command = existsSync(BASH) ? [BASH, "-c", line] : shellCommand(line, process.env);
      const result = await exec(command, {
        signal,
        timeoutSeconds,
        maxOutputBytes: OUTPUT_MIB * 2 ** 20,
        verbatimArguments: isQuotedForCmd(command),
      });
      const endings = {
        exit: result.exitCode === 0 ? "" : `[The command ${endingOf(result, "")}.]`,
        timeout: `[The command was stopped after ${countOf(timeoutSeconds, "second")}. If it needs longer, raise timeoutSeconds.]`,
        output_limit: `[The command was stopped after ${OUTPUT_MIB} MiB of output.]`,
        cancelled: "",
      };
      const lines = [asOnTerminal(result.transcript), endings[result.ended], result.note];
      const text = lines.filter(Boolean).join("\n") || "[No output.]";
      return endings[result.ended] ? { text, isError: true } : { text };
    },
  );
}

function leftOutNote(paths: readonly string[]): string {
  if (paths.length === 0) return "";
  return `[These files look like output, or are ignored, hidden, too large or outside the project, so what was written to them is no part of your patch: ${listOf(paths, MOST_NAMED)}. To keep one that only looks like output, write it with an edit tool.]`;
}
