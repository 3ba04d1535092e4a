// Anthropic and OpenAI take only a plain object at the root of a tool's schema. MCP servers often put a union there.
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import type { Tool } from "../../domain/task.ts";

type Schema = Record<string, unknown>;

const object = z.record(z.string(), z.unknown()).catch({});
const list = z.array(z.unknown()).catch([]);

const NOT_AT_ROOT = ["anyOf", "oneOf", "allOf", "$ref", "enum", "const", "not", "if", "then", "else"];
/** References may form a cycle, or double at each level. */
const MOST_REFERENCES = 200;
const INTO_BRANCH = /(?<="\$ref":"#\/)(anyOf|oneOf|allOf)\/(\d+)/g;

interface Shape {
  properties: Map<string, unknown>;
  required: unknown[];
  /** For each union, what each of its branches requires. */
  choices: unknown[][][];
}

/** The tool with one object for its arguments. It accepts all that the original did, and the tool checks the rest. */
export function withObjectRoot(tool: Tool): Tool {
  if (!NOT_AT_ROOT.some((key) => key in tool.parameters))
    return { ...tool, parameters: { ...tool.parameters, type: "object" } };
  const root = withBranchesDefined(tool.parameters);
  const { properties, required, choices } = shapeOf(root, root, { references: MOST_REFERENCES });
  const rest = Object.entries(root).filter(([key]) => !NOT_AT_ROOT.includes(key));
  const notes = choices
    .filter((sets) => sets.every((set) => set.length > 0) && new Set(sets.map(String)).size > 1)
    .map(
      (sets) =>
        `Give one of these sets of arguments: ${sets.map((set) => `(${set.join(", ")})`).join(" or ")}.`,
    );
  return {
    ...tool,
    description: [tool.description, ...notes].filter(Boolean).join("\n\n") || undefined,
    parameters: {
      ...Object.fromEntries(rest),
      type: "object",
      properties: Object.fromEntries(properties),
      required: [...new Set(required)],
    },
  };
}

/** A reference into a branch would dangle once the branches are gone, so that branch becomes a definition. */
function withBranchesDefined(schema: Schema): Schema {
  const json = JSON.stringify(schema);
  const targets = [...json.matchAll(INTO_BRANCH)];
  if (targets.length === 0) return schema;
  const root = object.parse(JSON.parse(json.replace(INTO_BRANCH, "$$defs/$1$2")));
  const moved = targets.map(([, key = "", index]) => [key + index, list.parse(root[key])[Number(index)]]);
  return { ...root, $defs: { ...object.parse(root.$defs), ...Object.fromEntries(moved) } };
}

function shapeOf(unknown: unknown, root: Schema, left: { references: number }): Shape {
  const { properties, required, $ref, allOf, anyOf, oneOf } = object.parse(unknown);
  const shapesOf = (schemas: unknown): Shape[] =>
    list.parse(schemas).map((each) => shapeOf(each, root, left));
  const follows = typeof $ref === "string" && $ref.startsWith("#/") && left.references-- > 0;
  const parts: Shape[] = [
    {
      properties: new Map(Object.entries(object.parse(properties))),
      required: list.parse(required),
      choices: [],
    },
    ...shapesOf(follows ? [definitionAt($ref, root)] : []),
    ...shapesOf(allOf),
    ...[anyOf, oneOf].map((branches) => unionOf(shapesOf(branches))),
  ];
  return {
    properties: merged(parts, "allOf"),
    required: parts.flatMap((part) => part.required),
    choices: parts.flatMap((part) => part.choices),
  };
}

function unionOf(branches: readonly Shape[]): Shape {
  const sets = branches.map(({ required }) => required);
  return {
    properties: merged(branches, "anyOf"),
    required: sets[0]?.filter((name) => sets.every((set) => set.includes(name))) ?? [],
    choices: [sets],
  };
}

/** Below the root a combinator is allowed, so a property that differs between shapes keeps each form. */
function merged(shapes: readonly Shape[], combinator: "allOf" | "anyOf"): Shape["properties"] {
  const forms = new Map<string, unknown[]>();
  for (const [name, form] of shapes.flatMap(({ properties }) => [...properties])) {
    const known = forms.get(name) ?? [];
    if (!known.some((other) => isDeepStrictEqual(other, form))) forms.set(name, [...known, form]);
  }
  return new Map([...forms].map(([name, all]) => [name, all.length > 1 ? { [combinator]: all } : all[0]]));
}

function definitionAt(reference: string, root: Schema): unknown {
  const keys = reference.split("/").slice(1);
  return keys.reduce<unknown>(
    (at, key) => object.parse(at)[key.replaceAll("~1", "/").replaceAll("~0", "~")],
    root,
  );
}
