import type { VNode } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import type { Candidate } from "../../src/domain/candidate.ts";
import type { Ruling } from "../../src/domain/reply.ts";
import { stepsOf } from "../../src/events/result.ts";
import { checkLabel } from "../../src/events/patch-notes.ts";
import { countOf } from "../../src/text/format.ts";
import { Markdown } from "../markdown/markdown.tsx";
import { costOf } from "../parts/cost.ts";
import { Icon } from "../parts/icon.tsx";
import { statusName } from "../parts/status.tsx";
import type { Trace } from "../run/trace.ts";
import { useStacked } from "../run/use-stacked.ts";
import type { Source } from "../sources/source.ts";
import { Attempt } from "./attempt.tsx";
import { Crossing } from "./crossing.tsx";
import { filesOf } from "./diff-files.ts";

const CHOOSERS: Record<Ruling["by"], string> = {
  judge: "The judge chose",
  evidence: "The tests favoured",
  order: "With no verdict from a judge, the run took",
};

function rulingsOf({ record }: Trace): Ruling[] {
  return [...stepsOf(record.result.rounds)].flatMap(({ ruling }) => ruling ?? []);
}

/** The steps that wrote an attempt of their own, in the order of the plans. A part of a divided change is none. */
export function rivalsOf(trace: Trace): Candidate[] {
  const { result, standings } = trace.record;
  const judged = new Set(rulingsOf(trace).flatMap(({ winner, loser }) => [winner, loser]));
  return [...stepsOf(result.rounds)]
    .flatMap(({ path }) => standings.candidate(path) ?? [])
    .filter(({ path, reply }) => reply.origin.path === path)
    .filter(
      ({ path, isAnswer }) =>
        judged.has(path) ||
        trace.isAnswer(path) ||
        (isAnswer && (trace.checkAt(path) ?? trace.lacksVerdict(path))),
    );
}

/** Any two attempts side by side, or on a phone one at a time. It opens on the answer, and the last one that it beat. */
export function Rivals({ trace, save }: { trace: Trace } & Pick<Source, "save">): VNode {
  const rivals = rivalsOf(trace);
  const rulings = rulingsOf(trace);
  const paths = rivals.map(({ path }) => path);
  const [chosen, setChosen] = useState<Record<number, string>>({});
  const left = chosen[0] ?? paths.find((path) => trace.isAnswer(path)) ?? paths[0] ?? "";
  const beaten = rulings.findLast(({ winner }) => winner === left)?.loser;
  const pair = [left, chosen[1] ?? beaten ?? paths.findLast((path) => path !== left) ?? left];
  const ruling = rulings.findLast(({ winner, loser }) => pair.includes(winner) && pair.includes(loser));
  const letterOf = (path: string): VNode | undefined => {
    const letter = "AB"[ruling?.shownAs?.indexOf(path) ?? -1];
    return letter ? (
      <b class="letter" title={`The judge knew it as ${letter}`}>
        {letter}
      </b>
    ) : undefined;
  };
  const isStacked = useStacked();
  const [shownSide, setShownSide] = useState(0);
  const columns = useRef<HTMLDivElement>(null);
  const switchTo = (side: number): void => {
    setShownSide(side);
    if ((columns.current?.getBoundingClientRect().top ?? 0) < 0) columns.current?.scrollIntoView();
  };
  const labelOf = ({ path, worker }: Candidate): string => {
    const check = trace.checkAt(path);
    const status = trace.lacksVerdict(path) && trace.item(path)?.status;
    const said = status ? statusName(status) : checkLabel(check, check?.evidence);
    return [`${path} by ${worker}`, said].filter(Boolean).join(": ");
  };
  return (
    <>
      {ruling && (
        <section class="callout outcome note" aria-label="Ruling">
          <b>{`${CHOOSERS[ruling.by]} step ${ruling.winner} over ${ruling.loser}.`}</b>
          <Markdown text={ruling.reason} />
        </section>
      )}
      {isStacked && (
        <div class="switch" role="group" aria-label="Rival shown">
          {pair.map((path, side) => (
            <button key={side} type="button" aria-pressed={side === shownSide} onClick={() => switchTo(side)}>
              <span>
                {letterOf(path)} <b>Step {path}</b> {trace.isAnswer(path) && <Icon name="star" />}
              </span>
              <Totals trace={trace} step={path} />
            </button>
          ))}
        </div>
      )}
      <div class="rivals" ref={columns}>
        {pair.map((path, side) => (
          <section
            key={side}
            class="rival"
            hidden={isStacked && side !== shownSide}
            aria-label={side === 0 ? "First rival" : "Second rival"}
          >
            <header class="row">
              {!isStacked && letterOf(path)}
              <select
                aria-label="Attempt"
                value={path}
                onInput={({ currentTarget }) =>
                  setChosen({ 0: left, 1: pair[1] ?? left, [side]: currentTarget.value })
                }
              >
                {rivals.map((rival) => (
                  <option value={rival.path}>{labelOf(rival)}</option>
                ))}
              </select>
              {!isStacked && <Totals trace={trace} step={path} />}
              <span class="figures grow">{costOf(trace.item(path)?.cost ?? { usd: 0 })}</span>
              {trace.isAnswer(path) && (
                <b class="status">
                  <Icon name="star" />{" "}
                  {trace.record.result.status === "done" ? "The answer" : "The best so far"}
                </b>
              )}
            </header>
            <Attempt key={path} trace={trace} step={path} save={save}>
              <Crossing crossed={ruling?.crossed?.[path]} other={pair[1 - side] ?? ""} />
            </Attempt>
          </section>
        ))}
      </div>
    </>
  );
}

function Totals({ trace, step }: { trace: Trace; step: string }): VNode | null {
  const patch = trace.record.standings.candidate(step)?.reply.patch;
  const files = useMemo(() => (patch ? filesOf(patch) : []), [patch]);
  if (!patch) return trace.record.spec.workspace ? <span class="totals">No change</span> : null;
  const sum = (key: "added" | "removed"): number => files.reduce((total, file) => total + file[key], 0);
  return (
    <span class="totals">
      {countOf(files.length, "file")} <ins>+{sum("added")}</ins> <del>−{sum("removed")}</del>
    </span>
  );
}
