import { messageOf } from "../errors.ts";
import type { Image } from "../domain/task.ts";
import { decodeText } from "../system/decode.ts";
import { oneLine } from "../text/shorten.ts";
import { imageTypeOf } from "./image-type.ts";
import { FILE_LIMITS, formatMib } from "./limits.ts";
import { holdsPrivateKey } from "./private-key.ts";

export type FileContent =
  TextContent | { kind: "image"; mediaType: Image["mediaType"]; bytes: Buffer } | Refusal;

interface TextContent {
  kind: "text";
  text: string;
  /** Set when the text was taken out of a document or a notebook, so that its lines are not the file's. */
  extracted?: true;
}

export interface Refusal {
  kind: "refused";
  reason: string;
  /** What someone who named the file can do about it. */
  fix: string;
}

/** How many of a file's first bytes tell its format. */
export const SIGNATURE_BYTES = 12;
/** No text holds these, not even UTF-16, so there is no need to look for its encoding. */
const FOUR_ZEROS = Buffer.alloc(4);

const BINARY = refusal("it is binary", "Attach text, a PDF, a .docx, or a PNG, JPEG, GIF or WebP image.");
export const SECRET_NAME = secretRefusal("by its name, it holds secrets");
export const PRIVATE_KEY = secretRefusal("it holds a private key, which is a secret");

export function refusal(reason: string, fix: string): Refusal {
  return { kind: "refused", reason, fix };
}

function secretRefusal(reason: string): Refusal {
  return refusal(reason, "Attach a copy under another name, with the secrets taken out.");
}

export function tooMuchText(limit: number): Refusal {
  const fix =
    limit < FILE_LIMITS.sourceBytes ? "a range of its lines, as PATH:1-500" : "the part that matters";
  return refusal(`it is larger than the limit of ${formatMib(limit)}`, `Attach ${fix}.`);
}

type Format = Image["mediaType"] | "pdf" | "zip" | "notebook" | "text";

/** Only a notebook is told by its name. */
function formatOf(name: string, bytes: Buffer): Format {
  const head = bytes.toString("latin1", 0, SIGNATURE_BYTES);
  if (/^(\xef\xbb\xbf)?\s*%PDF-\d/.test(head)) return "pdf";
  if (head.startsWith("PK\x03\x04")) return "zip";
  return imageTypeOf(bytes) ?? (/\.ipynb$/i.test(name) ? "notebook" : "text");
}

/** Why a file of this size that begins with `head` is not worth reading, if it is not. */
export function sizeRefusal(
  name: string,
  head: Buffer,
  size: number,
  textLimit: number,
): Refusal | undefined {
  const format = formatOf(name, head);
  if (format.startsWith("image/")) {
    const limit = FILE_LIMITS.imageBytes;
    return size > limit
      ? refusal(`it is larger than the limit of ${formatMib(limit)}`, "Scale it down.")
      : undefined;
  }
  const limit = format === "text" ? textLimit : FILE_LIMITS.sourceBytes;
  return size > limit ? tooMuchText(limit) : undefined;
}

/** What a model can be sent of these bytes. */
export async function contentOf(
  name: string,
  bytes: Buffer,
  textLimit: number = FILE_LIMITS.textBytes,
): Promise<FileContent> {
  const content =
    sizeRefusal(name, bytes, bytes.length, textLimit) ?? (await convert(name, bytes, textLimit));
  if (content.kind !== "text") return content;
  if (content.extracted && Buffer.byteLength(content.text) > textLimit) return tooMuchText(textLimit);
  return holdsPrivateKey(content.text) ? PRIVATE_KEY : content;
}

async function convert(name: string, bytes: Buffer, textLimit: number): Promise<FileContent> {
  const format = formatOf(name, bytes);
  if (format === "pdf")
    return documentContent("PDF", async () => (await import("./formats/pdf.ts")).pdfText(bytes, textLimit));
  if (format === "zip")
    return documentContent("document", async () => (await import("./formats/docx.ts")).docxText(bytes));
  if (format !== "text" && format !== "notebook") return imageContent(format, bytes);

  if (bytes.includes(FOUR_ZEROS)) return BINARY;
  const text = decodeText(bytes);
  if (text === undefined)
    return refusal(
      "it is binary (it holds a NUL or an invalid byte), or in an unknown encoding, such as UTF-16 with no byte order mark",
      "If it is text, save it as UTF-8.",
    );
  if (format === "text") return { kind: "text", text };
  const cells = (await import("./formats/notebook.ts")).notebookText(text);
  // A notebook that does not parse, as after a merge conflict, is what its owner is asking about.
  if (cells === undefined) return bytes.length > textLimit ? tooMuchText(textLimit) : { kind: "text", text };
  return { kind: "text", text: cells, extracted: true };
}

async function documentContent(
  what: string,
  extract: () => Promise<string | undefined>,
): Promise<FileContent> {
  try {
    const text = await extract();
    if (text === undefined) return BINARY;
    if (text.trim()) return { kind: "text", text, extracted: true };
    return refusal(`it is a ${what} with no text in it, perhaps a scan`, "Attach its pages as images.");
  } catch (error) {
    const why = oneLine(messageOf(error), 200).replace(/\.$/, "");
    return refusal(
      `it is a ${what} that cannot be read: ${why}`,
      "Save it again with no password, or as text.",
    );
  }
}

async function imageContent(mediaType: Image["mediaType"], bytes: Buffer): Promise<FileContent> {
  const { imageMeta } = await import("image-meta");
  try {
    const { width, height } = imageMeta(bytes);
    const limit = FILE_LIMITS.imagePixels;
    if (Math.max(width, height) > limit)
      return refusal(
        `it is ${width} by ${height} pixels, and the limit is ${limit} a side`,
        "Scale or crop it.",
      );
  } catch {
    // A provider may read a header that this library cannot.
  }
  return { kind: "image", mediaType, bytes };
}
