// Random edits, in each form that is read, to files whose lines look like the marks of those forms.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import type { EditFormat } from "../../src/domain/task.ts";
import type { Workspace } from "../../src/domain/workspace.ts";
import { Secrets } from "../../src/text/secrets.ts";
import { editTools } from "../../src/tools/edit-tools.ts";
import type { WorkerTool } from "../../src/tools/tool.ts";
import { scratch } from "../support/scratch.ts";

const RUNS = 200;
const NAMES = ["f.py", "a/f.py", "b/f.py", "NOTICE", "build", "my notes.md"];
const MARKS = [
  "=====|=======|=========|<<<<<<< SEARCH|>>>>>>> REPLACE|<<<<<<< HEAD|>>>>>>> main",
  "-- a/f.py|++ b/f.py|-- /dev/null|--- a/f.py|+++ b/f.py|-- note|++ i|---|--",
  "@@|@@ -1 +1 @@|diff --git a/f.py b/f.py|\\ No newline at end of file|new file mode 100644",
  "*** Begin Patch|*** End Patch|*** End of File|*** Update File: NOTICE|*** Move to: build",
  "```|```diff|~~~|  ```|- item|+ item| item|-|+||| |\t|NOTICE",
  "Binary files a/f.py and b/f.py differ|3\tAdult|$&|}|  }|same|  same",
].flatMap((row) => row.split("|"));

/** What models write between two changes of one file, and after the last. */
const BETWEEN = [
  "Then the second function:",
  "Also import `os.path`:",
  "Now the constant `MAX_SIZE`:",
  "That was the first.\n\nThis one works on Node.js:",
];
const AFTER = [
  "That is all.",
  "So:\n-   item",
  "a | b\n-----|------",
  "--verbose prints more.",
  "+1/-1 lines",
];

/** One stretch of a file: lines that stay, and then lines that others replace. */
interface Part {
  kept: string[];
  old: string[];
  added: string[];
}

interface Edit {
  path: string;
  parts: Part[];
  rest: string[];
}

const line = fc.oneof(
  { weight: 2, arbitrary: fc.constantFrom(...MARKS) },
  {
    weight: 3,
    arbitrary: fc
      .tuple(fc.constantFrom("", "  ", "\t"), fc.noBias(fc.nat(999)))
      .map(([gap, n]) => `${gap}word${n}`),
  },
);
const lines = (maxLength: number) => fc.array(line, { maxLength });
const change = fc.oneof(
  { weight: 12, arbitrary: fc.record({ old: lines(2), added: lines(2) }) },
  // With their signs, these make a file's header.
  {
    weight: 1,
    arbitrary: fc.record({
      old: fc.constantFrom(["-- a/f.py"], ["-- /dev/null"], ["-- NOTICE"]),
      added: fc.constantFrom(["++ b/f.py"], ["++ /dev/null"], ["++ NOTICE", "word"]),
    }),
  },
);
const part = fc
  .tuple(fc.array(line, { minLength: 2, maxLength: 7 }), change)
  .map(([kept, changed]) => ({ kept, ...changed }))
  .filter(({ old, added }) => JSON.stringify(old) !== JSON.stringify(added));
const edit = fc.record({
  path: fc.constantFrom(...NAMES),
  parts: fc.array(part, { minLength: 1, maxLength: 2 }),
  rest: lines(4),
});
const scenario = fc.record({
  edits: fc.uniqueArray(edit, { minLength: 1, maxLength: 2, selector: ({ path }) => path }),
  context: fc.constantFrom(1, 2, 3),
  wrap: fc.constantFrom("bare", "fence", "list", "fence in a list"),
  between: fc.option(fc.constantFrom(...BETWEEN), { freq: 2 }),
  after: fc.constantFrom(...AFTER),
  lineBreak: fc.constantFrom("\n", "\r\n"),
  /** The lines of context that lose their space, as with editors and models. Only a fence tells words from prose. */
  trims: fc.constantFrom(/(?!)/, /^$/, /^(?:$|word|same|[}=~])/),
});
type Scenario = typeof scenario extends fc.Arbitrary<infer Value> ? Value : never;

