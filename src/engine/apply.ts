import type { CheckRunner } from "../checks/check.ts";
import type { LoadedConfig } from "../config/load.ts";
import type { Ranked } from "../domain/standings.ts";
import type { WorkspaceSpec } from "../domain/spec.ts";
import { needsForce } from "../domain/verdict.ts";
import type { RunRecord } from "../events/run-record.ts";
import { Secrets } from "../text/secrets.ts";
import { type Applied, type ApplyOptions, applyPatch } from "../workspace/apply/apply-patch.ts";
import { Checks } from "./checks.ts";
import { Projects } from "./projects.ts";
import { providerContext } from "./provider-context.ts";

export interface ApplyRequest extends Pick<ApplyOptions, "home" | "env" | "say" | "signal"> {
  record: RunRecord;
  workspace: WorkspaceSpec;
  candidate: Ranked;
  patch: string;
  /** The project as the run's check found it. */
  snapshot: string | undefined;
  loadConfig(): Promise<LoadedConfig>;
}

/** Applies a candidate's patch, with the run's check at hand. No worker is made, so no key is needed. */
export async function applyCandidate(request: ApplyRequest): Promise<Applied> {
  const { record, workspace, candidate, patch, snapshot, home, env, say, signal } = request;
  const secrets = new Secrets();
  const loading = request.loadConfig();
  // A broken config stands only in the way of a test.
  const loaded = await loading.catch(() => ({ config: {}, folder: home }) as LoadedConfig);
  const context = providerContext(loaded, { env, home, secrets });

  const open: NonNullable<ApplyOptions["tested"]>["open"] = async () => {
    const { checks: defined, sandbox } = (await loading).config;
    // The user has overruled a refusal, or a release that gave no verdicts has passed the patch under its own rules.
    const isSettled = candidate.check && (candidate.check.refused || !candidate.check.evidence);
    const spec = isSettled ? { ...record.spec, protect: ["none"] } : record.spec;
    const checks = new Checks(defined, context, secrets);
    const command = checks.commandOf(spec);
    if (!command?.protection)
      throw new Error("The config's check no longer runs in a project, so it cannot test the patch.");
    // The run's own choice of a sandbox holds, whatever the config says today.
    const projects = new Projects(sandbox === "none" ? undefined : sandbox, context, secrets);
    const unconfined = record.result.sandbox?.name === "none";
    const checkIn = checks.create(spec, undefined);
    const workspaces = await projects.open({ ...workspace, unconfined }, command, undefined, signal);
    const runner = checkIn(workspaces) as CheckRunner;
    return {
      workspaces,
      check: (changed) => runner.run(candidate.reply.text, { signal, files: { snapshot: changed } }),
    };
  };
  const tested =
    snapshot === undefined ? undefined : { snapshot, open, wasForced: needsForce(candidate.check) };
  return applyPatch(patch, { spec: workspace, home, env, secrets, tested, say, signal });
}
