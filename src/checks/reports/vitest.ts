/** Part of the Node hook. Whichever of Vitest's reporters the project uses is handed the run, which is read at the end. */
export const VITEST_HOOK = String.raw`
function watchVitest(main) {
  leave();
  const dist = main.endsWith(".mjs") ? join(dirname(main), "dist") : dirname(main);
  const load = (name) => import(require("url").pathToFileURL(join(dist, name)).href);
  const runs = new Set();
  load("node.js")
    .then((exported) => (exported.DefaultReporter ? exported : load("reporters.js")))
    .then((exported) => {
      for (const [name, Reporter] of Object.entries(exported)) {
        const onInit = name.endsWith("Reporter") && Reporter.prototype.onInit;
        if (!onInit) continue;
        Reporter.prototype.onInit = function (run) {
          runs.add(run);
          return onInit.call(this, run);
        };
      }
    })
    .catch(() => {});

  const visit = (task, names, isFile) => {
    const { state, errors = [] } = task.result || {};
    const message = errors.length > 0 ? textOf(errors[0]) + valuesOf(errors[0]) : "";
    if (task.tasks) {
      if (message) report(names, isFile && task.tasks.length === 0 ? "unloaded" : "failed", message);
      for (const child of task.tasks) visit(child, [...names, child.name]);
    } else if (state === "fail") report(names, "failed", message);
    else if (state === "pass") report(names, task.fails ? "skipped" : "passed");
    else if ([state, task.mode].some((mark) => mark === "skip" || mark === "todo")) report(names, "skipped");
  };
  // The message abridges large values.
  const valuesOf = ({ message, actual }) => (/…|Array\(\d+\)|\[Object\]/.test(message) && actual ? " Received: " + actual : "");
  process.on("exit", safely(() => {
    for (const { state } of runs) {
      for (const file of state.getFiles())
        visit(file, [(file.projectName ? "[" + file.projectName + "] " : "") + shown(file.filepath)], true);
      const [unhandled] = state.getUnhandledErrors().map(textOf).sort();
      if (unhandled) report(["Vitest", "unhandled errors"], "failed", unhandled);
    }
  }));
}
`;
