import { z } from "zod";
import { checkSettings } from "../../checks/settings.ts";

export const GRADER_NAMES = [
  "choice",
  "number",
  "math",
  "exact",
  "text",
  "code",
  "command",
  "judge",
  "recorded",
  "repository",
] as const;

export type GraderName = (typeof GRADER_NAMES)[number];

/** How an answer that is not a letter names its choice: by its text, or by its position from 0 or from 1. */
export const CHOICE_ANSWERS = ["text", "from0", "from1"] as const;

export interface EvalTask {
  /** Unique in its file. The task's position, from 1, if the file gives none. */
  id: string;
  /** All that a worker may see. */
  question: string;
  /** The gold answer. May be empty for `code`, `command`, `judge`, `recorded` and `repository`. */
  answer: string;
  grader: GraderName;
  domain?: string;
  /** For the grader only. */
  tests?: CodeTests;
  difficulty?: string;
  starterCode?: string;
  /** The function, or method of `Solution`, that test cases call. Without it they use standard input and output. */
  entryPoint?: string;
  /** The run's check. */
  visibleTests?: TestCase[];
  /** For the grader only: test cases as the file holds them, which may be compressed. */
  privateTests?: string | SpooledText;
  /** For the grader only: a reply that is known to be right, where `answer` is not one. */
  solution?: string;
  /** For the grader only: whether each recorded reply is correct, by a digest of its text. @internal */
  verdicts?: Record<string, boolean>;
  /** The project that workers change. @internal */
  repository?: TaskRepository;
  /** For the grader only: what grades a patch to that project. @internal */
  hiddenTests?: HiddenTests;
}

/** All that a run needs of a task's project. It holds nothing of the grader's. */
export const repositorySchema = z.strictObject({
  /** What another machine's clone is found by. */
  name: z.string(),
  /** A real path. With `commit`, the top of a clone. */
  folder: z.string(),
  /** The full hash of the commit that workers start from. With none, they get the folder as it is. */
  commit: z
    .string()
    .regex(/^[0-9a-f]{40}$/)
    .optional(),
  check: z.string().optional(),
  /** For a runner: what the name in `check` means to the sender. */
  checkSettings: checkSettings.optional(),
  /** To attach, from `folder`. */
  files: z.array(z.string()).optional(),
  instructions: z.string().optional(),
  /** The task files. */
  concealed: z.array(z.string()),
});

export type TaskRepository = z.infer<typeof repositorySchema>;

export interface HiddenTests {
  testPatch?: string;
  /** A patch that is known to be right. */
  fix?: string;
  /** The tests that a patch must mend, and those that it must not break. Without a list, runs of the tests decide. */
  failToPass?: string[];
  passToPass?: string[];
  /** The tests are run and named as in SWE-bench. */
  isSweBench?: true;
}

export interface CodeTests {
  /** Python that runs after the reply's program: assertions, `unittest` classes or pytest functions. */
  source: string;
  /** The function under test. If the tests define `check`, it is called with this. */
  entryPoint?: string;
}

export type TestCase =
  /** Standard input and output; or a function's arguments as JSON, one on each line, and its result as JSON. */
  | { input: string; output: string }
  /** Python that runs after the program, and raises if that is wrong. */
  | { assertion: string };

/** Text that is kept on disk until it is needed. */
export interface SpooledText {
  sha256: string;
  read(): Promise<string>;
}

/** All that a task's check needs. It holds nothing of the grader's, so it may be sent to other machines. */
export const checkedTaskSchema = z.object({
  question: z.string(),
  entryPoint: z.string().optional(),
  visibleTests: z
    .array(
      z.union([z.object({ input: z.string(), output: z.string() }), z.object({ assertion: z.string() })]),
    )
    .optional(),
});

export type CheckedTask = z.infer<typeof checkedTaskSchema>;

/** A task as JSON, such as `plainTask` gives. */
export const plainTaskSchema = z.strictObject({
  id: z.string(),
  ...checkedTaskSchema.shape,
  answer: z.string(),
  grader: z.enum(GRADER_NAMES),
  domain: z.string().optional(),
  tests: z.strictObject({ source: z.string(), entryPoint: z.string().optional() }).optional(),
  difficulty: z.string().optional(),
  starterCode: z.string().optional(),
  privateTests: z.string().optional(),
  solution: z.string().optional(),
  verdicts: z.record(z.string(), z.boolean()).optional(),
});

export type PlainTask = z.infer<typeof plainTaskSchema>;

/** The task with its private tests in memory, so that it can be written as JSON. */
export async function plainTask(task: EvalTask): Promise<PlainTask> {
  const { privateTests, ...rest } = task;
  if (privateTests === undefined) return rest;
  return {
    ...rest,
    privateTests: typeof privateTests === "string" ? privateTests : await privateTests.read(),
  };
}

/** The task as a line of a task file. With `replies` added, the line loads as the same task. */
export async function taskLine(task: EvalTask): Promise<Record<string, unknown>> {
  const { id, question, domain, difficulty, repository, hiddenTests } = task;
  if (repository) return { id, question, domain, difficulty, ...repositoryColumns(repository, hiddenTests) };
  const { tests, entryPoint, solution, verdicts: _, ...rest } = await plainTask(task);
  return {
    ...rest,
    tests: tests?.source,
    entry_point: entryPoint ?? tests?.entryPoint,
    canonical_solution: solution,
  };
}

export function repositoryColumns(
  { name, folder, commit, check, files }: TaskRepository,
  { testPatch, fix, failToPass, passToPass, isSweBench }: HiddenTests = {},
): Record<string, unknown> {
  const tests = { FAIL_TO_PASS: failToPass, PASS_TO_PASS: passToPass, testPatch, patch: fix };
  return { repo: isSweBench && name, project: folder, commit, check, files, ...tests };
}
