import { execFileSync } from "node:child_process";
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { build } from "esbuild";
import { z } from "zod";
import { buildViewer, licensesOf } from "./build-viewer.mjs";

const tsc = join(dirname(createRequire(import.meta.url).resolve("typescript/package.json")), "bin", "tsc");

rmSync("dist", { recursive: true, force: true });
// Checking types is the job of `npm run typecheck`. Here it would add half to the time, and change no output.
execFileSync(process.execPath, [tsc, "--noCheck"], { stdio: "inherit" });
chmodSync("dist/cli/main.js", 0o755);
await buildViewer("dist/viewer/assets");

// Only the declarations that the package's entry points lead to are of use to a program.
const { exports: entries } = JSON.parse(readFileSync("package.json", "utf8"));
const reached = new Set(Object.values(entries).flatMap(({ types }) => (types ? join(types) : [])));
for (const file of reached)
  for (const [, path] of readFileSync(file, "utf8").matchAll(/(?:from |import\()"(\.[^"]+)\.[jt]s"/g))
    reached.add(join(dirname(file), `${path}.d.ts`));
for (const file of readdirSync("dist", { recursive: true }).map((name) => join("dist", name)))
  if (file.endsWith(".d.ts") && !reached.has(file)) rmSync(file);

const charts = "eval/report/plots/libraries";
const { metafile } = await build({
  entryPoints: [`src/${charts}.ts`],
  outfile: `dist/${charts}.js`,
  bundle: true,
  minify: true,
  format: "esm",
  platform: "node",
  // linkedom uses it where it is installed, and no chart draws on one.
  external: ["canvas"],
  legalComments: "none",
  metafile: true,
  logLevel: "warning",
});
const bundled = Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs));
writeFileSync(`dist/${charts}.licenses.txt`, licensesOf(bundled));

const { configSchema } = await import("../dist/config/schema.js");
const schema = {
  title: "recursive-conductor's config",
  // Editors read these two, and then accept what the config's parser accepts.
  allowComments: true,
  allowTrailingCommas: true,
  ...z.toJSONSchema(configSchema, { io: "input", target: "draft-7" }),
};
writeFileSync("dist/config.schema.json", `${JSON.stringify(schema, null, 2)}\n`);
