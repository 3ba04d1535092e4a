import { join } from "node:path";
import { expect, test } from "vitest";
import { lists } from "../support/plans.ts";
import { scratch } from "../support/scratch.ts";
import { conductorOf, scripted } from "../support/scripted.ts";

const PNG = Buffer.from("89504e470d0a1a0a0000000d4948445200000001000000010806000000", "hex");
const attachments = () => {
  const folder = scratch({ "a.png": PNG, "long.txt": "A line of the log.\n".repeat(5000) });
  return { image: join(folder, "a.png"), long: join(folder, "long.txt") };
};
const pool = () =>
  conductorOf({
    workers: [
      scripted("small", undefined, { contextTokens: 8000 }),
      scripted("large", undefined, { vision: true }),
    ],
  });

test.each(["image", "long"] as const)(
  "an answer is done only if some step behind it has had the %s whole",
  async (kind) => {
    const file = attachments()[kind];
    const conductor = await pool();
    const solve = (plan: object) => conductor.solve("What is in it?", { files: [file], plan: plan as never });
    expect(await solve(lists([0, "look"]))).toMatchObject({
      status: "partial",
      warnings: expect.arrayContaining([`The answer was written without all of: ${file}.`]),
    });
    const statuses = [
      await solve(lists([1, "look"], [0, "say", [0]])),
      await solve(lists([0, "look"], [1, "say", [0]])),
      await solve(lists([1, "look"], [0, "say"])),
      await solve({ ...lists([0, "look"], [1, "say", [0]]), files: [[file], []] }),
    ].map(({ status }) => status);
    expect(statuses).toEqual(["done", "done", "partial", "partial"]);
  },
);

test("the user's own check can still show such an answer right", async () => {
  const result = await (await pool()).solve("t", {
    files: [attachments().long],
    plan: lists([0, "look"]),
    check: () => true,
  });
  expect(result.status).toBe("done");
});

test("with no worker that can see, keeping the image from every step does not make the answer done", async () => {
  const conductor = await conductorOf({ workers: [scripted("blind")] });
  const plan = { ...lists([0, "say"]), files: [[]] };
  expect((await conductor.solve("What is this?", { files: [attachments().image], plan })).status).toBe(
    "partial",
  );
});
