import type { VNode } from "preact";
import type { Line } from "./diff-files.ts";

/** `marked` is a line's number in the changed file. */
export function Lines({
  label,
  lines,
  marked,
}: {
  label: string;
  lines: readonly Line[];
  marked?: number;
}): VNode {
  return (
    <table class="lines" aria-label={label}>
      <tbody>
        {lines.map(({ kind, before, after, text }) => (
          <tr class={kind} aria-current={marked !== undefined && after === marked ? true : undefined}>
            <td>{before}</td>
            <td>{after}</td>
            <td>{text}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
