// A planner of your own that asks a model first. Its argument is a config file with two workers or more.
import { readFile } from "node:fs/promises";
import { createConductor } from "recursive-conductor";

const { workers } = JSON.parse(await readFile(process.argv[2], "utf8"));
const planner = {
  async plan({ task, ask }) {
    const isHard = /yes/i.test(
      await ask(`Is this hard? Say yes or no.\n\n${task}`, { worker: workers.at(-1).name }),
    );
    return { model_id: [isHard ? 0 : workers.length - 1], subtasks: ["Answer."], access_list: [[]] };
  },
};

const conductor = await createConductor({ workers, planner });
const { answer, usage } = await conductor.solve("What is 17 times 3?", { rounds: 1 });
console.log(`${answer}, in ${usage.calls} calls`);
await conductor.close();
