/** What a list of `protect` rules comes to. */
export interface ProtectRules {
  /** The project's tests, and how they are run, are protected. */
  hasDefaults: boolean;
  added: string[];
  freed: string[];
}

/** A glob protects the existing files that it matches, `!GLOB` frees them, and "none" drops the rules before it. */
export function protectRules(rules: readonly string[]): ProtectRules {
  const globs = rules.slice(rules.lastIndexOf("none") + 1);
  return {
    hasDefaults: globs.length === rules.length,
    added: globs.filter((glob) => !glob.startsWith("!")),
    freed: globs.filter((glob) => /^!./.test(glob)).map((glob) => glob.slice(1)),
  };
}
