/** Part of the Node hook. Jest's main process adds up each file's results with one function, whatever the reporters. */
export const JEST_HOOK = String.raw`
function watchJest(main) {
  leave();
  const from = (file) => require("module").createRequire(file);
  const jest = safely(() => from(main).resolve("jest"))() || main;
  const core = from(from(jest).resolve("@jest/core"));
  const real = core("@jest/test-result");
  const note = safely(({ testFilePath, displayName, testExecError, testResults }) => {
    const file = (displayName ? "[" + (displayName.name || displayName) + "] " : "") + shown(testFilePath);
    if (testExecError) report([file], testResults.length > 0 ? "failed" : "unloaded", testExecError.message || testExecError.stack);
    for (const { ancestorTitles, title, status, failing, failureMessages } of testResults) {
      const result = status === "failed" || (status === "passed" && !failing) ? status : "skipped";
      report([file, ...ancestorTitles, title], result, failureMessages[0]);
    }
  });
  const addResult = (all, result) => {
    note(result);
    return real.addResult(all, result);
  };
  core.cache[core.resolve("@jest/test-result")].exports = Object.create(real, { addResult: { value: addResult } });
}
`;
