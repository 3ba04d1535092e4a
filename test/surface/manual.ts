import { readdirSync, readFileSync } from "node:fs";

const root = new URL("../../", import.meta.url);

/** The lines of the pages and of the library's examples. The surface is left out, or it would vouch for itself. */
function manualLines(): string[] {
  return ["docs/", "examples/library/"]
    .flatMap((folder) => readdirSync(new URL(folder, root)).map((file) => folder + file))
    .filter((path) => /\.(md|mjs)$/.test(path) && path !== "docs/surface.md")
    .flatMap((path) => readFileSync(new URL(path, root), "utf8").split("\n"));
}

/** Tells whether one line of the manual names both an event's type and its field, as `FIELD` or as `.FIELD`. */
export function documentedEventFields(lines = manualLines()): (type: string, field: string) => boolean {
  return (type, field) => {
    const names = [new RegExp(`[\`"]${type}[\`"]`), new RegExp(`\`${field}\`|\\w\\.${field}\\b`)];
    return lines.some((line) => names.every((name) => name.test(line)));
  };
}
