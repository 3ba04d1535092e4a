import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Config, SolveOptions, WorkerRequest } from "../../../src/index.ts";
import { conductorOf, scripted } from "../../support/scripted.ts";
import { git, repository } from "../../support/workspaces.ts";

export const found = (...findings: object[]) => JSON.stringify({ findings });
export const SUBTRACTS = {
  file: "sum.sh",
  line: 2,
  severity: "high",
  title: "sum subtracts its arguments",
  detail: "2 and 3 give -1.",
};
export const NO_SHEBANG = {
  file: "sum.sh",
  line: 1,
  severity: "low",
  title: "No interpreter is named",
  detail: "It has no #! line.",
};
export const SHOWS_IT = { command: "sh sum.sh 2 3", shows: "sum is -1" };

/** The findings that a verifier is asked about. */
export const askedAbout = ({
  prompt,
}: WorkerRequest): { id: number; title: string; file: string; lastTry?: object }[] =>
  /<findings>\n(.*)\n<\/findings>/s
    .exec(prompt)?.[1]
    .split("\n")
    .map((line) => JSON.parse(line)) ?? [];

/** A verifier's reply that says the same of every finding. */
export const saying = (verdict: object) => (request: WorkerRequest) =>
  JSON.stringify({ results: askedAbout(request).map(({ id }) => ({ id, ...verdict })) });

type Script = string | ((request: WorkerRequest) => string | Promise<string>);

/** One worker for each of `reviews`, who all verify alike. */
export async function reviewers(
  reviews: Record<string, Script>,
  verify: Script = saying(SHOWS_IT),
  config: Config = {},
  home?: string,
) {
  const workers = Object.entries(reviews).map(([name, review]) =>
    scripted(name, (request) => {
      const script = askedAbout(request).length > 0 ? verify : review;
      return typeof script === "string" ? script : script(request);
    }),
  );
  const conductor = await conductorOf({ ...config, workers }, home ? { home } : undefined);
  return {
    conductor,
    workers,
    review: (options: SolveOptions) => conductor.solve("Review this.", { strategy: "review", ...options }),
    /** Who was asked to verify what. */
    verified: () =>
      workers.flatMap(({ name, requests }) =>
        requests.flatMap(askedAbout).map(({ title }) => `${name}: ${title}`),
      ),
  };
}

/** A project whose last commit breaks sum.sh. */
export function brokenProject(more: Record<string, string> = {}) {
  const project = repository({ "sum.sh": '# Adds.\necho "sum is $(($1 + $2))"\n', ...more });
  writeFileSync(join(project, "sum.sh"), '# Adds.\necho "sum is $(($1 - $2))"\n');
  git(project, "commit", "-qam", "Tidy the sum");
  return { project, diff: "HEAD~1..HEAD" };
}
