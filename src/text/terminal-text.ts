import { stripVTControlCharacters } from "node:util";

/** A program's output as a person would last see it: no colours, and of a line that is drawn many times only the last state. */
export function asOnTerminal(output: string): string {
  // oxlint-disable-next-line no-control-regex -- these move to the start of the line, as a carriage return does
  const lines = stripVTControlCharacters(output.replace(/\u001b\[[01]?G/g, "\r")).split("\n");
  return lines
    .map((line) => line.split("\r").findLast((state) => state.trim() !== "") ?? "")
    .join("\n")
    .trimEnd();
}
