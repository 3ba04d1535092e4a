import { ConductorError } from "../../errors.ts";
import { printable } from "../../text/printable.ts";
import { oneLine } from "../../text/shorten.ts";
import type { ColumnNames } from "./columns.ts";
import { fileRows } from "./file-rows.ts";
import { LAYOUT_QUESTIONS, withDerived } from "./layouts.ts";
import { repositoryTask } from "./repository-task.ts";
import { faultAt, shownText, type TaskRow } from "./row.ts";
import { type Selection, selected } from "./selection.ts";
import { looksLikeContent, type Shape, shapeOf } from "./shape.ts";
import { Spool } from "./spool.ts";
import type { EvalTask } from "./task.ts";
import { taskFiles } from "./task-files.ts";
import { placeholdersOf } from "./template.ts";
import { type ReadingOptions, toTask } from "./to-task.ts";

export interface TaskFileOptions extends ReadingOptions, Selection {
  columns?: ColumnNames;
  /** The wording of each question, with `{{column}}` for a row's values. The text itself, not a path. */
  template?: string;
  /** The folder that holds the clones which repository tasks name. */
  repos?: string;
  /** Told of what a file holds that is not used, such as a title. By default, a process warning. */
  onWarning?: (message: string) => void;
}

const NO_OLDER_TASKS =
  'If "conductor tasks" wrote it, run that with a higher --last or an earlier --since. "conductor eval" also works without --train.';

/**
 * Reads JSON Lines, JSON, CSV or TSV, gzipped or not, or Parquet, or a folder of such files.
 * Every row becomes a task, or the file is refused.
 */
export async function loadTasks(path: string, options: TaskFileOptions = {}): Promise<EvalTask[]> {
  const { columns = {}, template, onWarning = (message) => process.emitWarning(message) } = options;
  const placeholders = placeholdersOf(template ?? "");
  if (template !== undefined && placeholders.length === 0)
    throw new ConductorError("invalid_input", "The template names no column. Put {{question}} in it.");
  const otherNames = [...LAYOUT_QUESTIONS, "problem_statement", ...placeholders];
  const list = new TaskList(options);
  for (const file of await taskFiles(path)) {
    const before = list.tasks.length;
    let unit = "line";
    const placed = (message: string): string => `${file}, ${printable(message).replace(/^line/, unit)}`;
    const warn = (message: string): void => onWarning(placed(message));
    try {
      for await (const row of fileRows(file, { columns, otherNames, warn })) {
        if (row.isParquet) unit = "row";
        list.add(row, file, warn);
      }
      if (list.tasks.length === before)
        throw faultAt(
          1,
          `the file holds no task. ${file.endsWith(".train.jsonl") ? NO_OLDER_TASKS : "Add a row with a question and an answer."}`,
        );
    } catch (error) {
      if (!(error instanceof ConductorError) || !error.message.startsWith("line ")) throw error;
      throw new ConductorError(error.code, placed(error.message));
    }
  }
  const tasks = selected(list.tasks, options);
  if (!tasks.some(({ repository }) => repository)) return tasks;
  // Only the chosen tasks need their clones.
  const { withClones } = await import("../repository/find-clones.ts");
  return withClones(tasks, {
    repos: options.repos,
    files: await taskFiles(path),
    fileOf: (id) => list.fileOf(id),
  });
}

class TaskList {
  readonly tasks: EvalTask[] = [];
  readonly #options: TaskFileOptions;
  readonly #placeOfId = new Map<string, { file: string; line: number }>();
  readonly #spellings = { domain: new Map<string, string>(), difficulty: new Map<string, string>() };
  readonly #shapes = new Map<string, Shape>();
  readonly #warnedOf = new Set<string>();
  readonly #spool = new Spool();

  constructor(options: TaskFileOptions) {
    this.#options = options;
  }

  fileOf(id: string): string {
    return this.#placeOfId.get(id)?.file ?? "";
  }

  add(given: TaskRow, file: string, warn: (message: string) => void): void {
    const inRepository = repositoryTask(given, this.tasks.length + 1, this.#options);
    if (inRepository) return this.#keep(structuredClone(inRepository), given, file);
    const key = JSON.stringify(Object.keys(given.fields));
    const shape =
      this.#shapes.get(key) ?? shapeOf(given, this.#options.columns ?? {}, this.#options.template);
    this.#shapes.set(key, shape);
    const row = withDerived(given, shape.layout);
    const lacking = shape.layout?.hasGaps && lackingPart(row, shape);
    if (lacking) return warn(`line ${row.line} has no ${lacking}, so it is not read as a task.`);
    // A substring keeps the whole file alive. A copy does not.
    const { privateTests, ...read } = structuredClone(
      toTask(row, shape, this.tasks.length + 1, this.#options),
    );
    const task =
      privateTests === undefined ? read : { ...read, privateTests: this.#spool.keep(privateTests) };
    for (const name of shape.unknown) {
      if (this.#warnedOf.has(name) || !looksLikeContent(name, row.fields[name])) continue;
      this.#warnedOf.add(name);
      warn(
        `line ${row.line}: the column "${oneLine(name, 60)}" is not sent to workers. If they need it, put it in a --template.`,
      );
    }
    this.#keep(task, row, file);
  }

  #keep(task: EvalTask, row: TaskRow, file: string): void {
    const earlier = this.#placeOfId.get(task.id);
    if (earlier) {
      const place = `line ${earlier.line}${earlier.file === file ? "" : ` of ${earlier.file}`}`;
      throw faultAt(row.line, `the id "${oneLine(task.id, 60)}" is also on ${place}. Make each id unique.`);
    }
    this.#placeOfId.set(task.id, { file, line: row.line });
    for (const part of ["domain", "difficulty"] as const) {
      // "Math" and "math." are one domain, under the spelling that comes first.
      const folded = task[part]?.normalize("NFKC").toLowerCase().replace(/\.$/, "");
      if (folded === undefined) continue;
      task[part] = this.#spellings[part].get(folded) ?? task[part];
      this.#spellings[part].set(folded, task[part] ?? "");
    }
    this.tasks.push(task);
  }
}

function lackingPart(row: TaskRow, { columns, spareAnswers }: Shape): "answer" | "question" | undefined {
  const isEmpty = (name: string | undefined): boolean => shownText(row.fields[name ?? ""]) === "";
  if ([columns.answer, ...spareAnswers].every(isEmpty)) return "answer";
  return isEmpty(columns.question) ? "question" : undefined;
}
