// Runs before every test file. No test may see the developer's keys, config or stored runs. Files share a process, so
// each also leaves it as it found it.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, vi } from "vitest";

for (const name of Object.keys(process.env)) {
  if (/^(OPENAI|ANTHROPIC|GOOGLE|GEMINI|OPENROUTER|CONDUCTOR)_/.test(name)) delete process.env[name];
}
// Hono's server puts classes of its own in place of these two.
const before = { env: { ...process.env }, cwd: process.cwd(), globals: { Request, Response } };
const home = mkdtempSync(join(tmpdir(), "conductor-test-"));
process.env.CONDUCTOR_HOME = home;
// Git's global ignore list hides files from workers.
process.env.GIT_CONFIG_GLOBAL = join(home, "gitconfig");
process.env.XDG_CONFIG_HOME = join(home, "xdg");

afterAll(() => {
  vi.useRealTimers().restoreAllMocks().unstubAllGlobals().unstubAllEnvs();
  for (const name of Object.keys(process.env)) if (!(name in before.env)) delete process.env[name];
  Object.assign(process.env, before.env);
  for (const [name, value] of Object.entries(before.globals))
    Object.defineProperty(globalThis, name, { value });
  process.chdir(before.cwd);
  rmSync(home, { recursive: true, force: true });
});

fc.configureGlobal({ seed: Number(process.env.TEST_SEED) });
