export type TestResult =
  | { readonly status: "passed" | "skipped" }
  /** `unloaded` is a file or a package that did not compile or load. It stands for the tests in it, and is gone once they run. */
  | { readonly status: "failed" | "unloaded"; readonly message: string };

/** By name. A test keeps its name from one run to the next, wherever the copy lies and whichever lines have moved. */
export type TestResults = ReadonlyMap<string, TestResult>;
