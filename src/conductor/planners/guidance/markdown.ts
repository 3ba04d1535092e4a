// Guidance as Markdown, which is how a person edits it and how a model rewrites it.
import { type ConductorError, messageOf } from "../../../errors.ts";
import { CONDUCTOR_NAME } from "../../../recursion/nesting.ts";
import { fenced } from "../../../text/fenced.ts";
import { oneLine } from "../../../text/shorten.ts";
import { suggest } from "../../../text/suggest.ts";
import { parsePlan } from "../../syntax/parse-plan.ts";
import type { Guidance } from "./guidance.ts";

/** The pool that the prompt tells the planner to imagine for its examples. */
const EXAMPLE_RULES = {
  workers: ["strongest", "strong", "cheap", CONDUCTOR_NAME],
  maxSteps: Infinity,
  mayAccept: true,
};

const SECTIONS = ["Advice", "Examples", "Training"] as const;
type Sections = Partial<Record<(typeof SECTIONS)[number], Line[]>>;

export interface Line {
  number: number;
  text: string;
  kind: "prose" | "fence" | "code";
  heading?: { level: number; title: string };
}

/** Makes the error for a fault at a line, or in the whole text. */
export type Refuse = (fault: string, line?: number) => ConductorError;

export function guidanceMarkdown({ advice, examples }: Guidance): string {
  const shown = examples.map(({ title, plan }) => `## ${title}\n\n${fenced(plan, "python")}`);
  return ["# Advice", advice, "# Examples", ...shown].join("\n\n");
}

/** The lines under each top heading. Nothing is passed over in silence but comments. */
export function readSections(text: string, refuse: Refuse): Sections {
  const sections: Sections = {};
  let current: Line[] | undefined;
  for (const line of linesOf(text, refuse)) {
    const { level, title = "" } = line.heading ?? {};
    const name = SECTIONS.find((each) => each.toLowerCase() === title.toLowerCase().replace(/:$/, ""));
    if (name && sections[name])
      throw refuse(`"# ${name}" is there twice. Merge the two sections.`, line.number);
    if (name) current = sections[name] = [];
    else if (level === 1)
      throw refuse(
        `"${oneLine(title, 60)}" is no section. ${suggest(title, SECTIONS)} Inside a section, start a heading with ##.`,
        line.number,
      );
    else if (current) current.push(line);
    else if (line.text !== "")
      throw refuse('this text is in no section. Put it under "# Advice", or inside <!-- -->.', line.number);
  }
  return sections;
}

export function readGuidance({ Advice, Examples }: Sections, refuse: Refuse): Guidance {
  const advice = textOf(Advice ?? []);
  if (advice === "") throw refuse('there is no advice. Write some under the heading "# Advice".');
  if (!Examples) throw refuse('the heading "# Examples" is missing. Add it, even with nothing under it.');
  const examples: { heading: Line; lines: Line[] }[] = [];
  for (const line of Examples) {
    const current = examples.at(-1);
    if (line.heading) examples.push({ heading: line, lines: [] });
    else if (current) current.lines.push(line);
    else if (line.text !== "")
      throw refuse('an example starts with a heading, such as: ## Easy. "Name a spice."', line.number);
  }
  return { advice, examples: examples.map(({ heading, lines }) => readExample(heading, lines, refuse)) };
}

/** A planner copies its examples, so a malformed one would spoil real plans. */
function readExample(heading: Line, lines: readonly Line[], refuse: Refuse): Guidance["examples"][number] {
  const title = heading.heading?.title ?? "";
  const plan = textOf(lines.filter(({ kind }) => kind !== "fence"));
  const [, second] = lines.filter(({ text }) => /^\s*model_id\b/.test(text));
  if (second) throw refuse("a second plan starts here. Give it a ## heading of its own.", second.number);
  try {
    parsePlan(plan, EXAMPLE_RULES);
  } catch (error) {
    throw refuse(`the example "${oneLine(title, 40)}" is no valid plan. ${messageOf(error)}`, heading.number);
  }
  return { title, plan };
}

function textOf(lines: readonly Line[]): string {
  return lines
    .map(({ text }) => text)
    .join("\n")
    .replace(/\n{3,}/g, "\n\n")
    .trim();
}

function linesOf(source: string, refuse: Refuse): Line[] {
  let fence: { mark: string; number: number } | undefined;
  let commentFrom: number | undefined;
  const lines = source.split("\n").flatMap((raw, index): Line[] => {
    const number = index + 1;
    let text = raw.trimEnd();
    if (fence) {
      const closes = /^\s*(?:`+|~+)$/.test(text) && text.includes(fence.mark);
      if (closes) fence = undefined;
      return [{ number, text, kind: closes ? "fence" : "code" }];
    }
    if (commentFrom !== undefined || text.includes("<!--")) {
      const open = commentFrom === undefined ? text : `<!--${text}`;
      const [kept = "", unclosed] = open.replace(/<!--.*?-->/g, "").split("<!--");
      commentFrom = unclosed === undefined ? undefined : (commentFrom ?? number);
      text = kept.trim();
      if (text === "") return [];
    }
    const mark = /^\s*(`{3,}(?=[^`]*$)|~{3,})/.exec(text)?.[1];
    if (mark) {
      fence = { mark, number };
      return [{ number, text, kind: "fence" }];
    }
    const [, hashes, title = ""] = /^\s*(#{1,6})\s+(\S.*)$/.exec(text) ?? [];
    return [{ number, text, kind: "prose", heading: hashes ? { level: hashes.length, title } : undefined }];
  });
  if (fence) throw refuse(`this code block never ends. Close it with ${fence.mark}.`, fence.number);
  if (commentFrom !== undefined) throw refuse("this comment never ends. Close it with -->.", commentFrom);
  return lines;
}
