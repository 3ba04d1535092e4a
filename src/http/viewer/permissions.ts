// The page is a remote caller. It may rerun only what it could have started itself.
import { BUDGET_KEYS, mergeLimits } from "../../config/limits.ts";
import type { Engine } from "../../engine/engine.ts";
import { ConductorError } from "../../errors.ts";
import type { Budget, RunSpec } from "../../domain/spec.ts";
import { isInsideAny, realPaths, safeRoots } from "../../files/roots.ts";
import type { Permissions, Settings } from "../../viewer/api.ts";

export async function settingsOf({ config, context }: Engine): Promise<Settings> {
  const allowed = (config.allow ?? []).map((folder) => context.resolvePath(folder));
  return {
    maxUsd: mergeLimits(config.limits).usd,
    folders: await safeRoots([...allowed, process.cwd()]),
    checks: Object.keys(config.checks ?? {}),
  };
}

export async function permissionsFor(engine: Engine, spec: RunSpec): Promise<Permissions> {
  const { usd, tokens, calls, seconds } = engine.configuredLimits(spec);
  return {
    ceiling: { usd, tokens, calls, seconds },
    refusals: await refusalsFor(spec, await settingsOf(engine)),
  };
}

async function refusalsFor(
  { task, check, tools, isRefined }: RunSpec,
  { folders }: Settings,
): Promise<Permissions["refusals"]> {
  if (task.project) {
    const [root] = await realPaths([task.project.root]);
    if (root === undefined || !isInsideAny(folders, root)) {
      const why = root
        ? 'Its project is outside the folders that this page may use, which "allow" in the config adds to.'
        : "Its project's folder no longer exists.";
      return { rerun: why, followUp: why };
    }
  }
  if (task.output?.tools ?? tools) return { rerun: "It uses the tools of the program that started it." };
  if (isRefined) return { rerun: "It uses a schema of the program that started it." };
  if (!check || "name" in check || "usual" in check || "remote" in check) return {};
  return "commandLine" in check
    ? { rerun: "Its check is a command line, which this page may not run." }
    : { rerun: "Its check is a function of the program that started it." };
}

export function refuseAboveCeiling(asked: Partial<Budget>, ceiling: Budget): void {
  const key = BUDGET_KEYS.find((each) => (asked[each] ?? 0) > ceiling[each]);
  if (!key) return;
  throw new ConductorError(
    "invalid_input",
    `${key}: the config allows at most ${ceiling[key]}. Ask for less, or raise limits.${key} there.`,
  );
}
