// A schema of the caller's own: zod, another library that follows Standard Schema, or plain JSON Schema.
import { z } from "zod";
import { ConductorError, messageOf } from "../errors.ts";
import { schemaFault } from "../pool/answer-shape.ts";
import { oneLine } from "../text/shorten.ts";
import { dotted } from "../text/validate.ts";

type JsonSchema = Record<string, unknown>;

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[];
}

type Verdict<Value> =
  { readonly value: Value; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

interface StandardSchema<Value> {
  readonly "~standard": {
    readonly validate: (value: unknown) => Verdict<Value> | Promise<Verdict<Value>>;
    readonly jsonSchema?: { readonly input: (options: { target: "draft-2020-12" }) => JsonSchema };
  };
}

/** A zod schema, or a JSON Schema. */
export type Schema<Value = unknown> = StandardSchema<Value> | JsonSchema;

/** What a schema makes of the JSON that it accepts. */
export type ValueOf<Given> = Given extends StandardSchema<infer Value> ? Value : unknown;

export interface Shape {
  /** What a model is told. */
  json: JsonSchema;
  /** Also applies what JSON Schema cannot say, such as a refinement. A fault is in words for a model. */
  parse(value: unknown): Promise<{ value: unknown } | { fault: string }>;
}

const KEYWORDS = [
  "type",
  "properties",
  "items",
  "prefixItems",
  "enum",
  "const",
  "anyOf",
  "oneOf",
  "allOf",
  "$ref",
];

export const schemaOption = z.custom<Schema>(
  (value) => ["object", "function"].includes(typeof value) && value !== null && !Array.isArray(value),
  "must be a zod schema or a JSON Schema.",
);

/** `place` names the option, for an error. */
export function shapeOf(schema: Schema, place: string): Shape {
  if (!isStandard(schema)) return plainShape(schema, place);
  return {
    json: jsonSchemaOf(schema, place),
    async parse(value) {
      try {
        const verdict = await schema["~standard"].validate(value);
        return verdict.issues ? { fault: verdict.issues.slice(0, 5).map(issueText).join(" ") } : verdict;
      } catch (error) {
        // A transform throws on a value that it cannot take.
        return { fault: messageOf(error) };
      }
    },
  };
}

function plainShape(schema: JsonSchema, place: string): Shape {
  const refuse = (why: string): ConductorError => new ConductorError("invalid_input", `${place}: ${why}`);
  if (Object.values(schema).some((value) => typeof value === "object" && value && "~standard" in value))
    throw refuse("put these fields in z.object().");
  // A validator passes over unknown keywords, so this would accept anything.
  if (!KEYWORDS.some((keyword) => keyword in schema))
    throw refuse('it is no JSON Schema. Write it as { "type": "object", "properties": { … } }, or use zod.');
  try {
    JSON.stringify(schema);
  } catch {
    throw refuse('it holds itself, or a value that is not JSON. Use "$ref" for recursion.');
  }
  return {
    json: schema,
    async parse(value) {
      const fault = await schemaFault(value, schema).catch(
        (error: unknown) => `The schema cannot be applied: ${oneLine(messageOf(error), 200)}`,
      );
      return fault === undefined ? { value } : { fault };
    },
  };
}

function isStandard(schema: Schema): schema is StandardSchema<unknown> {
  return "~standard" in schema;
}

function jsonSchemaOf({ "~standard": { jsonSchema } }: StandardSchema<unknown>, place: string): JsonSchema {
  const refuse = (why: string): ConductorError => new ConductorError("invalid_input", `${place}: ${why}`);
  if (!jsonSchema)
    throw refuse("it cannot describe itself to a model. Use zod 4.2 or later, or pass a JSON Schema.");
  try {
    const { $schema: _, ...json } = jsonSchema.input({ target: "draft-2020-12" });
    return json;
  } catch (error) {
    throw refuse(`a model can write only JSON. ${messageOf(error)}.`);
  }
}

function issueText({ message, path = [] }: Issue): string {
  const keys = path.map((part) => (typeof part === "object" ? part.key : part));
  return `At ${dotted(keys) || "the top"}: ${message}.`;
}
