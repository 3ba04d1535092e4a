import type { LentTools } from "../model/model.ts";
import type { Scope } from "../recursion/scope.ts";
import type { Secrets } from "../text/secrets.ts";
import type { WorkerTool } from "../tools/tool.ts";

interface Loan {
  tools: readonly WorkerTool[];
  scope: Scope;
  worker: string;
  secrets: Secrets;
}

/** A step's tools, for an agent that runs its own loop. Its calls wait their turn, as a workspace requires. */
export function lendTools({ tools, scope: { run, path }, worker, secrets }: Loan): LentTools {
  const listed = tools.filter(({ unlisted }) => !unlisted);
  let idle: Promise<void> = Promise.resolve();
  let count = 0;

  const use: LentTools["call"] = async (name, args, signal) => {
    signal.throwIfAborted();
    const tool = tools.find(({ definition }) => definition.name === name);
    if (!tool) return { text: "There is no such tool.", isError: true };
    await secrets.disregard(args);
    const id = `lent_${++count}`;
    run.emit({ type: "tool_started", path, worker, call: { id, name, arguments: secrets.hide(args) } });
    const { text, isError } = await tool.run(args, { signal });
    // The step may have ended by now.
    signal.throwIfAborted();
    run.emit({ type: "tool_ended", path, id, text, isError, lent: true });
    return { text, isError };
  };

  return {
    definitions: listed.map(({ definition }) => definition),
    call(...args) {
      const done = idle.then(() => use(...args));
      idle = done.then(
        () => {},
        () => {},
      );
      return done;
    },
    idle: () => idle,
  };
}
