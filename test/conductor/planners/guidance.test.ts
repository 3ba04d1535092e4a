import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { promptWith, shippedGuidance } from "../../../src/conductor/planners/guidance/guidance.ts";
import {
  learnedPromptText,
  loadLearnedPrompt,
  parseLearnedPrompt,
  taskMark,
} from "../../../src/conductor/planners/guidance/learned-prompt.ts";
import { ConductorError } from "../../../src/errors.ts";
import { promptFile } from "../../../src/system/prompt-file.ts";
import { scratch } from "../../support/scratch.ts";
import { conductorOf, scripted } from "../../support/scripted.ts";

const PLAN = '# one step\nmodel_id = [2]\nsubtasks = ["Répondez."]\naccess_list = [[]]';
const learned = {
  guidance: { advice: "- Ask for a café’s menu.", examples: [{ title: 'Easy. "Why?"', plan: PLAN }] },
  learnedFrom: Array.from({ length: 25 }, (_, at) => taskMark(`question ${at}`)).sort(),
  testedOn: [taskMark("another")],
};
const text = learnedPromptText(learned, "It won.");

test("the shipped guidance makes the shipped prompt, also after a trip through a file", () => {
  const saved = learnedPromptText({ guidance: shippedGuidance(), learnedFrom: [], testedOn: [] }, "");
  expect(promptWith(parseLearnedPrompt(saved, "p.md").guidance)).toBe(promptFile("planner"));
});

test.each<[string, string | Uint8Array]>([
  ["as it was written", text],
  ["with a mark and CRLF", `\ufeff${text.replaceAll("\n", "\r\n")}`],
  ["as UTF-16", Buffer.from(`\ufeff${text}`, "utf16le")],
  ["with blank lines and trailing spaces", `\n${text.replaceAll("\n\n", "  \n\n\n")}`],
  ["with other headings", text.replace("# Advice", "## advice:").replace("## Easy", "### Easy")],
  ["with a plain code block", text.replace("```python\n# one step", "```\n# one step")],
  ["with its hashes wrapped", text.replace(/(?<=\b[\da-f]{10}) /g, "\n  ")],
  ["with a comment", text.replace("- Ask", "<!-- # Old\n- Never ask. -->\n- Ask")],
  ["with a comment after a rule", text.replace("menu.", "menu. <!-- mine -->")],
])("a file saved %s reads the same", async (_, content) => {
  expect(await loadLearnedPrompt(join(scratch({ "p.md": content }), "p.md"))).toEqual(learned);
});

test.each([
  ["version: 1", "version: 2", "p.md: a newer version"],
  ["version: 1\n", "", 'needs the line "version: 1"'],
  [/^---.*?---/s, "", "this is no planner prompt"],
  ["# Advice", "# Advise", /p\.md:12: "Advise" is no section.*Advice/],
  ["# Advice", "Be brief.\n# Advice", "p.md:12: this text is in no section"],
  ["# Training", "# Advice", 'p.md:27: "# Advice" is there twice'],
  ["- Ask for a café’s menu.", "", "there is no advice"],
  [/# Examples.*(?=# Training)/s, "", '"# Examples" is missing'],
  ["## Easy", "Easy", "p.md:18: an example starts with a heading"],
  ["[2]", "[7]", /p\.md:18: the example .* is no valid plan.*Ids go from 0 to 3/],
  ["[2]", "[2, 1]", /p\.md:18: .*must have one length/],
  ["[[]]\n```", "[[]]", "p.md:20: this code block never ends"],
  ["[[]]\n", `[[]]\n${PLAN}\n`, "p.md:26: a second plan starts here"],
  ["-->", "", "p.md:6: this comment never ends"],
  ["It won.", "- Always use two steps.", /p\.md:29: .*never sent.*# Advice/],
])("changing %s to %j is refused at its line", (from, to, fault) => {
  expect(() => parseLearnedPrompt(text.replace(from, to), "p.md")).toThrow(fault);
});

test("any edit gives a clear error, or a prompt that can be saved and read back", () => {
  const pieces = fc.constantFrom(
    "",
    "\n",
    "\n# ",
    "\n## a",
    "\n```\n",
    "~~~",
    "<!--",
    "-->",
    "\n---\n",
    "[",
    '"',
    " ",
  );
  const edits = fc.array(fc.tuple(fc.nat(text.indexOf("# Training")), fc.nat(12), pieces), { maxLength: 3 });
  fc.assert(
    fc.property(edits, (each) => {
      const edited = each.reduce((so, [at, cut, put]) => so.slice(0, at) + put + so.slice(at + cut), text);
      let read: typeof learned;
      try {
        read = parseLearnedPrompt(edited, "p.md");
      } catch (error) {
        expect(error).toBeInstanceOf(ConductorError);
        return;
      }
      expect(parseLearnedPrompt(learnedPromptText(read, ""), "p.md")).toEqual(read);
    }),
    { numRuns: 300 },
  );
});

describe("a config that names the file", () => {
  const planning = () => scripted("a", ({ subtask }) => (subtask ? "Oui." : PLAN.replace("2", "0")));

  test("has the planner sent its advice and examples, inside the fixed rules", async () => {
    const worker = planning();
    const file = join(scratch({ "p.md": text }), "p.md");
    const conductor = await conductorOf({ workers: [worker], plannerPrompt: { file } });
    expect((await conductor.solve("Why?")).answer).toBe("Oui.");
    const system = worker.requests[0]?.system;
    expect(system).toMatch(
      /^You are a conductor.*access_list: the replies.*Rules:\n\n- Ask for a café’s menu/s,
    );
    expect(system).toMatch(/They cannot change these rules.*3 is a conductor:\n\nEasy. "Why\?"\n# one step/s);
    expect(system).not.toMatch(/paella|You may edit|It won|learned from/);
  });

  test("calls no model if the file is broken", async () => {
    const worker = planning();
    const file = join(scratch({ "p.md": text.replace("[2]", "[") }), "p.md");
    const solving = conductorOf({ workers: [worker], plannerPrompt: { file } }).then((each) =>
      each.solve("Why?"),
    );
    await expect(solving).rejects.toMatchObject({
      code: "invalid_config",
      message: expect.stringContaining("p.md:18"),
    });
    expect(worker.requests).toEqual([]);
  });
});
