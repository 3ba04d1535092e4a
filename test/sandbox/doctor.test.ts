import { expect, test } from "vitest";
import { cliHome } from "../support/cli.ts";
import { workingSandboxes } from "./harness.ts";

const [best] = await workingSandboxes();

test("doctor says what the sandbox confines, or how to get one", async () => {
  const { stdout } = await (await cliHome(() => "ready")).call(["doctor"]);
  expect(stdout).toMatch(best ? new RegExp(`ok +sandbox +${best.name} confines files`) : /--sandbox none/);
});

test("doctor says when the config asks for no sandbox", async () => {
  const { stdout } = await (await cliHome(() => "ready", { sandbox: "none" })).call(["doctor"]);
  expect(stdout).toMatch(/ok +sandbox +none, as the config says/);
});
