import { expect, test } from "vitest";
import { sandboxLine } from "../../src/events/patch-notes.ts";

test.each([
  ["bubblewrap", true, true, "Commands were confined by bubblewrap: files and network."],
  ["Landlock", true, false, "Commands were confined by Landlock: files, but not the network."],
  ["none", false, false, "Commands were not confined: they could reach your files and the network."],
])("the line on the sandbox %s says what it left open", (name, files, network, line) => {
  expect(sandboxLine({ sandbox: { name, files, network } })).toBe(line);
});
