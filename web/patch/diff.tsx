import type { VNode } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { countOf } from "../../src/text/format.ts";
import { Icon } from "../parts/icon.tsx";
import { type DiffFile, filesOf } from "./diff-files.ts";
import { Lines } from "./lines.tsx";

/** Files past these many lines start folded. */
const OPEN_LINES = { each: 400, together: 2000 };
/** A longer file is shown as plain text, since a row for each line would slow the page. */
const MOST_ROWS = 5000;

/** A patch's files: a list of them, and each one's changes in a fold. Give it the patch as its key. */
export function Diff({ patch }: { patch: string }): VNode {
  const files = useMemo(() => filesOf(patch), [patch]);
  const [open, setOpen] = useState(() => openAtFirst(files));
  const folds = useRef<HTMLDivElement>(null);
  const areAllOpen = open.every(Boolean);

  function reveal(index: number): void {
    setOpen(open.with(index, true));
    requestAnimationFrame(() => {
      const fold = folds.current?.children[index];
      fold?.scrollIntoView({ block: "start" });
      fold?.querySelector("button")?.focus({ preventScroll: true });
    });
  }

  return (
    <div class="changes">
      {files.length > 1 && (
        <nav class="file-list" aria-label="Files">
          <p>
            <b class="grow">{countOf(files.length, "file")}</b>
            <button type="button" class="text-button" onClick={() => setOpen(files.map(() => !areAllOpen))}>
              {areAllOpen ? "Fold all" : "Unfold all"}
            </button>
          </p>
          {files.map((file, index) => (
            <button type="button" onClick={() => reveal(index)}>
              <Name file={file} />
            </button>
          ))}
        </nav>
      )}
      <div class="files" ref={folds}>
        {files.map((file, index) => (
          <div class="diff">
            <button
              type="button"
              aria-expanded={open[index]}
              onClick={() => setOpen(open.with(index, !open[index]))}
            >
              <Icon name={open[index] ? "up" : "down"} />
              <Name file={file} />
            </button>
            {open[index] && <Changes file={file} />}
          </div>
        ))}
      </div>
    </div>
  );
}

function openAtFirst(files: readonly DiffFile[]): boolean[] {
  let left = OPEN_LINES.together;
  return files.map(({ isDeleted, lines: { length } }) => {
    if (isDeleted || length > Math.min(OPEN_LINES.each, left)) return false;
    left -= length;
    return true;
  });
}

function Changes({ file }: { file: DiffFile }): VNode {
  return useMemo(
    () =>
      file.lines.length > MOST_ROWS ? (
        <pre class="plain">{file.lines.map(({ text }) => text).join("\n")}</pre>
      ) : (
        <Lines label={`Changes to ${file.name}`} lines={file.lines} />
      ),
    [file],
  );
}

export function Name({ file: { name, isBinary, added, removed } }: { file: DiffFile }): VNode {
  return (
    <>
      <code class="grow">{name}</code>
      {isBinary && <span class="figures">binary</span>}
      {added > 0 && <ins>+{added}</ins>}
      {removed > 0 && <del>−{removed}</del>}
    </>
  );
}
