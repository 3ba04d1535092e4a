// A flag that adds a reporter would replace the project's own, or clash with it. So this listens beside them.
import type { HookPaths } from "./hook-paths.ts";
import { JEST_HOOK } from "./jest.ts";
import { NODE_TEST_HOOK } from "./node-test.ts";
import { VITEST_HOOK } from "./vitest.ts";

/** The text of a file that every Node below the command loads first. */
export function nodeHook(paths: HookPaths): string {
  return String.raw`"use strict";
const PATHS = ${JSON.stringify(paths)};
// Tests may replace these.
const { openSync, realpathSync, writeSync } = require("fs");
const { delimiter, dirname, join, relative, sep } = require("path");
const { stringify } = JSON;
const reportFile = join(PATHS.reports, Date.now() + "-" + process.pid + ".jsonl");
let descriptor;

/** No fault of ours may reach the run. */
const safely = (work) => (...args) => {
  try {
    return work(...args);
  } catch {}
};

function report(names, status, message) {
  descriptor = descriptor || openSync(reportFile, "a");
  const name = names.filter(Boolean).join(" > ");
  writeSync(descriptor, stringify({ name, status, message: message && message.slice(0, 20000) }) + "\n");
}

const shown = (file) => relative(PATHS.project, file).split(sep).join("/");
const textOf = (error) =>
  error && typeof error.message === "string" ? (error.name ? error.name + ": " : "") + error.message : String(error);

function leave() {
  const parts = [["PATH", PATHS.bin, delimiter], ["PYTHONPATH", PATHS.python, delimiter], ["NODE_OPTIONS", PATHS.preload, " "]];
  for (const [name, ours, gap] of parts) {
    if (!process.env[name]) continue;
    const rest = (gap + process.env[name] + gap).replace(gap + ours + gap, gap).slice(1, -1);
    if (rest) process.env[name] = rest;
    else delete process.env[name];
  }
  delete process.env.SHIMMED_PROGRAM;
}
${NODE_TEST_HOOK}${VITEST_HOOK}${JEST_HOOK}
safely(() => {
  if (!require("worker_threads").isMainThread) return;
  const main = safely(realpathSync)(process.argv[1]) || "";
  const path = main.split(sep).join("/");
  if (/\/vitest\/(vitest\.mjs|dist\/cli\.js)$/.test(path)) watchVitest(main);
  else if (/\/(jest|jest-cli)\/bin\/jest\.js$|\/(react-scripts|craco)\/(dist\/)?scripts\/test\.js$/.test(path)) watchJest(main);
  else if (/\/node_modules\/(mocha|ava|jasmine)\//.test(path)) leave();
  else watchNodeTest(main);
})();
`;
}
