// node scripts/build-mcpb.mjs [FILE]: packs the built server as an MCP bundle, and starts it as a host would.
import assert from "node:assert/strict";
import { copyFileSync, cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { getMcpConfigForManifest, packExtension, unpackExtension } from "@anthropic-ai/mcpb";
import spawn from "cross-spawn";
import { tryEntry } from "../dist/install/try-entry.js";

/** A host installs nothing, so the bundle holds the binaries of SQLite and ripgrep for each of these. */
const TARGETS = ["darwin-arm64", "darwin-x64", "win32-x64-msvc", "linux-x64-gnu", "linux-arm64-gnu"];
const PLATFORMS = [...new Set(TARGETS.map((target) => target.split("-")[0]))];
/** Only experiments need these, and a host starts nothing but `mcp`. */
const LEFT_OUT = ["csv-parse", "hyparquet", "hyparquet-compressors"];

const inProject = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const readJson = (path) => JSON.parse(readFileSync(path, "utf8"));
const writeJson = (path, value) => writeFileSync(path, JSON.stringify(value, undefined, 2));

const { name, version, description, license, type, engines, files, dependencies } = readJson(
  inProject("package.json"),
);

/** The package with its locked dependencies, and without its optional peers. */
function stage(folder) {
  for (const path of [...files, "LICENSE", "package-lock.json"]) {
    cpSync(inProject(path), join(folder, path), { recursive: true });
  }
  const { packages } = readJson(inProject("package-lock.json"));
  const binaries = Object.fromEntries(
    TARGETS.flatMap((target) => [
      [`@libsql/${target}`, packages["node_modules/libsql"].version],
      [`@vscode/ripgrep-${target.split("-", 2).join("-")}`, packages["node_modules/@vscode/ripgrep"].version],
    ]),
  );
  // With these, a bundle can confine commands on a machine that has nothing else installed.
  for (const [path, { version: locked }] of Object.entries(packages))
    if (/^node_modules\/(@deepseek-ai\/node-addon-landlock-run-|@anthropic-ai\/sandbox-runtime$)/.test(path))
      binaries[path.slice("node_modules/".length)] = locked;
  const needed = Object.entries(dependencies).filter(([dependency]) => !LEFT_OUT.includes(dependency));
  writeJson(join(folder, "package.json"), {
    name,
    version,
    type,
    dependencies: { ...Object.fromEntries(needed), ...binaries },
  });
  // Without --force, npm refuses the binaries of other platforms.
  const flags = ["--force", "--omit=optional", "--ignore-scripts", "--prefer-offline", "--no-audit"];
  const npm = spawn.sync("npm", ["install", "--loglevel=error", ...flags], { cwd: folder, stdio: "inherit" });
  assert.equal(npm.status, 0, "npm could not install the bundle's dependencies.");

  writeFileSync(join(folder, ".mcpbignore"), "*.ts\n*.mts\n*.cts\n");
  writeJson(join(folder, "manifest.json"), {
    name,
    version,
    description,
    license,
    ...readJson(inProject("scripts/mcpb-manifest.json")),
    compatibility: { platforms: PLATFORMS, runtimes: { node: engines.node } },
  });
}

/** Fills in the bundle's form with one made-up key, and asks for the workers. No model is called. */
async function start(folder, home) {
  const { args, env } = await getMcpConfigForManifest({
    manifest: readJson(join(folder, "manifest.json")),
    extensionPath: folder,
    systemDirs: {},
    userConfig: { openai_key: "not-a-real-key" },
    pathSeparator: "/",
  });
  const entry = { command: process.execPath, args, env: { ...env, CONDUCTOR_HOME: home } };
  const { ready, problems } = await tryEntry(entry);
  assert.deepEqual(problems, []);
  return ready;
}

const output = resolve(process.argv[2] ?? `${name}-${version}.mcpb`);
const work = mkdtempSync(join(tmpdir(), "conductor-mcpb-"));
const [staged, packed, unpacked, home] = ["staged", "bundle.mcpb", "unpacked", "home"].map((part) =>
  join(work, part),
);
try {
  stage(staged);
  // This validates the manifest first.
  assert(await packExtension({ extensionPath: staged, outputPath: packed, silent: true }), "Packing failed.");
  assert(await unpackExtension({ mcpbPath: packed, outputDir: unpacked, silent: true }), "Unpacking failed.");
  const ready = await start(unpacked, home);
  copyFileSync(packed, output);
  console.log(`Wrote ${output}. It starts, and with an OpenAI key it offers ${ready.join(", ")}.`);
} finally {
  rmSync(work, { recursive: true, force: true });
}
