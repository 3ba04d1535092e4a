const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

/** A path as git prints it. Git quotes one that holds unusual characters as C would, with its bytes in octal. */
export function unquotePath(written: string): string {
  if (!(written.startsWith('"') && written.endsWith('"'))) return written;
  return written
    .slice(1, -1)
    .replace(/((?:\\[0-7]{3})+)|\\(.)/g, (_, octal?: string, character: string = "") => {
      const bytes = octal?.split("\\").slice(1);
      if (!bytes) return ESCAPES[character] ?? character;
      return Buffer.from(bytes.map((byte) => Number.parseInt(byte, 8))).toString();
    });
}

/** A path of a diff without its `a/` or `b/`. */
export function withoutPrefix(path: string): string {
  return path.replace(/^[ab]\//, "");
}
