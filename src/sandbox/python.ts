import { existsSync, lstatSync, readlinkSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { ConductorError } from "../errors.ts";
import type { Environment } from "../system/environment.ts";
import { findProgram } from "../system/find-program.ts";
import { type Interpreter, runTests } from "../system/python-harness.ts";
import { installationOf } from "../system/python-installation.ts";
import { ISOLATION, optionsOf } from "./bubblewrap.ts";
import { PROGRAM_FOLDERS } from "./system-folders.ts";

const MEBIBYTE = 1024 * 1024;
const SYSTEM_ENV = { PATH: "/usr/local/bin:/usr/bin:/bin" };
const NOBODY = "65534";

const LIMITS = {
  RLIMIT_AS: 1024 * MEBIBYTE,
  RLIMIT_NPROC: 8,
  RLIMIT_FSIZE: 64 * MEBIBYTE,
  RLIMIT_NOFILE: 256,
  RLIMIT_CORE: 0,
};

/** Scientific libraries map much memory, start threads and keep settings in a home folder. */
const FOR_LIBRARIES = {
  limits: {
    ...LIMITS,
    RLIMIT_AS: 16 * 1024 * MEBIBYTE,
    RLIMIT_DATA: 4096 * MEBIBYTE,
    RLIMIT_NPROC: 128,
    RLIMIT_NOFILE: 1024,
  },
  env: { HOME: "/tmp", USER: "nobody", MPLBACKEND: "Agg", OMP_NUM_THREADS: "1" },
};

/**
 * Python inside bubblewrap, once a probe has shown that the walls hold. It is the system's unless `chosen` names
 * another, whose own folders are then visible too. It gets less than a project's commands: no toolchain, nothing
 * that lasts, and limits on memory and processes.
 */
export async function sandboxedPython(env: Environment, chosen?: string): Promise<Interpreter> {
  if (process.platform !== "linux") throw refusal("there is one only on Linux. Use a Linux machine or WSL 2");
  const bubblewrap = await findProgram("bwrap", env);
  if (!bubblewrap) throw refusal("bubblewrap is not installed. Install it (apt install bubblewrap)");
  const own = chosen === undefined ? undefined : await installationOf(chosen, env);
  const python = own?.executable ?? (await findProgram("python3", SYSTEM_ENV));
  if (!python) throw refusal("there is no python3 under /usr. Install it (apt install python3)");

  const paths = own?.paths ?? [];
  const limits = own ? FOR_LIBRARIES.limits : LIMITS;
  const interpreter = {
    command: [...(await withoutRoot(bubblewrap, paths)), bubblewrap, ...walls(paths), python],
    env: { ...SYSTEM_ENV, OPENBLAS_NUM_THREADS: "1", ...(own && FOR_LIBRARIES.env) },
    limits,
  };
  const { verdict, detail } = await runTests(interpreter, { program: "", tests: probe(limits, paths) }, 30);
  if (verdict === "correct") return interpreter;
  const fix = own
    ? `Check that it works without --python, and that every user may read ${python}`
    : "Use version 0.8 or later, and allow user namespaces";
  throw refusal(`bubblewrap does not work here (${detail}). ${fix}`);
}

function refusal(why: string): ConductorError {
  return new ConductorError(
    "missing_dependency",
    `These tasks run generated code, which needs a sandbox, and ${why}. ` +
      "Or pass --no-sandbox to run the code with your own rights, on a machine that you can throw away.",
  );
}

/** The kernel does not hold root to a limit on processes. */
async function withoutRoot(bubblewrap: string, paths: readonly string[]): Promise<string[]> {
  const setpriv = process.getuid?.() === 0 ? await findProgram("setpriv", SYSTEM_ENV) : undefined;
  if (!setpriv) return [];
  const asNobody = [setpriv, "--reuid", NOBODY, "--regid", NOBODY, "--clear-groups"];
  // A Python under /root lies in a folder that no other user may enter. So a first step covers each such folder with
  // an open one, which holds that Python alone.
  const hidden = paths.filter((path) => closedFolderAbove(path) !== undefined);
  const covers = [...new Set(hidden.map(closedFolderAbove))].flatMap((folder) => ["--tmpfs", folder ?? ""]);
  if (hidden.length === 0) return asNobody;
  return [
    bubblewrap,
    "--die-with-parent",
    "--dev-bind",
    "/",
    "/",
    ...covers,
    ...readOnly(hidden),
    "--chdir",
    "/",
    ...asNobody,
  ];
}

/** The outermost folder on the way to `path` that other users may not enter. */
function closedFolderAbove(path: string): string | undefined {
  return foldersAbove(path).find((folder) => (statSync(folder).mode & 0o001) === 0);
}

function foldersAbove(path: string): string[] {
  const folder = dirname(path);
  return folder === "/" ? [] : [...foldersAbove(folder), folder];
}

/** Left to itself, bubblewrap makes the folders on the way for their owner alone. */
function readOnly(paths: readonly string[]): string[] {
  return paths.flatMap((path) => [
    ...foldersAbove(path).flatMap((folder) => ["--dir", folder]),
    "--ro-bind",
    path,
    path,
  ]);
}

/** Nothing of the machine but its installed programs, read-only, and one small folder in memory. */
function walls(paths: readonly string[]): string[] {
  const system = [...PROGRAM_FOLDERS, "/etc/alternatives", "/etc/ld.so.cache"]
    .filter((path) => existsSync(path))
    .map((path) =>
      optionsOf(
        lstatSync(path).isSymbolicLink()
          ? { kind: "link", path, target: readlinkSync(path) }
          : { kind: "read", path, source: path, isFolder: statSync(path).isDirectory() },
      ),
    );
  return [
    [...ISOLATION, "--disable-userns"],
    ...system,
    ["--dev", "/dev"],
    // Python's multiprocessing keeps its locks there.
    ["--size", String(MEBIBYTE), "--tmpfs", "/dev/shm", "--remount-ro", "/dev"],
    ["--size", String(64 * MEBIBYTE), "--tmpfs", "/tmp", "--chdir", "/tmp"],
    readOnly(paths),
    ["--remount-ro", "/"],
  ].flat();
}

/** Python that looks at its surroundings from inside, and raises if a wall is missing. It sends nothing. */
function probe(limits: typeof LIMITS, paths: readonly string[]): string {
  const folders = [
    "usr",
    "bin",
    "lib",
    "lib64",
    "etc",
    "dev",
    "tmp",
    ...paths.map((path) => path.split("/")[1]),
  ];
  return `
import mmap, os, socket

def is_refused(action):
    try:
        action()
    except OSError:
        return True

def fork_many():
    for _ in range(${limits.RLIMIT_NPROC + 1}):
        if os.fork() == 0:
            os._exit(0)

assert os.getpid() < 10, "other processes are visible"
assert set(os.listdir("/")) <= set(${JSON.stringify(folders)}), "other folders are visible"
assert os.statvfs("/usr").f_flag & os.ST_RDONLY, "the system is writable"
assert not [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))], "there is a network"
assert is_refused(lambda: mmap.mmap(-1, ${limits.RLIMIT_AS})), "memory is not capped"
assert is_refused(fork_many), "processes are not capped"
`;
}
