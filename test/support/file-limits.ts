import { onTestFinished } from "vitest";
import { FILE_LIMITS } from "../../src/files/limits.ts";

/** To 500 files and 2 MiB, so that a test can pass them quickly. */
export function lowerFileLimits() {
  const usual = { ...FILE_LIMITS };
  Object.assign(FILE_LIMITS, { files: 500, textBytes: 2 ** 21 });
  onTestFinished(() => void Object.assign(FILE_LIMITS, usual));
}
