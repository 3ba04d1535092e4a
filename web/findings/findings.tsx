import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Finding } from "../../src/domain/finding.ts";
import type { RunRecord } from "../../src/events/run-record.ts";
import { countOf, listOf } from "../../src/text/format.ts";
import { Problems, Section } from "../inspector/sections.tsx";
import { Markdown } from "../markdown/markdown.tsx";
import { Icon } from "../parts/icon.tsx";
import { Terminal } from "../parts/terminal.tsx";
import { Lines } from "../patch/lines.tsx";
import { excerptOf } from "./excerpt.ts";

/** A review's findings, each under the line that it names. */
export function Findings({ record }: { record: RunRecord }): VNode {
  const { findings = [], answer } = record.result;
  // The report's opening lines say what the review lacks, beside the count that the title has.
  const [opening = ""] = answer?.split("\n\n## ") ?? [];
  const caveats = opening.split("\n\n").filter((line) => !/^\d+ findings?, /.test(line));
  const confirmed = findings.filter((finding) => finding.confirmed).length;
  return (
    <Section
      title={`${countOf(findings.length, "finding")}, ${confirmed} confirmed`}
      text={answer ?? undefined}
    >
      <Problems warnings={caveats} />
      {findings.map((finding) => (
        <AtItsLine finding={finding} record={record} />
      ))}
    </Section>
  );
}

function AtItsLine({ finding, record }: { finding: Finding; record: RunRecord }): VNode {
  const { file, line, severity, title, detail, confirmed, command, output, doubt, foundBy } = finding;
  const { upTo, below } = useMemo(() => excerptOf(finding, record), [finding, record]);
  return (
    <article class="diff finding" aria-label={title}>
      <p>
        <code class="grow">{line > 0 ? `${file}:${line}` : file}</code>
      </p>
      {upTo.length > 0 && <Lines label={`${file}, up to line ${line}`} lines={upTo} marked={upTo.at(-1)} />}
      <div class={`comment stack ${severity}`}>
        <header class="row">
          <span class="severity">{severity}</span>
          <h4 class="grow">{title}</h4>
          <span class={confirmed ? "status" : "status quiet"}>
            <Icon name={confirmed ? "check" : "pending"} />
            {confirmed ? "Confirmed" : "Not confirmed"}
          </span>
        </header>
        <Markdown text={detail} />
        {command && <Terminal command={command} output={output} />}
        <p class="hint">
          {foundBy && `Found by ${listOf(foundBy)}. `}
          {doubt}
        </p>
      </div>
      {below.length > 0 && <Lines label={`${file}, after line ${line}`} lines={below} />}
    </article>
  );
}
