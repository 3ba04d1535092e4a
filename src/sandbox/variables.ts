import { isAbsolute, join } from "node:path";
import type { Environment } from "../system/environment.ts";
import { holdsCredential } from "./credentials.ts";
import type { Grants } from "./sandbox.ts";
import { PREFIX_VARIABLES } from "./toolchains.ts";

/** Each names libraries or public certificates, which commands may read. */
export const READ_VARIABLES: readonly string[] = [
  ["LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH", "PKG_CONFIG_PATH"],
  ["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"],
  ["GIT_SSL_CAINFO", "PIP_CERT", "CARGO_HTTP_CAINFO", "NIX_SSL_CERT_FILE"],
].flat();

const PASSED = new Set(
  [
    ["PATH", "USER", "LOGNAME", "SHELL", "LANG", "LANGUAGE", "TZ", "CI", "NO_COLOR", "LOCALE_ARCHIVE"],
    ["CC", "CXX", "AR", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS"],
    ["CMAKE_PREFIX_PATH", "CMAKE_GENERATOR", "SDKROOT", "DEVELOPER_DIR"],
    ["NODE_ENV", "NODE_PATH", "NODE_OPTIONS", "PYTHONPATH", "PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE"],
    ["PYENV_VERSION", "CONDA_DEFAULT_ENV", "RBENV_VERSION", "GEM_PATH", "CLASSPATH", "MAVEN_OPTS"],
    ["GOFLAGS", "GOTOOLCHAIN", "GOEXPERIMENT", "GOPRIVATE", "GONOSUMDB", "GOSUMDB", "CGO_ENABLED"],
    ["RUSTUP_TOOLCHAIN", "RUSTFLAGS", "RUST_BACKTRACE"],
    PREFIX_VARIABLES,
    READ_VARIABLES,
  ].flat(),
);
const PASSED_ONLINE =
  /^(?:(?:https?|all|no)_proxy|GOPROXY|PIP_(?:EXTRA_)?INDEX_URL|UV_(?:DEFAULT_INDEX|INDEX_URL)|npm_config_registry|COREPACK_NPM_REGISTRY)$/i;

/** So that a tool uses what it has, and does not wait for a network that is not there. */
const OFFLINE = {
  npm_config_offline: "true",
  COREPACK_ENABLE_NETWORK: "0",
  YARN_ENABLE_NETWORK: "0",
  PIP_RETRIES: "0",
  UV_OFFLINE: "1",
  UV_NO_SYNC: "1",
  GOPROXY: "off",
  CARGO_NET_OFFLINE: "true",
  RUSTUP_AUTO_INSTALL: "0",
  MAVEN_ARGS: "--offline",
};

/** As the command sees them. */
export interface PrivateFolders {
  readonly home: string;
  readonly temp: string;
  readonly cache: string;
}

/** A command's whole environment. `homes` are the variables that lead tools to what the user has fetched. */
export function commandVariables(
  env: Environment,
  grants: Grants,
  homes: Environment,
  folders: PrivateFolders,
): Record<string, string> {
  const isPassed = (name: string): boolean =>
    PASSED.has(name) || name.startsWith("LC_") || (grants.network && PASSED_ONLINE.test(name));
  const passed = pick(env, (name, value) => isPassed(name) && !holdsCredential(value));
  // Options that load a file of the user's would stop every Node inside.
  if (passed.NODE_OPTIONS?.includes("/")) delete passed.NODE_OPTIONS;
  const variables: Record<string, string> = {
    PATH: "/usr/local/bin:/usr/bin:/bin",
    ...passed,
    ...privateVariables(folders),
    ...pick(homes, () => true),
    ...javaVariables(passed, homes, folders),
    ...(!grants.network && OFFLINE),
    ...pick(env, (name) => grants.env.includes(name)),
  };
  // An empty or relative entry would load a library from the copy into the programs that put up the walls.
  const libraries = variables.LD_LIBRARY_PATH?.split(":").filter(isAbsolute).join(":");
  return libraries === undefined ? variables : { ...variables, LD_LIBRARY_PATH: libraries };
}

function privateVariables({ home, temp, cache }: PrivateFolders): Record<string, string> {
  return {
    HOME: home,
    TMPDIR: temp,
    TERM: "dumb",
    XDG_CACHE_HOME: cache,
    npm_config_cache: join(cache, "npm"),
    npm_config_update_notifier: "false",
    PIP_CACHE_DIR: join(cache, "pip"),
    PIP_DISABLE_PIP_VERSION_CHECK: "1",
    UV_CACHE_DIR: join(cache, "uv"),
    GOCACHE: join(cache, "go-build"),
    GOPATH: join(cache, "go"),
    CARGO_HOME: join(cache, "cargo"),
    CCACHE_DIR: join(cache, "ccache"),
  };
}

/** Java reads neither HOME nor TMPDIR. */
function javaVariables(
  passed: Environment,
  homes: Environment,
  folders: PrivateFolders,
): Record<string, string> {
  const repository = join(homes.MAVEN_USER_HOME ?? folders.cache, "repository");
  const options = [
    // Maven distrusts what came from a mirror that its settings, which are hidden, no longer name.
    "-Daether.enhancedLocalRepository.trackingFilename=_untracked",
    `-Dmaven.repo.local=${repository}`,
    `-Duser.home=${folders.home}`,
    `-Djava.io.tmpdir=${folders.temp}`,
  ];
  // Maven's script splits the variable at every space.
  const usable = options.filter((option) => !/\s/.test(option));
  return { MAVEN_OPTS: [...usable, passed.MAVEN_OPTS ?? ""].join(" ").trim() };
}

function pick(env: Environment, wanted: (name: string, value: string) => boolean): Record<string, string> {
  const picked: Record<string, string> = {};
  for (const [name, value] of Object.entries(env)) {
    if (value !== undefined && wanted(name, value)) picked[name] = value;
  }
  return picked;
}
