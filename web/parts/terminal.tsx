import type { VNode } from "preact";

/** A command after its prompt, and what it printed. Lines do not wrap, so columns stay columns. */
export function Terminal({
  command,
  output,
  hasFailed,
}: {
  command?: string | null;
  output?: string | null;
  hasFailed?: boolean;
}): VNode {
  return (
    <div class={hasFailed ? "terminal failed" : "terminal"}>
      {command && <code>{command}</code>}
      {output && <pre>{output}</pre>}
    </div>
  );
}
