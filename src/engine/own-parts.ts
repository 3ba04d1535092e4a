import type { RunSpec } from "../domain/spec.ts";
import { invalidInput } from "../errors.ts";
import type { Pool } from "../pool/pool.ts";
import { getsTools } from "../pool/worker.ts";
import { listOf } from "../text/format.ts";
import type { OwnParts } from "./request.ts";

/** Throws unless the run has the program's code that its spec names, and can use it. Otherwise its answer would be a guess. */
export function requireOwnParts(
  { tools = [], isRefined, task, strategy }: RunSpec,
  own: OwnParts,
  pool: Pool,
): void {
  const lacking = tools.filter((name) => !own.tools?.some(({ definition }) => definition.name === name));
  if (lacking.length > 0)
    throw invalidInput(
      `This run had tools from a program (${listOf(lacking)}), so only that program can go on with it. Pass them to resume() again.`,
    );
  // A local model knows whether it can call tools only once it is downloaded.
  const canCall = pool.ranked.some(
    ({ traits, settings }) => getsTools(traits, task) || settings.provider === "local",
  );
  if (tools.length > 0 && !canCall)
    throw invalidInput("tools: no worker of this pool can call tools. Add a hosted model to it.");
  if (tools.length > 0 && strategy === "divide")
    throw invalidInput(
      "tools: this much text is divided among readers, who have no tools. Have it read in one run, and use the tools in a follow-up.",
    );
  if (own.refine && !isRefined)
    throw invalidInput("This run began with no schema, so it cannot be given one. Start a new run.");
  if (isRefined && !own.refine)
    throw invalidInput(
      "This run's answer must fit a program's schema, so only that program can go on with it. Pass it to resume() again.",
    );
}
