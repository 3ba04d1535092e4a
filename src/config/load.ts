import { dirname } from "node:path";
import {
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import { ConductorError } from "../errors.ts";
import type { Environment } from "../system/environment.ts";
import { readText } from "../system/decode.ts";
import { dotted, type KeyPath } from "../text/validate.ts";
import { findConfig } from "./location.ts";
import { type Config, parseConfig } from "./schema.ts";

export interface LoadedConfig {
  config: Config;
  /** Undefined when there is no file. */
  path?: string;
  /** What relative paths start from. */
  folder: string;
}

/** Reads the file that `flag`, the environment or the home folder gives. With none, the config is empty. */
export async function loadConfig(flag: string | undefined, env: Environment): Promise<LoadedConfig> {
  const path = findConfig(flag, env);
  if (path === undefined) return { config: {}, folder: process.cwd() };
  const text = await readText(path, "the config", "invalid_config");
  const at = (offset: number): string => {
    const lines = text.slice(0, offset).split("\n");
    return `${path}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}`;
  };

  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { allowTrailingComma: true });
  const [error] = errors;
  if (error || !tree) {
    const fault = error
      ? printParseErrorCode(error.error)
          .replace(/(?<=.)[A-Z]/g, " $&")
          .toLowerCase()
      : "no value";
    const hint = fault.includes("escape") ? " Write each \\ in a path as \\\\ or /." : "";
    throw new ConductorError(
      "invalid_config",
      `${at(error?.offset ?? 0)}: the config is not valid JSON: ${fault}.${hint}`,
    );
  }

  const twice = repeatedKey(tree);
  if (twice)
    throw new ConductorError(
      "invalid_config",
      `${at(twice.offset)}: the key ${JSON.stringify(twice.value)} is there twice, and only one could count. Merge the two.`,
    );

  const offsetOf = (keys: KeyPath): number =>
    findNodeAtLocation(tree, keys as (string | number)[])?.offset ?? offsetOf(keys.slice(0, -1));
  const config = parseConfig(
    getNodeValue(tree),
    (keys) => `${at(offsetOf(keys))}: ${dotted(keys) || "the config"}`,
  );
  return { config, path, folder: dirname(path) };
}

function repeatedKey({ type, children = [] }: Node): Node | undefined {
  const keys = type === "object" ? children.flatMap((property) => property.children?.[0] ?? []) : [];
  const repeated = keys.find((key, index) => keys.findIndex(({ value }) => value === key.value) < index);
  return repeated ?? children.map(repeatedKey).find(Boolean);
}
