import { relative, sep } from "node:path";
import type { FileSource, Image, TextFile } from "../domain/task.ts";
import { isInside } from "../system/inside.ts";
import { countOf } from "../text/format.ts";
import { contentOf, type FileContent, type Refusal, refusal, SECRET_NAME } from "./content.ts";
import { markedIfDiff } from "./diff-sections.ts";
import { lineCount, linesIn } from "./file-parts.ts";
import { FILE_LIMITS, formatMib } from "./limits.ts";
import type { LocatedPath } from "./locate.ts";
import { readContent } from "./read-file.ts";
import { hasSecretName } from "../system/secret-names.ts";
import { compact, type Skipped } from "./skipped.ts";

export type Attachment = TextFile | Image;

export interface Attachments {
  files: TextFile[];
  images: Image[];
  skipped: Skipped[];
}

/** Counts from 1, and includes both ends. With no `lastLine`, it runs to the end of the file. */
export interface LineRange {
  firstLine: number;
  lastLine?: number;
}

/** Reads a file, or a range of its lines, as an attachment that is shown as `path`. */
export async function readAttachment(
  path: string,
  { path: file, real }: LocatedPath,
  range?: LineRange,
): Promise<Attachment | Refusal> {
  if (hasSecretName(file) || hasSecretName(real)) return SECRET_NAME;
  const content = await readContent(real);
  if (content.kind === "refused") return content;
  if (!range) {
    const whole = attachmentOf(path, content, { file });
    return "text" in whole ? markedIfDiff(whole) : whole;
  }
  if (content.kind === "image") return refusal("an image has no lines", "Name it without a range.");

  const { firstLine, lastLine } = range;
  const whole = { path, text: content.text };
  const text = linesIn(whole, firstLine, lastLine)?.text.replaceAll("\r\n", "\n");
  if (text === undefined)
    return refusal(`it has only ${countOf(lineCount(whole), "line")}`, "Check the range.");
  return { path, text: text.endsWith("\n") ? text : `${text}\n`, firstLine, source: { file, lastLine } };
}

export function attachmentOf(path: string, content: FileContent, source?: FileSource): Attachment | Refusal {
  if (content.kind === "refused") return content;
  return content.kind === "text"
    ? { path, text: content.text, source }
    : { path, mediaType: content.mediaType, base64: content.bytes.toString("base64"), source };
}

/** For a file that is in memory. */
export async function attachmentFrom(name: string, bytes: Buffer): Promise<Attachment | Refusal> {
  return hasSecretName(name) ? SECRET_NAME : attachmentOf(name, await contentOf(name, bytes));
}

/** What is attached so far, in order, and what was passed over. */
export class Collection {
  readonly #base: string;
  readonly #attached = new Map<string, Attachment>();
  readonly #skipped = new Map<string, string>();
  #textBytes = 0;
  #imageBytes = 0;

  /** Paths inside `base` are shown relative to it. */
  constructor(base: string) {
    this.#base = base;
  }

  has(key: string): boolean {
    return this.#attached.has(key);
  }

  /** `key` tells one file from another: its real path, if it has one. Returns the limit that it would pass, if any. */
  add(
    key: string,
    attachment: Attachment,
    totalTextBytes: number = FILE_LIMITS.textBytes,
  ): string | undefined {
    if (this.has(key)) return undefined;
    const { files, totalImageBytes } = FILE_LIMITS;
    const isText = "text" in attachment;
    const textBytes = this.#textBytes + (isText ? Buffer.byteLength(attachment.text) : 0);
    const imageBytes = this.#imageBytes + (isText ? 0 : Buffer.byteLength(attachment.base64, "base64"));
    if (this.#attached.size >= files) return countOf(files, "file");
    if (textBytes > totalTextBytes) return `${formatMib(totalTextBytes)} of text`;
    if (imageBytes > totalImageBytes) return `${formatMib(totalImageBytes)} of images`;
    this.#attached.set(key, attachment);
    this.#textBytes = textBytes;
    this.#imageBytes = imageBytes;
    return undefined;
  }

  skip(path: string, reason: string, isFolder = false): void {
    this.#skipped.set(this.shown(path) + (isFolder ? "/" : ""), reason);
  }

  shown(path: string): string {
    return (isInside(this.#base, path) ? relative(this.#base, path) || "." : path).replaceAll(sep, "/");
  }

  result(): Attachments {
    const attached = [...this.#attached.values()];
    // One pattern may have named a file that another passed over.
    for (const { path } of attached) this.#skipped.delete(path);
    return {
      files: attached.filter((each) => "text" in each),
      images: attached.filter((each) => "base64" in each),
      skipped: compact([...this.#skipped].map(([path, reason]) => ({ path, reason }))),
    };
  }
}
