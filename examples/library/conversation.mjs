// A conversation, a file from memory, and your own notes on the run. It uses your config's workers.
import { createConductor } from "recursive-conductor";

const conductor = await createConductor();
const { answer, metadata } = await conductor.solve("And in March?", {
  messages: [
    { role: "system", content: "Answer in one sentence." },
    { role: "user", content: "What did we sell in February?" },
    { role: "assistant", content: "You sold 40 units." },
  ],
  files: [{ name: "sales.csv", content: "month,units\nFebruary,40\nMarch,55\n" }],
  metadata: { ticket: 4711 },
});
console.log(metadata?.ticket, answer);
await conductor.close();
