import picomatch from "picomatch";

/** Tests and their data. */
const TEST_FILES = [
  "{test,tests,Test,Tests,spec,__tests__,__snapshots__,__mocks__,__fixtures__,testdata,e2e,*.Tests}/**",
  "{test,tests}.*",
  "*{.,_,-}{test,tests}.*",
  "*{.,_}spec.*",
  "{test_,test-}*.*",
  "*{Test,Tests}.{java,kt,scala,cs,swift,php}",
  "*.{snap,feature,bats}",
];

/** Takes a path from the project's folder, with forward slashes. */
export const isTestFile: (path: string) => boolean = picomatch(
  TEST_FILES.map((glob) => `**/${glob}`),
  { dot: true },
);