const side = ({ parts, rest }: Edit, which: "old" | "added") => [
  ...parts.flatMap((each) => [...each.kept, ...each[which]]),
  ...rest,
];
const textOf = (some: string[], end = "\n") => some.map((text) => text + end).join("");
const marked = (mark: string, some: string[]) => some.map((text) => mark + text);

function hunksOf({ parts, rest }: Edit, { context, trims, wrap }: Scenario) {
  let at = 0;
  return parts.map(({ kept, old, added }, index) => {
    const next = parts[index + 1]?.kept;
    const above = kept.slice(-Math.min(context, index > 0 ? kept.length >> 1 : context));
    const below = (next ?? rest).slice(0, Math.min(context, next ? next.length >> 1 : context));
    const start = at + kept.length - above.length;
    at += kept.length + old.length;
    const same = (some: string[]) =>
      some.map((text) => (trims.test(text) && (text === "" || wrap.startsWith("fence")) ? text : ` ${text}`));
    const body = [...same(above), ...marked("-", old), ...marked("+", added), ...same(below)];
    return { start, body, search: [...above, ...old, ...below], replace: [...above, ...added, ...below] };
  });
}

/** Where prose may stand in an answer. */
const GAP = "\0";
const gap = (index: number) => (index > 0 ? [GAP] : []);

/** An answer with prose around it. */
function wrapped(body: string[], { wrap, between, after }: Scenario): string {
  const [open, close] = wrap.startsWith("fence") ? [["```diff"], ["```"]] : [[], []];
  const prose = between ? [...close, "", ...between.split("\n"), "", ...open] : [];
  const inner = [...open, ...body.flatMap((text) => (text === GAP ? prose : text)), ...close];
  return textOf(["1. Here it is:", "", ...marked(wrap.endsWith("list") ? "   " : "", inner), "", after]);
}

type Call = [tool: string, args: object];
const patch =
  (write: (edit: Edit, all: Scenario) => string[], around: string[][] = [[], []]) =>
  (all: Scenario): Call[] => [
    [
      "apply_patch",
      {
        patch: wrapped([...around[0]!, ...all.edits.flatMap((each) => write(each, all)), ...around[1]!], all),
      },
    ],
  ];
const unnumbered = (each: Edit, all: Scenario) => hunksOf(each, all).flatMap(({ body }) => ["@@", ...body]);
const replacements = (call: (path: string, old: string, added: string) => Call) => (all: Scenario) =>
  all.edits.flatMap((each) =>
    // From the last, so that no call changes what a later one looks for.
    hunksOf(each, all)
      .toReversed()
      .map(({ search, replace }) => call(each.path, textOf(search), textOf(replace))),
  );
const ENVELOPE = [["*** Begin Patch"], ["*** End Patch"]];
const EDITOR = "str_replace_based_edit_tool";

