import { withoutKeys } from "../system/environment.ts";
import type { Sandbox } from "./sandbox.ts";

/** Set in a git hook, these would lead git in a copy to the user's repository. */
export const GIT_LOCATIONS: readonly string[] = [
  "GIT_DIR",
  "GIT_WORK_TREE",
  "GIT_COMMON_DIR",
  "GIT_INDEX_FILE",
  "GIT_OBJECT_DIRECTORY",
  "GIT_ALTERNATE_OBJECT_DIRECTORIES",
  "GIT_QUARANTINE_PATH",
  "GIT_GRAFT_FILE",
  "GIT_SHALLOW_FILE",
  "GIT_NAMESPACE",
  "GIT_PREFIX",
  "GIT_CONFIG",
];

/** For a user who is already in a container, or has no sandbox. */
export const UNCONFINED: Sandbox = {
  name: "none",
  confines: { files: false, network: false },
  mounts: false,
  overlays: false,
  confine: async (command, { cwd, env, grants }) => {
    const kept = withoutKeys(env, GIT_LOCATIONS);
    for (const name of grants.env) if (env[name] !== undefined) kept[name] = env[name];
    return { command, cwd, env: kept, release: async () => {} };
  },
};
