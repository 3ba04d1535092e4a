import type { VNode } from "preact";
import type { CheckResult } from "../../src/domain/reply.ts";
import type { Verdict } from "../../src/domain/patch-evidence.ts";
import { evidenceOf, isAccepted } from "../../src/domain/verdict.ts";
import { verdictLine } from "../../src/events/patch-notes.ts";
import { Fold } from "../parts/fold.tsx";
import { Icon } from "../parts/icon.tsx";
import { CheckOutput } from "./candidates.tsx";

const TONES: Partial<Record<Verdict, string>> = { fixed: "good", failed: "bad" };
const LISTS = [
  ["broken", "failed", "broken"],
  ["fixed", "done", "fixed"],
  ["added", "plus", "added, and fails without the patch"],
  ["stillFailing", "warning", "still failing"],
  ["flaky", "pending", "flaky"],
] as const;
const MOST_UNFOLDED = 8;

/** What was and was not shown of a patch: its verdict, the tests behind that, and what they printed. */
export function Evidence({ check }: { check: CheckResult | undefined }): VNode {
  const evidence = evidenceOf(check);
  const [, verdict, meaning] = /^(.*?\.) (.*)/s.exec(verdictLine(check)) ?? [];
  // A command that names no tests counts as one, and the verdict has already named it.
  const tests = LISTS.flatMap(([key, icon, fate]) =>
    (evidence[key] ?? [])
      .filter((name) => name !== evidence.command)
      .map((name) => (
        <li>
          <Icon name={icon} />
          <code>{name}</code>
          <span class="quiet">{fate}</span>
        </li>
      )),
  );
  const list = (items: VNode[]): VNode => (
    <ul class="tests" aria-label="Tests">
      {items}
    </ul>
  );
  return (
    <>
      <section class={`callout outcome ${TONES[evidence.verdict] ?? ""}`} aria-label="Verdict">
        <p>
          <b>{verdict}</b> {meaning}
        </p>
      </section>
      {tests.length > 0 && list(tests.slice(0, MOST_UNFOLDED))}
      {tests.length > MOST_UNFOLDED && (
        <Fold summary={`${tests.length - MOST_UNFOLDED} more`}>{() => list(tests.slice(MOST_UNFOLDED))}</Fold>
      )}
      {check?.output && (
        <Fold summary="What the check printed" startsOpen={!isAccepted(check)}>
          {() => <CheckOutput check={check} />}
        </Fold>
      )}
    </>
  );
}
