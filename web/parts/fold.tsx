import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { Icon } from "./icon.tsx";

/** Builds its contents only once it is opened, since a prompt may be megabytes long. */
export function Fold({
  summary,
  startsOpen = false,
  children,
}: {
  summary: ComponentChildren;
  startsOpen?: boolean;
  children: () => ComponentChildren;
}): VNode {
  const [isOpen, setOpen] = useState(startsOpen);
  return (
    <details class="fold" open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <Icon name={isOpen ? "up" : "down"} />
        {summary}
      </summary>
      {isOpen && children()}
    </details>
  );
}
