export type ErrorCode =
  /** A task, flag, argument or file that cannot be used. */
  | "invalid_input"
  | "invalid_config"
  | "invalid_plan"
  | "missing_key"
  /** An optional package or a program that this feature needs is not installed. */
  | "missing_dependency"
  | "budget_too_small"
  | "unknown_run"
  /** The run is owned by another process, or is in the wrong state for what was asked. */
  | "run_busy"
  /** The store, the queue or every worker failed: nothing that the caller passed is at fault. */
  | "unavailable";

/**
 * What the library throws. The message names the cause and the fix, and is safe to show as it is.
 * A run that fails is not an error: it is a result that keeps its work and its cost.
 */
export class ConductorError extends Error {
  override readonly name = "ConductorError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as `ENOENT`. */
export function systemCodeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

/** Explains a failed import of an optional peer. `users` is a plural, and `packages` is as npm takes them. */
export function missingPackage(users: string, packages: string, cause: unknown): ConductorError {
  const problem =
    systemCodeOf(cause) === "ERR_MODULE_NOT_FOUND"
      ? "is not installed"
      : `does not load (${messageOf(cause)})`;
  return new ConductorError(
    "missing_dependency",
    `${users} need an optional package that ${problem}. Add it with: npm install ${packages} (and -g, if that is how you installed conductor).`,
    { cause },
  );
}

export function invalidInput(message: string): ConductorError {
  return new ConductorError("invalid_input", message);
}
