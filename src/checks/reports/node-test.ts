/**
 * Part of the Node hook. It listens in each test file's own process, since newer versions load nothing of ours into
 * the runner's. That also covers `tsx --test`, and a test file that is run directly.
 */
export const NODE_TEST_HOOK = String.raw`
function watchNodeTest(main) {
  const isChild = Boolean(process.env.NODE_TEST_CONTEXT);
  if (!isChild && process.execArgv.includes("--test")) return;
  const open = [];
  const seen = new Set();
  let crash;

  const start = ({ name, nesting }) => {
    open.length = nesting;
    if (nesting > 0) open[nesting - 1].isParent = true;
    open.push({ name });
  };
  const end = ({ nesting, file, skip, todo, details = {} }, error) => {
    const path = open.slice(0, nesting + 1);
    const isGroup = path[nesting].isParent || details.type === "suite";
    const isExcused = [skip, todo].some((mark) => mark !== undefined && mark !== false);
    const status = isExcused ? "skipped" : error ? "failed" : "passed";
    if (isGroup && (status !== "failed" || error.failureType === "subtestsFailed")) return;
    const where = shown(isChild || !file ? main : file.startsWith("file:") ? require("url").fileURLToPath(file) : file);
    seen.add(status);
    report([where, ...path.map(({ name }) => name)], status, error && textOf(error.cause === undefined ? error : error.cause));
  };

  // Nothing exports the stream of results, but like every emitter it passes through here.
  const Emitter = require("events");
  const { init } = Emitter;
  let isHeard = false;
  Emitter.init = function (...args) {
    init.apply(this, args);
    if (isHeard || !this.constructor || this.constructor.name !== "TestsStream") return;
    isHeard = true;
    leave();
    const on = (type, listener) => Emitter.prototype.on.call(this, type, safely(listener));
    on("test:start", start);
    on("test:pass", (data) => end(data));
    on("test:fail", (data) => end(data, data.details.error));
  };
  if (!isChild) return;

  leave();
  process.on("uncaughtExceptionMonitor", safely((error) => (crash = crash || textOf(error))));
  process.on("exit", safely((code) => {
    // A plain script is one test. A file that meant to declare some, and ended first, is none.
    if (!code && !isHeard && !require("fs").readFileSync(main, "utf8").includes("node:test")) report([shown(main)], "passed");
    if (!code || seen.has("failed")) return;
    report([shown(main)], seen.size > 0 ? "failed" : "unloaded", crash || "It exited with code " + code + ".");
  }));
}
`;
