const MIB = 1024 * 1024;

export const FILE_LIMITS = {
  /** Of one file, and of all. */
  textBytes: 256 * MIB,
  /** Past either of these, the material is large: no prompt holds it whole. */
  promptFileBytes: MIB,
  promptBytes: 2 * MIB,
  /** A document or a notebook, and a file that a worker's tools read. */
  sourceBytes: 32 * MIB,
  /** The strictest provider's limits. */
  imageBytes: 5 * MIB,
  imagePixels: 8000,
  totalImageBytes: 20 * MIB,
  files: 10_000,
  diffFiles: 500,
  pdfSeconds: 60,
  /** Names looked at while searching one folder or glob. */
  entries: 100_000,
} as const;

export function formatMib(bytes: number): string {
  return `${bytes / MIB} MiB`;
}
