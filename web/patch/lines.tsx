import type { VNode } from "preact";
import type { Line } from "./diff-files.ts";

export function Lines({
  label,
  lines,
  marked,
}: {
  label: string;
  lines: readonly Line[];
  marked?: Line;
}): VNode {
  return (
    <table class="lines" aria-label={label}>
      <tbody>
        {lines.map((line) => (
          <tr class={line.kind} aria-current={line === marked || undefined}>
            <td>{line.before}</td>
            <td>{line.after}</td>
            <td class={line.showsCrlf ? "crlf" : undefined}>{line.text}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
