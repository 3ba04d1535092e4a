import { z } from "zod";
import type { Grants } from "./sandbox.ts";

const grantSettings = {
  network: z.boolean().optional().describe("Let commands use the network."),
  ports: z
    .array(z.int().min(1).max(65_535))
    .optional()
    .describe("The ports of this machine's services that commands may reach."),
  read: z.array(z.string().min(1)).optional().describe("Files and folders that commands may read."),
  write: z.array(z.string().min(1)).optional().describe("Files and folders that commands may change."),
  env: z
    .array(z.string().regex(/^[A-Za-z_]\w*$/, "must be the name of a variable, not its value"))
    .optional()
    .describe("Variables that commands get."),
};

/** The config's "sandbox" key. */
export const sandboxSettings = z.union(
  [
    z.literal("none"),
    z.strictObject({
      ...grantSettings,
      projects: z
        .record(z.string(), z.strictObject(grantSettings))
        .optional()
        .describe("The same keys, for one project's folder."),
    }),
  ],
  'must be "none", or an object such as { "network": true }',
);

export type SandboxSettings = z.infer<typeof sandboxSettings>;

/** What commands in `project`, a real path, may have. `resolvePath` reads a path as the config means it. */
export function grantsFor(
  _settings: SandboxSettings | undefined,
  _project: string,
  _resolvePath: (path: string) => string,
): Grants {
  return { network: false, ports: [], read: [], write: [], env: [] };
}
