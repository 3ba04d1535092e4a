import { isAbsolute } from "node:path";
import { fileURLToPath } from "node:url";
import { type InputRequiredResult, inputRequired, inputResponse } from "@modelcontextprotocol/server";
import { z } from "zod";
import type { Engine } from "../engine/engine.ts";
import type { Caller } from "../engine/material.ts";
import type { TaskOptions } from "../engine/request.ts";
import { isInsideAny, safeRoots } from "../files/roots.ts";
import type { Call } from "./tool.ts";

/** From this revision on, a server asks the client by returning the question, and is then called again. */
const ASKS_BY_RESULT_SINCE = "2026-07-28";
const ROOTS_TIMEOUT_MS = 5000;
/** The SDK's own schema refuses the whole list for one root that is no `file:` URL. */
const rootList = z.object({ roots: z.array(z.unknown()) });
const root = z.object({ uri: z.string() });

/** The client's folders, or the result that asks for them. Only a call that reads from disk needs them. */
export async function clientRoots(
  { files, project, diff, continue: followed }: TaskOptions,
  { client, request }: Call,
): Promise<string[] | InputRequiredResult> {
  if (!(files ?? project ?? diff ?? followed) || !client.hasRoots) return [];
  if (client.protocolVersion < ASKS_BY_RESULT_SINCE) {
    const options = { timeout: ROOTS_TIMEOUT_MS, signal: request.signal };
    const answer = await request.send({ method: "roots/list" }, rootList, options).catch(() => undefined);
    return localPaths(answer?.roots ?? []);
  }
  if (!request.inputResponses) return inputRequired({ inputRequests: { roots: inputRequired.listRoots() } });
  const answer = inputResponse(request.inputResponses, "roots");
  return answer.kind === "roots" ? localPaths(answer.roots) : [];
}

/** Where this caller may attach files from, and what its relative paths start from. */
export async function callerOf(
  { config, context }: Engine,
  fromClient: string[],
  { service }: Call,
): Promise<Caller> {
  const [named, project, allowed] = await Promise.all([
    safeRoots(fromClient),
    safeRoots([process.cwd()]),
    safeRoots([...service.allow, ...(config.allow ?? []).map((folder) => context.resolvePath(folder))]),
  ]);
  // Some clients start their servers in a folder of their own, so theirs comes first unless it holds ours.
  const roots = [...new Set([...named, ...project, ...allowed])];
  return { remote: { roots, cwd: project.find((folder) => isInsideAny(named, folder)) ?? roots[0] } };
}

function localPaths(roots: readonly unknown[]): string[] {
  return roots.flatMap((each) => {
    try {
      const { uri } = root.parse(each);
      return [isAbsolute(uri) ? uri : fileURLToPath(uri)];
    } catch {
      // A root on another machine, or of another kind, holds nothing that could be read here.
      return [];
    }
  });
}
