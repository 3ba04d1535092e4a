const HUNK_HEADER = /^@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;

/** A line's number in the changed file, "removed" if it is no longer there, or nothing if it is in no hunk. */
export type DiffPlace = number | "removed" | undefined;

/** For each line of a unified diff. Hunks are followed by their counts, so no content can pass for a header. */
export function diffPlaces(lines: readonly string[]): DiffPlace[] {
  let [next, oldLeft, newLeft] = [0, 0, 0];
  return lines.map((line) => {
    // Mail and editors strip the space from an empty line of context.
    const mark = line[0] ?? " ";
    if (mark === "\\") return undefined;
    if (mark === "-" && oldLeft > 0) {
      oldLeft -= 1;
      return "removed";
    }
    if (newLeft > 0 && (mark === "+" || (mark === " " && oldLeft > 0))) {
      if (mark === " ") oldLeft -= 1;
      newLeft -= 1;
      return next++;
    }
    const header = HUNK_HEADER.exec(line);
    [oldLeft, next, newLeft] = header
      ? [Number(header[1] ?? 1), Number(header[2]), Number(header[3] ?? 1)]
      : [0, 0, 0];
    return undefined;
  });
}
