import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import type { Environment } from "../system/environment.ts";
import { fileHoldsCredential } from "./credentials.ts";

/** Where a toolchain or a package manager keeps what the user has fetched. */
interface ToolHome {
  /** The tool finds the folder by it, so the command gets it. */
  readonly variable?: string;
  /** Without the variable, the first of these that exists. A relative one starts at the home folder. */
  readonly usual: readonly string[];
  /** Where credentials lie beside them, only these are shown. */
  readonly parts?: readonly string[];
  /** Shown unless they hold a credential. */
  readonly settings?: readonly string[];
  /** Hidden even where the whole folder is in view, as /usr/local/cargo is. */
  readonly secrets?: readonly string[];
  /** Parts that the tool writes to: when it downloads, or whenever it runs. Overlays take those writes. */
  readonly written?: { readonly parts: readonly string[]; readonly when: "online" | "always" };
}

const cached = (name: string): string[] => [`.cache/${name}`, `Library/Caches/${name}`];

const TOOL_HOMES: readonly ToolHome[] = [
  { variable: "NVM_DIR", usual: [".nvm"], parts: ["versions", "alias", "nvm.sh", "nvm-exec"] },
  { variable: "VOLTA_HOME", usual: [".volta"] },
  { variable: "FNM_DIR", usual: [".local/share/fnm", ".fnm"] },
  { variable: "COREPACK_HOME", usual: cached("node/corepack") },
  {
    variable: "PNPM_HOME",
    usual: [".local/share/pnpm", "Library/pnpm"],
    written: { parts: ["store"], when: "online" },
  },
  { usual: [".pnpm-store"] },
  { variable: "YARN_GLOBAL_FOLDER", usual: [".yarn/berry"], parts: ["cache"] },
  { variable: "BUN_INSTALL", usual: [".bun"], parts: ["bin", "install"] },
  { variable: "PLAYWRIGHT_BROWSERS_PATH", usual: cached("ms-playwright") },
  { variable: "PUPPETEER_CACHE_DIR", usual: [".cache/puppeteer"] },
  { variable: "CYPRESS_CACHE_FOLDER", usual: cached("Cypress") },
  { variable: "PYENV_ROOT", usual: [".pyenv"] },
  { variable: "PYTHONUSERBASE", usual: [".local"], parts: ["lib"] },
  { variable: "UV_PYTHON_INSTALL_DIR", usual: [".local/share/uv/python"] },
  { variable: "POETRY_VIRTUALENVS_PATH", usual: cached("pypoetry/virtualenvs") },
  { variable: "WORKON_HOME", usual: [".local/share/virtualenvs", ".virtualenvs"] },
  { variable: "RUSTUP_HOME", usual: [".rustup"] },
  {
    variable: "CARGO_HOME",
    usual: [".cargo"],
    parts: ["bin", "registry", "git"],
    settings: ["config.toml", "config"],
    secrets: ["credentials.toml", "credentials"],
    written: { parts: ["registry", "git"], when: "online" },
  },
  { variable: "GOMODCACHE", usual: ["go/pkg/mod"], written: { parts: ["."], when: "online" } },
  {
    variable: "GOENV",
    usual: [".config/go/env", "Library/Application Support/go/env"],
    parts: [],
    settings: ["."],
  },
  {
    variable: "MAVEN_USER_HOME",
    usual: [".m2"],
    parts: ["repository", "wrapper"],
    settings: ["toolchains.xml"],
    secrets: ["settings.xml", "settings-security.xml"],
    written: { parts: ["repository"], when: "online" },
  },
  {
    variable: "GRADLE_USER_HOME",
    usual: [".gradle"],
    parts: ["caches", "wrapper", "jdks"],
    secrets: ["gradle.properties"],
    written: { parts: ["caches", "wrapper", "jdks"], when: "always" },
  },
  { variable: "SDKMAN_DIR", usual: [".sdkman"], parts: ["candidates"] },
  { variable: "RBENV_ROOT", usual: [".rbenv"] },
  { variable: "GEM_HOME", usual: [], parts: ["bin", "gems", "specifications", "extensions", "bundler"] },
  { variable: "NUGET_PACKAGES", usual: [".nuget/packages"] },
  {
    variable: "DOTNET_ROOT",
    usual: [],
    parts: ["dotnet", "host", "sdk", "shared", "packs", "sdk-manifests"],
  },
  { variable: "ASDF_DATA_DIR", usual: [".asdf"] },
  { variable: "MISE_DATA_DIR", usual: [".local/share/mise"], parts: ["installs", "shims"] },
  { usual: [".tool-versions"] },
  {
    usual: ["/opt/homebrew", "/home/linuxbrew/.linuxbrew"],
    parts: ["bin", "sbin", "lib", "include", "share", "opt", "Cellar", "Frameworks", "etc/ca-certificates"],
  },
];

export interface ToolHomes {
  readonly variables: Record<string, string>;
  readonly paths: string[];
  readonly secrets: string[];
  readonly written: string[];
}

/** Those that this user has. */
export function toolHomes(env: Environment, home: string, isOnline: boolean): ToolHomes {
  const found: ToolHomes = { variables: {}, paths: [], secrets: [], written: [] };
  const goPath = env.GOPATH?.split(":")[0];
  const named: Environment = { GOMODCACHE: goPath && join(goPath, "pkg/mod"), ...env };
  for (const { variable, usual, parts = ["."], settings = [], secrets = [], written } of TOOL_HOMES) {
    const chosen = variable && named[variable];
    const folder = (chosen ? [chosen] : usual.flatMap((name) => placesOf(name, env, home))).find(
      (path) => isAbsolute(path) && existsSync(path),
    );
    if (folder === undefined) continue;
    const within = (names: readonly string[]): string[] => names.map((name) => join(folder, name));
    if (variable) found.variables[variable] = folder;
    found.paths.push(...within(parts));
    found.secrets.push(...within(secrets));
    for (const path of within(settings)) (fileHoldsCredential(path) ? found.secrets : found.paths).push(path);
    if (written && (isOnline || written.when === "always")) found.written.push(...within(written.parts));
  }
  return found;
}

function placesOf(name: string, env: Environment, home: string): string[] {
  if (isAbsolute(name)) return [name];
  const moved = Object.entries({
    ".cache/": env.XDG_CACHE_HOME,
    ".config/": env.XDG_CONFIG_HOME,
    ".local/share/": env.XDG_DATA_HOME,
  }).flatMap(([start, folder]) =>
    folder && name.startsWith(start) ? [join(folder, name.slice(start.length))] : [],
  );
  return [...moved, join(home, name)];
}