const FORMS: [string, (all: Scenario) => Call[], EditFormat?][] = [
  [
    "a unified diff",
    patch((each, all) => [
      `--- a/${each.path}`,
      `+++ b/${each.path}`,
      ...hunksOf(each, all).flatMap(({ start, body, search, replace }, index) => {
        // Git names the last line before the hunk that starts with a letter.
        const heading =
          side(each, "old")
            .slice(0, start)
            .findLast((text) => /^[a-z$_]/i.test(text)) ?? "";
        return [
          ...gap(index),
          `@@ -${start + 1},${search.length} +${start + 1},${replace.length} @@ ${heading}`,
          ...body,
        ];
      }),
    ]),
  ],
  [
    "a diff with no numbers",
    patch((each, all) => [
      `--- ${each.path}`,
      `+++ ${each.path}`,
      ...hunksOf(each, all).flatMap(({ body }, index) => [...gap(index), "@@", ...body]),
    ]),
  ],
  [
    "a diff that writes whole files",
    patch((each) => [
      `--- a/${each.path}`,
      "+++ /dev/null",
      "--- /dev/null",
      `+++ b/${each.path}`,
      "@@",
      ...marked("+", side(each, "added")),
    ]),
  ],
  [
    "*** Update File",
    patch((each, all) => [`*** Update File: ${each.path}`, ...unnumbered(each, all)], ENVELOPE),
  ],
  [
    "*** Add File",
    patch((each) => [`*** Add File: ${each.path}`, ...marked("+", side(each, "added"))], ENVELOPE),
  ],
  [
    "SEARCH/REPLACE",
    patch((each, all) => [
      each.path,
      ...hunksOf(each, all).flatMap(({ search, replace }, index) => [
        ...gap(index),
        "<<<<<<< SEARCH",
        ...search,
        "=======",
        ...replace,
        ">>>>>>> REPLACE",
      ]),
    ]),
  ],
  ["edit_file", replacements((path, old, added) => ["edit_file", { path, old, new: added }])],
  [
    "write_file",
    ({ edits }) =>
      edits.map((each) => ["write_file", { path: each.path, content: textOf(side(each, "added")) }]),
  ],
  [
    "Anthropic's str_replace",
    replacements((path, old_str, new_str) => [EDITOR, { command: "str_replace", path, old_str, new_str }]),
    "anthropic-text-editor",
  ],
  [
    "OpenAI's update_file",
    (all) =>
      all.edits.map((each) => [
        "apply_patch",
        { type: "update_file", path: each.path, diff: textOf(unnumbered(each, all)) },
      ]),
    "openai-apply-patch",
  ],
  [
    "OpenAI's create_file",
    ({ edits }) =>
      edits.map((each) => [
        "apply_patch",
        { type: "create_file", path: each.path, diff: textOf(marked("+", side(each, "added"))) },
      ]),
    "openai-apply-patch",
  ],
];

test.each(FORMS.map(([name, write, format]) => ({ name, write, format })))(
  "$name gives the intended files or a refusal, and mostly the files",
  async ({ name, write, format }) => {
    const folder = scratch(Object.fromEntries(NAMES.map((path) => [path, ""])));
    const workspace = {
      project: folder,
      whyNotKept: async () => undefined,
      folderToWrite: async () => folder,
    };
    const tools = editTools(workspace as unknown as Workspace, new Secrets(), format, {} as WorkerTool);
    const files = () =>
      readdirSync(folder, { recursive: true, withFileTypes: true })
        .filter((entry) => entry.isFile())
        .map((entry) => relative(folder, join(entry.parentPath, entry.name)).replaceAll("\\", "/"));
    // A diff that writes a whole file says nothing of its line breaks.
    const keepsBreaks = !/whole|Add/.test(name);
    let refused = 0;

    const property = fc.asyncProperty(scenario, async (all) => {
      const end = keepsBreaks ? all.lineBreak : "\n";
      // The files that are not edited hold the same lines, so that an edit which strays would fit there.
      const state = (which: "old" | "added") =>
        Object.fromEntries(
          NAMES.map((path) => {
            const own = all.edits.find((each) => each.path === path);
            return [path, textOf(own ? side(own, which) : side(all.edits[0]!, "old"), end)];
          }),
        );
      const now = () =>
        Object.fromEntries(files().map((path) => [path, readFileSync(join(folder, path), "utf8")]));
      for (const path of files()) rmSync(join(folder, path));
      for (const [path, text] of Object.entries(state("old"))) writeFileSync(join(folder, path), text);

      if (name === "*** Add File") for (const { path } of all.edits) rmSync(join(folder, path));

      for (const [tool, args] of write(all)) {
        const before = now();
        const { isError } = await tools
          .find(({ definition }) => definition.name === tool)!
          .run(JSON.stringify(args), { signal: new AbortController().signal });
        if (!isError) continue;
        refused += 1;
        expect(now()).toEqual(before);
        return;
      }
      expect(now(), JSON.stringify(write(all))).toEqual(state("added"));
    });
    await fc.assert(property, { numRuns: RUNS });
    expect(refused).toBeLessThan(RUNS / 2);
  },
);
