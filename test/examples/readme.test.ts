import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cliHome } from "../support/cli.ts";
import { ADULT, diffOf, FIX_AND_TEST, fareOf, GREEN, TESTS, testFile, testOf } from "../support/fares.ts";
import { repository } from "../support/workspaces.ts";

const TASK = "Children under 12 should pay half fare";
const OFF_BY_ONE = {
  "fare.js": fareOf("return age <= 12 ? 5 : 10;"),
  [TESTS]: testFile(ADULT, testOf("five pays half", "assert.equal(fare(5), 5);")),
};
const RIGHT = {
  ...FIX_AND_TEST,
  [TESTS]: testFile(
    ADULT,
    testOf("half fare ends at twelve", "assert.deepEqual([11, 12].map(fare), [5, 10]);"),
  ),
};

test("the README's transcript is what the command prints", async () => {
  const { call } = await cliHome(({ model, prompt }) => {
    if (!prompt.includes('<attempt id="A">'))
      return `Children now pay 5.\n\n${diffOf(GREEN, model === "strong-model" ? OFF_BY_ONE : RIGHT)}`;
    const isSecond = prompt.split('<attempt id="B">')[1].includes("age < 12");
    return `The other patch also halves the fare at 12.\nWinner: ${isSecond ? "B" : "A"}`;
  });
  const cwd = repository(GREEN);
  const solved = await call(["solve", TASK, "--project", ".", "--check", "npm test"], { cwd });
  const id = /run (\w+) done/.exec(solved.stderr)?.[1] ?? "";
  const applied = await call(["apply", id], { cwd });
  const general = (text: string) =>
    text
      .replace(/\b[0-9a-f]{12}\b/g, "ID")
      .replace(/[\d.]+s$/gm, "TIME")
      .replace(/(confined by| to) (?:\/|~|bubble|un|Land).*/g, "$1");
  const printed = general(solved.stderr + applied.stdout).replace(/\s+/g, " ");
  const [, transcript = ""] =
    /```console\n([^`]*)/.exec(readFileSync(new URL("../../README.md", import.meta.url), "utf8")) ?? [];
  expect(transcript).toContain(`$ conductor solve "${TASK}" --project . --check "npm test"`);
  for (const line of general(transcript)
    .split("\n")
    .filter((each) => !/^(?:\$ |\.\.\.$)/.test(each)))
    expect(printed).toContain(line.trim());
  expect(readFileSync(join(cwd, "fare.js"), "utf8")).toBe(RIGHT["fare.js"]);
});
