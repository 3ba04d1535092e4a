import { createReadStream, fstatSync } from "node:fs";
import type { Readable } from "node:stream";
import { ConductorError, messageOf } from "../errors.ts";
import type { Image, TextFile } from "../domain/task.ts";
import { FILE_LIMITS, formatMib } from "../files/limits.ts";
import { say } from "./terminal.ts";

/** For stdin that nobody asked for: how long it may stay silent at first, and once it has begun. */
const FIRST_WAIT_SECONDS = 2;
const LATER_WAIT_SECONDS = 30;
const STDIN_NAMES = ["-", "/dev/stdin", "/dev/fd/0"];
/** What a shell puts in the place of `<(command)`. */
const SUBSTITUTION = /^\/(dev|proc\/self)\/fd\/\d+$/;
const ASK_TO_WAIT = 'To wait for it, add "--file -".';

interface PipedInput {
  files: TextFile[];
  images: Image[];
  /** The values of `--file` that name no pipe. */
  patterns: string[];
}

/** Reads the pipes among the values of `--file`. Whatever is piped to stdin is read too, unless it was the task. */
export async function readPipes(values: readonly string[]): Promise<PipedInput> {
  const input: PipedInput = { files: [], images: [], patterns: [] };
  const isAsked = values.some((value) => STDIN_NAMES.includes(value));
  if (isAsked || (isStdinRedirected() && !process.stdin.readableEnded)) {
    if (process.stdin.readableEnded)
      throw cannotRead("stdin", "it already holds the task. Use it for one of the two.");
    const bytes = await readAll(process.stdin, "stdin", !isAsked);
    if (isAsked || bytes.length > 0) await add(input, "stdin", bytes);
  }
  for (const value of new Set(values)) {
    if (STDIN_NAMES.includes(value)) continue;
    if (SUBSTITUTION.test(value))
      await add(input, value, await readAll(createReadStream(value), value, false));
    else input.patterns.push(value);
  }
  return input;
}

function isStdinRedirected(): boolean {
  try {
    const stats = fstatSync(0);
    return !stats.isCharacterDevice() && !stats.isDirectory();
  } catch {
    return false;
  }
}

/** Programs often start us with an open stdin that they never write to, so `mayGiveUp` ends a silent wait. */
async function readAll(stream: Readable, name: string, mayGiveUp: boolean): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  let timer: NodeJS.Timeout | undefined;
  const giveUp = new AbortController();
  const waitFor = (seconds: number): void => {
    clearTimeout(timer);
    if (mayGiveUp) timer = setTimeout(() => (giveUp.abort(), stream.destroy()), seconds * 1000);
  };
  try {
    waitFor(FIRST_WAIT_SECONDS);
    for await (const chunk of stream as AsyncIterable<Buffer>) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > FILE_LIMITS.sourceBytes)
        throw new Error(`it holds more than ${formatMib(FILE_LIMITS.sourceBytes)}`);
      waitFor(LATER_WAIT_SECONDS);
    }
  } catch (error) {
    if (!giveUp.signal.aborted) throw cannotRead(name, `${messageOf(error)}.`);
    say(
      size === 0
        ? `warning: Nothing came on stdin in ${FIRST_WAIT_SECONDS} seconds, so it is not attached. ${ASK_TO_WAIT}`
        : `warning: stdin fell silent for ${LATER_WAIT_SECONDS} seconds, so only its start is attached. ${ASK_TO_WAIT}`,
    );
  } finally {
    clearTimeout(timer);
  }
  return Buffer.concat(chunks);
}

async function add({ files, images }: PipedInput, path: string, bytes: Buffer): Promise<void> {
  if (bytes.length === 0) throw cannotRead(path, "it is empty. Check the command that writes to it.");
  const { contentOf } = await import("../files/content.ts");
  const content = await contentOf(path, bytes);
  if (content.kind === "refused")
    throw cannotRead(path, `${content.reason}. Send text or an image, or name a file.`);
  if (content.kind === "text") files.push({ path, text: content.text });
  else images.push({ path, mediaType: content.mediaType, base64: bytes.toString("base64") });
}

function cannotRead(name: string, why: string): ConductorError {
  return new ConductorError("invalid_input", `Cannot attach ${name}: ${why}`);
}
