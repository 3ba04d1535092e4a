import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Candidate } from "../../src/domain/candidate.ts";
import type { Ruling } from "../../src/domain/reply.ts";
import { stepsOf } from "../../src/events/result.ts";
import { checkLabel } from "../../src/events/patch-notes.ts";
import { Markdown } from "../markdown/markdown.tsx";
import { costOf } from "../parts/cost.ts";
import { Icon } from "../parts/icon.tsx";
import type { Trace } from "../run/trace.ts";
import type { Source } from "../sources/source.ts";
import { Attempt } from "./attempt.tsx";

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
      ({ path, isAnswer }) => judged.has(path) || trace.isAnswer(path) || (isAnswer && trace.checkAt(path)),
    );
}

/** Any two attempts side by side. It opens on the answer, and the last one that it beat. */
export function Rivals({ trace, save }: { trace: Trace } & Pick<Source, "save">): VNode {
  const rivals = rivalsOf(trace);
  const rulings = rulingsOf(trace);
  const paths = rivals.map(({ path }) => path);
  const [chosen, setChosen] = useState<Record<number, string>>({});
  const left = chosen[0] ?? paths.find((path) => trace.isAnswer(path)) ?? paths[0] ?? "";
  const beaten = rulings.findLast(({ winner }) => winner === left)?.loser;
  const pair = [left, chosen[1] ?? beaten ?? paths.findLast((path) => path !== left) ?? left];
  const ruling = rulings.findLast(({ winner, loser }) => pair.includes(winner) && pair.includes(loser));
  const labelOf = ({ path, worker }: Candidate): string => {
    const check = trace.checkAt(path);
    return [`${path} by ${worker}`, checkLabel(check, check?.evidence)].filter(Boolean).join(": ");
  };
  return (
    <>
      {ruling && (
        <section class="callout outcome note" aria-label="Ruling">
          <b>{`${CHOOSERS[ruling.by]} step ${ruling.winner} over ${ruling.loser}.`}</b>
          <Markdown text={ruling.reason} />
        </section>
      )}
      <div class="rivals">
        {pair.map((path, side) => (
          <section key={side} class="rival" aria-label={side === 0 ? "First rival" : "Second rival"}>
            <header class="row">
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
              <span class="figures grow">{costOf(trace.item(path)?.cost ?? { usd: 0 })}</span>
              {trace.isAnswer(path) && (
                <b class="status">
                  <Icon name="star" />{" "}
                  {trace.record.result.status === "done" ? "The answer" : "The best so far"}
                </b>
              )}
            </header>
            <Attempt key={path} trace={trace} step={path} save={save} />
          </section>
        ))}
      </div>
    </>
  );
}
