import { randomInt } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

const setupFiles = ["test/support/isolate.ts"];
// The default of one second is too short on a busy machine.
const expect = { poll: { timeout: 20_000 } };
// Tests that need a browser, a queue server, a toolchain or a downloaded model, or that train or run hundreds of tasks.
const full = ["test/**/*.full.test.ts"];
// These use every core, build dist/ again or list the temporary folder, so each runs with nothing beside it.
const alone = [
  "test/package.full.test.ts",
  "test/sandbox/linux.full.test.ts",
  "test/providers/local.full.test.ts",
  "test/http/openai/local-model.full.test.ts",
];
// The default leaves a core free, which on two cores is half.
const maxWorkers = Math.min(8, availableParallelism());
const testFiles = readdirSync("test", { recursive: true, encoding: "utf8" })
  .map((path) => `test/${path.replaceAll("\\", "/")}`)
  .filter((path) => path.endsWith(".test.ts"));
const holding = (text: RegExp) => testFiles.filter((path) => text.test(readFileSync(path, "utf8")));
const propertyTests = holding(/from "fast-check"/);
// A mock misses the modules that are loaded already, and would outlive its file, so these get a process each.
const mocking = holding(/\bvi\.(mock|doMock|resetModules)\(/);
// `npm test` is the same every time. The full suite runs the property tests again, with a new seed that a failure prints.
const seed = process.env.TEST_SEED ?? "1";
const freshSeed = process.env.TEST_SEED ?? String(randomInt(2 ** 31));

const quick = {
  setupFiles,
  // These tests stay on loopback, and extra certificates make each Node that they start take four times as long to begin.
  env: { TEST_SEED: seed, NODE_EXTRA_CA_CERTS: "" },
  expect,
  testTimeout: 60_000,
  maxWorkers,
};
const slow = {
  setupFiles,
  env: { TEST_SEED: freshSeed },
  expect,
  testTimeout: 300_000,
  hookTimeout: 300_000,
};

export default defineConfig({
  test: {
    projects: [
      // Loading the engine and the SDKs again for each file would add minutes of CPU time.
      {
        test: {
          ...quick,
          name: "unit",
          include: ["test/**/*.test.ts"],
          exclude: [...full, ...mocking],
          isolate: false,
        },
      },
      { test: { ...quick, name: "unit-mocks", include: mocking, exclude: full } },
      {
        test: {
          ...slow,
          name: "full",
          include: [...full, ...propertyTests],
          exclude: alone,
          // These spend much of their time waiting for servers and installs.
          maxWorkers: maxWorkers + 1,
          sequence: { groupOrder: 1 },
        },
      },
      {
        test: {
          ...slow,
          name: "full-alone",
          include: alone,
          fileParallelism: false,
          sequence: { groupOrder: 2 },
        },
      },
    ],
  },
});
