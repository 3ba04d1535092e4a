import type { VNode } from "preact";
import type { CheckResult } from "../../src/domain/reply.ts";
import type { Verdict } from "../../src/domain/patch-evidence.ts";
import { evidenceOf } from "../../src/domain/verdict.ts";
import { verdictLine } from "../../src/events/patch-notes.ts";
import { Fold } from "../parts/fold.tsx";

const TONES: Partial<Record<Verdict, string>> = { fixed: "good", failed: "bad" };
const LISTS = {
  broken: "Broken",
  fixed: "Fixed",
  added: "Added, and failing without the patch",
  stillFailing: "Still failing",
  flaky: "Flaky",
} as const;
/** The verdict's own words name this many. */
const NAMED = 3;

/** What was and was not shown of a patch. */
export function Evidence({ check }: { check: CheckResult | undefined }): VNode {
  const evidence = evidenceOf(check);
  const [, verdict, meaning] = /^(.*?\.) (.*)/s.exec(verdictLine(check)) ?? [];
  const long = Object.entries(LISTS).flatMap(([key, title]) => {
    const names = evidence[key as keyof typeof LISTS] ?? [];
    return names.length > NAMED ? [{ title, names }] : [];
  });
  return (
    <>
      <section class={`callout outcome ${TONES[evidence.verdict] ?? ""}`} aria-label="Verdict">
        <p>
          <b>{verdict}</b> {meaning}
        </p>
      </section>
      {long.map(({ title, names }) => (
        <Fold key={title} summary={`${title}: ${names.length} tests`}>
          {() => <pre class="plain">{names.join("\n")}</pre>}
        </Fold>
      ))}
    </>
  );
}
