// An answer as a validated object. It uses your config's workers.
import { createConductor } from "recursive-conductor";
import { z } from "zod";

const conductor = await createConductor();
const { object } = await conductor.solve("Which is the largest planet, and how many Earths wide is it?", {
  schema: z.object({ planet: z.string(), earthsWide: z.number().positive() }),
});
console.log(object?.planet);
await conductor.close();
