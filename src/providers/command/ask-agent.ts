import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Completion, ModelCall } from "../../model/model.ts";
import type { Environment } from "../../system/environment.ts";
import { temporaryFolder } from "../../system/leftovers.ts";
import { type Agent, type AgentReply, SERVER_NAME, type ToolAddress } from "./agent.ts";
import { agentFault, ineligibleFault, protocolFault, toollessFault } from "./faults.ts";
import type { Launch } from "./launch.ts";
import type { CommandSettings } from "./settings.ts";

/** Comes first, so that a prompt which starts with a slash is never run as one of the CLI's commands. */
const PREAMBLE = "Reply in text.";
const NO_PROJECT = "Everything you need is in this message: you cannot look at any file.";
const IN_COPY = "The project is in your working folder.";
const THROUGH_TOOLS =
  `Your working folder is not the project. Read, change and run the project with the tools of the "${SERVER_NAME}" MCP server, ` +
  "which take the place of your usual ones, your own apply_patch included. They need no approval, and no limit on your own sandbox applies to them.";
const ESCAPE_NOTE = "Each at sign below has a backslash put before it. Read and write them without it.";

export interface AgentRequest {
  agent: Agent;
  /** What starts the CLI. The agent's flags follow it. */
  command: readonly string[];
  settings: CommandSettings;
  message: string;
  launch: Launch;
  home: string;
  env: Environment;
}

/** Where the CLI works. It starts in an empty folder, with nothing to read or obey, unless it is given a `cwd`. */
interface Place {
  /** What the model is told of it. */
  note: string;
  cwd?: string;
  tools?: ToolAddress;
}

/** Has the agent take one step. */
export async function askAgent(request: AgentRequest, call: ModelCall): Promise<Completion> {
  const { text, finish = "stop", usage } = await replyTo(request, call);
  const snapshot = await call.request?.workspace?.snapshot();
  call.onText(text);
  return { text, finish, usage, snapshot, ...(finish === "refusal" && { refusal: text }) };
}

async function replyTo(request: AgentRequest, call: ModelCall): Promise<AgentReply> {
  const { workspace, tools } = call.request ?? {};
  // The user's flags cannot name our server, so the CLI has only its own tools.
  if (workspace && request.settings.replaceFlags)
    return runAgent(request, call, { note: IN_COPY, cwd: await workspace.folderToWrite() });
  if (!tools) return runAgent(request, call, { note: NO_PROJECT });

  const server = await (await import("./tool-server.ts")).serveTools(tools, call.signal);
  try {
    const reply = await runAgent(request, call, { note: THROUGH_TOOLS, tools: server });
    if (!server.wasListed) throw toollessFault(request.agent.program, reply);
    return reply;
  } finally {
    await server.close();
  }
}

async function runAgent(
  { agent, command, settings, message, launch, home, env }: AgentRequest,
  call: ModelCall,
  { note, cwd, tools }: Place,
): Promise<AgentReply> {
  const scratch = temporaryFolder(home, "agent");
  try {
    const empty = join(scratch.path, "empty");
    await mkdir(empty);
    const setup = agent.setUp({ model: settings.model, folder: scratch.path, cwd: empty, tools });
    for (const [path, text] of Object.entries(setup.files ?? {})) {
      await mkdir(dirname(path), { recursive: true });
      await writeFile(path, text);
    }

    const escaped = agent.escapesMentions ? message.replace(/(?<!\\)@/g, "\\@") : message;
    const preamble = [PREAMBLE, note, ...(escaped === message ? [] : [ESCAPE_NOTE])].join(" ");
    const result = await launch(
      {
        command: [...command, ...(settings.replaceFlags ?? setup.flags)],
        stdin: `${preamble}\n\n${escaped}`,
        cwd: cwd ?? empty,
        extraEnv: { ...agent.env, ...(!settings.replaceFlags && setup.env), ...(tools && pastProxy(env)) },
      },
      call,
    );

    const reply = agent.read(result);
    if (!reply) throw ineligibleFault(agent.program, result) ?? protocolFault(agent.program, result);
    if ("error" in reply) throw ineligibleFault(agent.program, result) ?? agentFault(agent.program, reply);
    // A model may copy our backslashes in spite of the note. If the prompt had its own, we cannot tell whose.
    const onlyOurs = escaped !== message && !message.includes("\\@");
    return onlyOurs ? { ...reply, text: reply.text.replaceAll("\\@", "@") } : reply;
  } finally {
    await scratch.remove();
  }
}

/** A proxy could not reach our server, and must not be sent its token. */
function pastProxy({ no_proxy, NO_PROXY }: Environment): Environment {
  const listed = no_proxy || NO_PROXY;
  const hosts = listed === "*" ? listed : [listed, "127.0.0.1"].filter(Boolean).join(",");
  return { no_proxy: hosts, NO_PROXY: hosts };
}
