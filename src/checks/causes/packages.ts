import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { bestEffort } from "../../system/best-effort.ts";
import { type Cause, captured, type Failure } from "./failure.ts";
import { isOffline } from "./network.ts";

interface Manager {
  readonly name: string;
  /** Its own words for what it has not fetched. */
  readonly says: RegExp;
  readonly manifest: string;
  readonly step: string;
}

const once = (command: string): string => `Run \`${command}\` in the project once.`;
const apart = (command: string): string =>
  `Run \`${command}\` in the project once, and install nothing in the check.`;

const MANAGERS: readonly Manager[] = [
  {
    name: "npm",
    says: /^npm (?:error|ERR!) code ENOTCACHED/m,
    manifest: "package.json",
    step: apart("npm install"),
  },
  { name: "pnpm", says: /ERR_PNPM_NO_OFFLINE_/, manifest: "package.json", step: apart("pnpm install") },
  {
    name: "Corepack",
    says: /Network access disabled by the environment/,
    manifest: "package.json",
    step: once("corepack install"),
  },
  {
    name: "Go",
    says: /module lookup disabled by GOPROXY=off/,
    manifest: "go.mod",
    step: once("go mod download"),
  },
  {
    name: "Cargo",
    says: /you're using offline mode|but --offline was specified|you are in the offline mode|offline mode \(via `--offline`\)/,
    manifest: "Cargo.toml",
    step: once("cargo fetch"),
  },
  {
    name: "Maven",
    // Before 3.9 it cannot be told from outside to stay offline.
    says: /^\[ERROR\].*(?:in offline mode|Could not transfer artifact)/m,
    manifest: "pom.xml",
    step: "Run the check in the project once yourself.",
  },
  {
    name: "uv",
    says: /because the network was disabled|Network connectivity is disabled/,
    manifest: "pyproject.toml",
    step: once("uv sync"),
  },
];
const MISSING_PACKAGE = /Cannot find (?:module|package) '((?:@[\w.-]+\/)?\w[\w.-]*)/g;

export async function packageCauses(failure: Failure): Promise<Cause[]> {
  const { root } = failure.workspaces;
  const causes: Cause[] = captured(failure.lines, MISSING_PACKAGE)
    .filter((name) => isDeclared(name, root) && !isAtOrAbove(root, join("node_modules", name)))
    .map((name) => ({ need: `the dependency ${name} is not installed`, step: once(installer(root)) }));
  for (const { name, says, manifest, step } of isOffline(failure) ? MANAGERS : []) {
    const words = says.exec(failure.output)?.[0];
    if (words && isAtOrAbove(root, manifest) && !(await failure.isInSources(words)))
      causes.push({ need: `${name} lacks a dependency, and has no network`, step, grant: { network: true } });
  }
  return causes;
}

function isDeclared(name: string, root: string): boolean {
  const manifest = bestEffort(
    () => JSON.parse(readFileSync(join(root, "package.json"), "utf8")) as Record<string, object | undefined>,
  );
  // Yarn's Plug'n'Play installs without a node_modules.
  if (isAtOrAbove(root, ".pnp.cjs")) return false;
  return Object.hasOwn({ ...manifest?.dependencies, ...manifest?.devDependencies }, name);
}

function installer(root: string): string {
  if (isAtOrAbove(root, "pnpm-lock.yaml")) return "pnpm install";
  return isAtOrAbove(root, "yarn.lock") ? "yarn install" : "npm install";
}

function isAtOrAbove(folder: string, name: string): boolean {
  return existsSync(join(folder, name)) || (dirname(folder) !== folder && isAtOrAbove(dirname(folder), name));
}
