// A function of your own, which any worker may call. It uses your config's workers.
import { createConductor, tool } from "recursive-conductor";
import { z } from "zod";

const stock = tool({
  name: "stock",
  description: "How many of an item are in the warehouse.",
  parameters: z.object({ item: z.string() }),
  run: ({ item }) => ({ item, count: item.startsWith("bolt") ? 120 : 0 }),
});

const conductor = await createConductor();
const { answer } = await conductor.solve("Can we ship 100 bolts today?", { tools: [stock] });
console.log(answer);
await conductor.close();
