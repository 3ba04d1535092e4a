import type { VNode } from "preact";
import type { Crossed } from "../../src/domain/reply.ts";
import { countOf, listOf } from "../../src/text/format.ts";
import { Fold } from "../parts/fold.tsx";
import { Terminal } from "../parts/terminal.tsx";

/** How a patch fared under the tests that its rival, the step `other`, wrote. */
export function Crossing({ crossed, other }: { crossed: Crossed | undefined; other: string }): VNode | null {
  if (!crossed) return null;
  const { failing, unloaded, output } = crossed;
  const passes = failing.length + unloaded.length === 0;
  const tone = passes ? "good" : failing.length > 0 ? "bad" : "";
  return (
    <>
      <section class={`callout outcome ${tone}`} aria-label="Its rival's tests">
        {passes && <b>It passes the tests that step {other} wrote.</b>}
        {failing.length > 0 && (
          <p>
            <b>
              It fails {countOf(failing.length, "test")} of step {other}:
            </b>{" "}
            {listOf(failing)}
          </p>
        )}
        {unloaded.length > 0 && (
          <p>
            <b>Tests of step {other} do not compile or load with it:</b> {listOf(unloaded)}. The two may only
            use different names.
          </p>
        )}
      </section>
      {!passes && output && (
        <Fold summary="What those tests printed">{() => <Terminal output={output} hasFailed />}</Fold>
      )}
    </>
  );
}
