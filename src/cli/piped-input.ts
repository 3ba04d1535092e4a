import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { createReadStream, fstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import type { Readable } from "node:stream";
import { ConductorError, messageOf } from "../errors.ts";
import type { Image, TextFile } from "../domain/task.ts";
import { FILE_LIMITS, formatMib } from "../files/limits.ts";
import { bestEffort } from "../system/best-effort.ts";
import { countOf } from "../text/format.ts";
import { say } from "./terminal.ts";

/** How long stdin that nobody asked for may stay silent before the run starts without it. */
const FIRST_WAIT_SECONDS = 2;
/** After this long, the user is told what the wait is for. */
const LATER_WAIT_SECONDS = 10;
const STDIN_NAMES = ["-", "/dev/stdin", "/dev/fd/0"];
/** What a shell puts in the place of `<(command)`. */
const SUBSTITUTION = /^\/(dev|proc\/self)\/fd\/\d+$/;
const ASK_TO_WAIT = 'To wait for it, add "--file -".';

interface PipedInput {
  files: TextFile[];
  images: Image[];
  /** The values of `--file` that name no pipe. */
  patterns: string[];
  /** Resolves to a warning if stdin speaks after it was given up on. */
  late?: Promise<string>;
}

/** Reads the pipes among the values of `--file`. Whatever is piped to stdin is read too, unless it was the task. */
export async function readPipes(values: readonly string[]): Promise<PipedInput> {
  const input: PipedInput = { files: [], images: [], patterns: [] };
  const isAsked = values.some((value) => STDIN_NAMES.includes(value));
  if (isAsked && process.stdin.readableEnded)
    throw cannotRead("stdin", "it already holds the task. Use it for one of the two.");
  if (isAsked || (isStdinOurs() && !process.stdin.readableEnded)) {
    if (isAsked || isInPipeline() || (await hasBegun(process.stdin))) {
      const bytes = await readAll(process.stdin, "stdin");
      if (isAsked || bytes.length > 0) await add(input, "stdin", bytes);
      if (!isAsked && bytes.length > 0) say(`Attached what came on stdin: ${countOf(bytes.length, "byte")}.`);
    } else {
      say(
        `warning: Nothing came on stdin in ${FIRST_WAIT_SECONDS} seconds, so it is not attached. ${ASK_TO_WAIT}`,
      );
      input.late = lateInput().then(
        () => `Input came on stdin after the run had begun without it. ${ASK_TO_WAIT}`,
      );
    }
  }
  for (const value of new Set(values)) {
    if (STDIN_NAMES.includes(value)) continue;
    if (SUBSTITUTION.test(value)) await add(input, value, await readAll(createReadStream(value), value));
    else input.patterns.push(value);
  }
  return input;
}

/** A file that is partly read belongs to whoever is reading it, as in `while read task; do …; done < tasks.txt`. */
function isStdinOurs(): boolean {
  const stats = bestEffort(() => fstatSync(0));
  if (!stats || stats.isCharacterDevice() || stats.isDirectory()) return false;
  return !stats.isFile() || !(stdinOffset() > 0);
}

/** Node cannot ask for it. */
function stdinOffset(): number {
  if (process.platform === "linux")
    return Number(
      /^pos:\s*(\d+)/m.exec(bestEffort(() => readFileSync("/proc/self/fdinfo/0", "utf8")) ?? "")?.[1],
    );
  return Number.parseInt(
    String(spawnSync("perl", ["-e", "print sysseek(STDIN, 0, 1)"], { stdio: [0, "pipe", "ignore"] }).stdout),
    10,
  );
}

/** A shell that makes a pipeline keeps neither end, so what feeds us is a command that the user has put there. */
function isInPipeline(): boolean {
  const parent = `/proc/${process.ppid}`;
  const isOurs = (name: string): boolean =>
    readlinkSync(`${parent}/fd/${name}`) === readlinkSync("/proc/self/fd/0");
  return (
    bestEffort(
      () =>
        fstatSync(0).isFIFO() &&
        /^(?:ba|da|z|k|fi)?sh$/m.test(readFileSync(`${parent}/comm`, "utf8")) &&
        !readdirSync(`${parent}/fd`).some(isOurs),
    ) ?? false
  );
}

/** Programs often start us with an open stdin that they never write to, so the wait for its first byte has an end. */
async function hasBegun(stream: Readable): Promise<boolean> {
  const signal = AbortSignal.timeout(FIRST_WAIT_SECONDS * 1000);
  return once(stream, "readable", { signal }).then(
    () => true,
    () => false,
  );
}

/** Resolves if input comes after all. It does not keep the process alive. */
function lateInput(): Promise<void> {
  process.stdin.unref?.();
  return new Promise((resolve) => process.stdin.once("data", () => (process.stdin.destroy(), resolve())));
}

async function readAll(stream: Readable, name: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  const silence = setTimeout(() => say(`Still reading ${name}.`), LATER_WAIT_SECONDS * 1000);
  try {
    for await (const chunk of stream as AsyncIterable<Buffer>) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > FILE_LIMITS.textBytes)
        throw new Error(`it holds more than ${formatMib(FILE_LIMITS.textBytes)}`);
    }
  } catch (error) {
    throw cannotRead(name, `${messageOf(error)}.`);
  } finally {
    clearTimeout(silence);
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
