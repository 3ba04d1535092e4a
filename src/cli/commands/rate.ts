import { Argument, type Command } from "commander";
import { withEngine } from "../open-engine.ts";
import { print } from "../terminal.ts";

export function define(command: Command): void {
  command
    .description("record whether a run's answer held up, so that later plans pick better workers")
    .argument("<id>", "the run's id, or its start")
    .addArgument(new Argument("<verdict>", "what the answer turned out to be").choices(["right", "wrong"]))
    .action((idOrStart: string, verdict: string) =>
      withEngine(
        command,
        async (engine) => {
          const { id } = engine.runs.record(idOrStart).result;
          const workers = await engine.rate(id, verdict === "right");
          const whose =
            workers.length > 0 ? `, for ${workers.join(", ")}` : ", but none of its workers is in the pool";
          print(`Run ${id} is recorded as ${verdict}${whose}.`);
        },
        { asksModels: false },
      ),
    );
}
