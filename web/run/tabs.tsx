import type { VNode } from "preact";
import { rivalsOf } from "../patch/rivals.tsx";
import type { ViewProps } from "./item-button.tsx";
import type { View } from "./use-browsing.ts";

/** The views that this run has. Most runs have only their steps, and so no tabs. */
export function Tabs({ trace, browsing: { view, show } }: ViewProps): VNode | null {
  const { patch, findings = [] } = trace.record.result;
  const rivals = rivalsOf(trace).length;
  const tabs: [View, string, boolean, number?][] = [
    ["patch", "Patch", patch !== undefined],
    ["findings", "Findings", findings.length > 0, findings.length],
    ["rivals", "Rivals", rivals > 1, rivals],
    ["steps", "Steps", true],
  ];
  if (view.startsWith("patch ")) tabs.push([view, view.replace("patch", "Patch of"), true]);
  const offered = tabs.filter(([name, , isOffered]) => isOffered || name === view);
  if (offered.length === 1) return null;
  return (
    <nav class="tabs" aria-label="Views">
      {offered.map(([name, label, , count]) => (
        <button key={name} type="button" aria-current={name === view} onClick={() => show(name)}>
          {label} {count && <span class="path">{count}</span>}
        </button>
      ))}
    </nav>
  );
}
