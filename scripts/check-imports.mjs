// Imports may only point down this list, and rooms on one line may not import each other.
// No file may import itself through others. Type imports count, which the linter's rule lets through.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";

const LEVELS = [
  ["cli"],
  ["http"],
  ["mcp", "install"],
  ["train"],
  ["eval"],
  ["index.ts"],
  ["library"],
  ["engine"],
  ["config"],
  ["runs", "viewer"],
  ["conductor"],
  ["pool"],
  ["tools"],
  ["checks"],
  ["workspace"],
  ["edits"],
  ["files"],
  ["providers"],
  ["model"],
  ["recursion"],
  ["events"],
  ["domain", "answers"],
  ["sandbox"],
  ["system"],
  ["text", "math"],
  ["errors.ts", "version.ts"],
];

const root = process.argv[2] ?? "src";
const roomOf = (file) => relative(root, file).split(sep)[0];
const levelOf = (room) => LEVELS.findIndex((rooms) => rooms.includes(room));

const imports = new Map();
for (const name of readdirSync(root, { recursive: true }).filter((name) => name.endsWith(".ts"))) {
  const file = join(root, name);
  const targets = readFileSync(file, "utf8").matchAll(/(?:from |import\(?\s*)"(\.[^"]+)"/g);
  imports.set(file, new Set([...targets].map(([, target]) => join(dirname(file), target))));
}

const faults = [];
for (const [file, targets] of imports) {
  const room = roomOf(file);
  if (levelOf(room) < 0) faults.push(`${file}: add its room to scripts/check-imports.mjs`);
  for (const other of [...targets].map(roomOf)) {
    if (other !== room && levelOf(other) <= levelOf(room))
      faults.push(`${file}: ${room} may not import ${other}`);
  }
}

const cleared = new Set();
function findCycles(file, trail) {
  if (trail.includes(file)) faults.push(`Cycle: ${[...trail.slice(trail.indexOf(file)), file].join(" > ")}`);
  if (trail.includes(file) || cleared.has(file)) return;
  for (const target of imports.get(file) ?? []) findCycles(target, [...trail, file]);
  cleared.add(file);
}
for (const file of imports.keys()) findCycles(file, []);

for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;
