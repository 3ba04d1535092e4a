import { withoutKeys } from "../system/environment.ts";
import type { Sandbox } from "./sandbox.ts";

/** For a user who is already in a container, or has no sandbox. */
export const UNCONFINED: Sandbox = {
  name: "none",
  confines: { files: false, network: false },
  mounts: false,
  overlays: false,
  confine: async (command, { cwd, env }) => ({
    command,
    cwd,
    env: withoutKeys(env, []),
    release: async () => {},
  }),
};
