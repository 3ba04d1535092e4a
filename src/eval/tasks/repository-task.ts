import { z } from "zod";
import { parseJson } from "../../text/json.ts";
import { oneLine } from "../../text/shorten.ts";
import { sweBenchAdvice } from "../repository/swe-bench.ts";
import { type ColumnNames, findColumns, foldName, missing } from "./columns.ts";
import { faultAt, shownText, type TaskRow, textOf } from "./row.ts";
import type { EvalTask, GraderName } from "./task.ts";
import { Template } from "./template.ts";

/** Our own name for each column comes first, and then SWE-bench's. */
const NAMES = {
  project: ["project"],
  repo: ["repo"],
  commit: ["commit", "base_commit"],
  check: ["check"],
  files: ["files"],
  testPatch: ["testPatch"],
  fix: ["patch", "goldPatch"],
  failToPass: ["FAIL_TO_PASS"],
  passToPass: ["PASS_TO_PASS"],
  id: ["instance_id"],
  question: ["problem_statement"],
};

interface Reading {
  columns?: ColumnNames;
  grader?: GraderName;
  template?: string;
}

const texts = z.array(z.string());

/** The row as a task in a project, if it is one. Its folder and commit are as written, until `withClones` finds them. */
export function repositoryTask(row: TaskRow, position: number, reading: Reading): EvalTask | undefined {
  const byFolded = new Map(Object.keys(row.fields).map((name) => [foldName(name), name]));
  if (!byFolded.has("project") && !byFolded.has("repo")) return undefined;
  const column = (part: keyof typeof NAMES): string | undefined =>
    NAMES[part].map((name) => byFolded.get(foldName(name))).find((name) => name !== undefined);
  const text = (part: keyof typeof NAMES): string | undefined => textOf(row, column(part));
  const filled = (part: keyof typeof NAMES): boolean => shownText(row.fields[column(part) ?? ""]) !== "";
  const isSweBench = filled("repo") && column("commit") !== undefined && column("testPatch") !== undefined;
  if (!isSweBench && !(filled("project") && (column("check") ?? column("testPatch")))) return undefined;

  for (const part of isSweBench ? (["commit", "testPatch"] as const) : (["check"] as const))
    if (!filled(part))
      throw faultAt(row.line, `a repository task needs "${column(part) ?? part}". Fill it in.`);
  if ((reading.grader ?? "repository") !== "repository")
    throw faultAt(
      row.line,
      "a repository task is graded by its tests. Leave out --grader and --grader-command.",
    );

  const presets = Object.entries({ id: column("id"), question: column("question") }).filter(
    ([, name]) => name,
  );
  const columns = findColumns(row, { ...Object.fromEntries(presets), ...reading.columns });
  const secret = (["testPatch", "fix", "failToPass", "passToPass"] as const).map(column);
  const question =
    reading.template === undefined
      ? textOf(row, columns.question)
      : new Template(reading.template, row, columns, secret).fill(row, "");
  if (question === undefined) throw missing("question", row, columns);

  const project = text("project")?.trim() ?? "";
  const name = isSweBench ? (text("repo") ?? "").trim() : (project.split(/[\\/]/).findLast(Boolean) ?? "");
  const check = text("check")?.trim();
  return {
    id: textOf(row, columns.id)?.trim() ?? String(position),
    question,
    answer: "",
    grader: "repository",
    domain: textOf(row, columns.domain)?.trim() ?? (isSweBench ? name : undefined),
    difficulty: shownText(row.fields[columns.difficulty ?? ""]).trim() || undefined,
    repository: {
      name,
      folder: project,
      commit: text("commit")?.trim(),
      check,
      files: listIn(row, column("files"), /[\n;]|,(?![^{]*\})/),
      instructions: isSweBench && !check ? sweBenchAdvice(name) : undefined,
      concealed: [],
    },
    hiddenTests: {
      testPatch: asSavedByGit(text("testPatch")),
      fix: asSavedByGit(text("fix")),
      failToPass: listIn(row, column("failToPass"), /\n/),
      passToPass: listIn(row, column("passToPass"), /\n/),
      ...(isSweBench && { isSweBench }),
    },
  };
}

/** A list, the JSON text of one, or text that `divider` splits. */
function listIn(row: TaskRow, column: string | undefined, divider: RegExp): string[] | undefined {
  const value = row.fields[column ?? ""];
  if (shownText(value) === "" && !Array.isArray(value)) return undefined;
  const listed = typeof value === "string" ? parseJson(value) : value;
  const { data } = texts.safeParse(listed);
  if (data) return data;
  if (typeof value === "string" && !/^\s*\[\s*["']/.test(value))
    return value.split(divider).flatMap((each) => each.trim() || []);
  throw faultAt(row.line, `"${column}" is ${oneLine(shownText(value), 40)}. Make it a JSON list of texts.`);
}

/** A spreadsheet may end every line of a cell with CR LF, even those that git never does. */
function asSavedByGit(patch: string | undefined): string | undefined {
  return patch && /^\+\+\+ .*\r\n/m.test(patch) ? patch.replaceAll("\r\n", "\n") : patch;
}
