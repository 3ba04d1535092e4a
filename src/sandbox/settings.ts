import { resolve } from "node:path";
import { z } from "zod";
import { isInside } from "../system/inside.ts";
import { realPathOf } from "./links.ts";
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
  settings: SandboxSettings | undefined,
  project: string,
  resolvePath: (path: string) => string,
): Grants {
  const general = typeof settings === "object" ? settings : {};
  const folders = Object.entries(general.projects ?? {})
    .map(([name, grants]) => ({ folder: realPathOf(resolvePath(name)), grants }))
    .filter(({ folder }) => isInside(folder, project))
    .sort((a, b) => a.folder.length - b.folder.length);
  const all = [general, ...folders.map(({ grants }) => grants)];
  const paths = (key: "read" | "write"): string[] =>
    all
      .flatMap((grants) => grants[key] ?? [])
      .map((path) => (/^~(?:$|[\\/])/.test(path) ? resolvePath(path) : resolve(project, path)));
  return {
    // The nearest folder has the last word, so that one project can go without.
    network: all.reduce((granted, { network }) => network ?? granted, false),
    ports: [...new Set(all.flatMap(({ ports }) => ports ?? []))],
    read: [...new Set(paths("read"))],
    write: [...new Set(paths("write"))],
    env: [...new Set(all.flatMap(({ env }) => env ?? []))],
  };
}
