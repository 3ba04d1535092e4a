import type { Image } from "../domain/task.ts";

const SIGNATURES: [Image["mediaType"], RegExp][] = [
  ["image/png", /^89504e470d0a1a0a/],
  ["image/jpeg", /^ffd8ff/],
  ["image/gif", /^474946383[79]61/],
  ["image/webp", /^52494646.{8}57454250/],
];

/** By the first 12 bytes. Undefined for anything but the four kinds that every provider takes. */
export function imageTypeOf(bytes: Uint8Array): Image["mediaType"] | undefined {
  const head = Buffer.from(bytes.subarray(0, 12)).toString("hex");
  return SIGNATURES.find(([, signature]) => signature.test(head))?.[0];
}
