/** What a run was asked. Plain JSON, stored once per run. */
export interface Task {
  text: string;
  /** The caller's system prompt. */
  instructions?: string;
  /** The conversation, or the earlier runs, that the task follows. Oldest first. */
  history?: Turn[];
  files?: TextFile[];
  images?: Image[];
  /** The folder that workers may explore. */
  project?: Project;
  /** What the step that writes the answer must honour. */
  output?: OutputFormat;
}

export interface Project {
  /** Absolute, with links resolved. */
  root: string;
  /** A short outline of its files, for the planner. */
  map: string;
  /** Its AGENTS.md or CLAUDE.md. */
  guide?: string;
}

/** Files whose content is never sent. A relative glob may start from `cwd`, or from the project. */
export interface Exclusion {
  glob: string;
  cwd: string;
}

export interface Turn {
  role: "user" | "assistant";
  text: string;
}

export interface TextFile {
  /** As shown to models: relative where possible, with forward slashes. */
  path: string;
  /** As on disk. Line numbers are added when it is rendered. */
  text: string;
  /** Set when `text` is a range of the file's lines. */
  firstLine?: number;
  /** @internal It is a unified diff, and is shown with the line numbers of the files that it changes. */
  isDiff?: true;
  /** Where a follow-up reads it again. What came through a pipe has none. */
  source?: FileSource | DiffSource;
}

export interface DiffSource {
  folder: string;
  commit: string;
  /** The files that the diff covers, relative to the folder. A follow-up adds none, since some were excluded. */
  paths: string[];
  /** The commit at which it ends. Without it, it ends at the working tree. */
  end?: string;
  /** The tracked files in which the working tree differs from `end`. */
  drifted?: string[];
}

export interface FileSource {
  /** Absolute, as it was named. */
  file: string;
  /** Where a range was asked to end. */
  lastLine?: number;
  /** The commit that it was read from, if not from the working tree. */
  at?: string;
}

export interface Image {
  path: string;
  /** @internal */
  source?: FileSource;
  mediaType: "image/png" | "image/jpeg" | "image/gif" | "image/webp";
  base64: string;
}

export interface OutputFormat {
  /** With no `schema`, any JSON object. */
  json?: { name?: string; schema?: Record<string, unknown>; strict?: boolean };
  /** The caller's functions. The run waits while the caller runs them. */
  tools?: Tool[];
  toolChoice?: "auto" | "none" | "required" | { name: string };
}

/** What is wrong with an answer's JSON beyond what its JSON Schema can say, if anything. */
export type Refine = (value: unknown) => Promise<string | undefined>;

export interface Tool {
  name: string;
  description?: string;
  parameters: Record<string, unknown>;
  /** @internal The vendor's own tool that this is. Where that cannot be had, it is sent as a function. */
  native?: EditFormat;
}

/** @internal A vendor's own tool for editing files, on which its models were trained. */
export type EditFormat = "anthropic-text-editor" | "openai-apply-patch";

export interface ToolCall {
  id: string;
  name: string;
  /** JSON text, as the model wrote it. */
  arguments: string;
}

export interface ToolResult {
  id: string;
  text: string;
  isError?: boolean;
}

/** A worker's request for tools, and what the caller sent back. */
export interface ToolTurn {
  text: string;
  calls: ToolCall[];
  results: ToolResult[];
  /** JSON that the provider wants back unchanged, such as thinking signatures. */
  providerState?: unknown;
}

/** What a caller brings back to a waiting run. */
export interface ToolReturn {
  toolResults?: ToolResult[];
  /** Replaces the task's, since callers change their tools and their choice between turns. */
  output?: OutputFormat;
}
