import picomatch from "picomatch";

const TEST_NAMES = [
  "{test,tests}.*",
  "*{.,_,-}{test,tests}.*",
  "*{.,_}spec.*",
  "{test_,test-}*.*",
  "*{Test,Tests}.{java,kt,scala,cs,swift,php}",
  "*.{snap,feature,bats}",
];
const TEST_FOLDERS =
  "{test,tests,Test,Tests,spec,__tests__,__snapshots__,__mocks__,__fixtures__,testdata,e2e,*.Tests}/**";

/** Takes a path from the project's folder, with forward slashes. */
export function anywhere(globs: readonly string[]): (path: string) => boolean {
  return picomatch(
    globs.map((glob) => `**/${glob}`),
    { dot: true },
  );
}

/** Tests and their data. */
export const isTestFile = anywhere([TEST_FOLDERS, ...TEST_NAMES]);

/** A file that a runner would take for a test, wherever it lies. Several run all that is directly in these folders. */
export const hasTestName = anywhere([...TEST_NAMES, "{test,__tests__}/*.{js,cjs,mjs,ts}", "tests/*.rs"]);
