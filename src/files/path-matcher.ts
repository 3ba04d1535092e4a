import picomatch from "picomatch";

/**
 * Matches relative paths as people expect from .gitignore and ripgrep: a glob with no slash matches a name at
 * any depth, and a folder stands for everything in it.
 */
export function pathMatcher(glob: string): (path: string) => boolean {
  const trimmed = glob.replace(/\/$/, "");
  // picomatch would read these as a regular expression's, but they are common in names: app/(auth)/+page.ts.
  const escaped = trimmed.replace(/^\.\//, "").replace(/[()|+]/g, "\\$&");
  const anchored = trimmed.includes("/") ? escaped : `**/${escaped}`;
  const matches = picomatch(anchored, { dot: true, nonegate: true, noextglob: true });
  return (path) => {
    for (let end = path.length; end > 0; end = path.lastIndexOf("/", end - 1)) {
      if (matches(path.slice(0, end))) return true;
    }
    return false;
  };
}

/** Whether a path is one of `patterns`, lies in a folder that one names, or matches one as a glob. */
export function fileMatcher(patterns: readonly string[]): (path: string) => boolean {
  const plain = patterns.map((pattern) => pattern.replace(/^\.\/|\/$/g, "")).filter(Boolean);
  const matchers = plain.map((pattern) => pathMatcher(`./${pattern}`));
  // A name such as app/[id] is also a glob, which does not match it.
  return (path) =>
    plain.some((named) => path === named || path.startsWith(`${named}/`)) ||
    matchers.some((matches) => matches(path));
}
