import { type Checker, type Signature, type Symbol, SymbolFlags, type Type } from "typescript/sync";

/** A place where a long text may go on in the next line. */
export const BREAK = "\0";
/** Types of the platform, which go by their names. */
const PLATFORM = new Set(["AbortSignal", "Error", "ErrorOptions", "Uint8Array"]);
const OR = `${BREAK}| `;
const OR_UNDEFINED = `${OR}undefined`;

type Keep = (field: string) => boolean;
const keepAll: Keep = () => true;

/** Writes types as a user meets them: an exported one by its name, and any other by its shape. */
export class TypeText {
  readonly #checker: Checker;
  readonly #names: ReadonlyMap<Type, string>;

  constructor(checker: Checker, names: ReadonlyMap<Type, string>) {
    this.#checker = checker;
    this.#names = names;
  }

  nameOf(type: Type): string | undefined {
    const own = type.getSymbol()?.name ?? "";
    const generic = type.isTypeReference() ? this.#names.get(type.getTarget()) : undefined;
    const alias = [...this.#names.values()].find((name) => name === type.getAliasSymbol()?.name);
    return this.#names.get(type) ?? generic ?? alias ?? (PLATFORM.has(own) ? own : undefined);
  }

  of(type: Type, keep = keepAll): string {
    return this.nameOf(type) ?? this.shape(type, keep);
  }

  /** `keep` chooses the fields, at every depth. */
  shape(type: Type, keep = keepAll): string {
    const checker = this.#checker;
    if (type.isUnionType()) return this.#union(type, type.getTypes(), keep);
    if (!type.isObjectType() && !type.isIntersectionType()) return checker.typeToString(type);
    if (type.isTypeReference()) {
      const parts = checker.getTypeArguments(type).map((part) => this.of(part, keep));
      if (checker.isTupleType(type)) return `[${parts.join(", ")}]`;
      if (checker.isArrayType(type)) return isUnion(parts[0]) ? `(${parts[0]})[]` : `${parts[0]}[]`;
      if (type.getSymbol()?.name === "Promise") return `Promise<${parts[0]}>`;
    }
    const [signature] = type.getCallSignatures();
    if (signature) return this.#signature(signature);
    const values = type.getStringIndexType();
    if (values) return `Record<string, ${this.of(values, keep)}>`;
    const [whole, omitted] = type.getAliasSymbol()?.name === "Omit" ? type.getAliasTypeArguments() : [];
    if (whole && this.nameOf(whole)) return `Omit<${this.of(whole)}, ${this.of(omitted)}>`;
    const fields = this.fields(type.getProperties(), keep);
    return fields.length === 0 ? "object" : `{ ${fields.join(`,${BREAK}`)} }`;
  }

  /** Leaves out a field whose doc comment has the tag `@internal`. */
  fields(fields: readonly Symbol[], keep = keepAll): string[] {
    return fields
      .filter(({ name }) => keep(name))
      .filter((field) => !this.#checker.getJsDocTagsOfSymbol(field).some(({ name }) => name === "internal"))
      .map((field) => {
        const text = this.of(this.#checker.getTypeOfSymbol(field), keep);
        return field.flags & SymbolFlags.Optional ? optional(field.name, text) : `${field.name}: ${text}`;
      });
  }

  #signature(signature: Signature): string {
    const parameters = signature.getParameters().map((parameter) => {
      // A destructured parameter has no name.
      const name = parameter.name.replace(/^__\d+$/, "options");
      const text = this.of(this.#checker.getTypeOfSymbol(parameter));
      return text.endsWith(OR_UNDEFINED) ? optional(name, text) : `${name}: ${text}`;
    });
    return `(${parameters.join(`,${BREAK}`)}) =>${BREAK}${this.of(signature.getReturnType()!)}`;
  }

  #union(union: Type, members: readonly Type[], keep: Keep): string {
    const left = new Set(members);
    const parts: string[] = [];
    // The checker flattens a union of unions, so an exported one is known by its members.
    for (const [type, name] of this.#names) {
      if (type === union || !type.isUnionType() || !type.getTypes().every((each) => left.has(each))) continue;
      parts.push(name);
      for (const each of type.getTypes()) left.delete(each);
    }
    parts.push(...[...left].map((member) => this.of(member, keep)));
    const isBoolean = parts.includes("true") && parts.includes("false");
    const merged = new Set(
      parts.map((part) => (isBoolean ? part.replace(/^(true|false)$/, "boolean") : part)),
    );
    const rank = (part: string) => ["null", "undefined"].indexOf(part);
    return [...merged]
      .sort()
      .sort((a, b) => rank(a) - rank(b))
      .join(OR);
  }
}

function optional(name: string, text: string): string {
  return `${name}?: ${text.endsWith(OR_UNDEFINED) ? text.slice(0, -OR_UNDEFINED.length) : text}`;
}

/** Whether the text is a union as a whole, and not only inside its brackets. */
function isUnion(text: string): boolean {
  const outer = text.replace(/\{[^{}]*\}|\([^()]*\)/g, "");
  return outer === text ? text.includes("|") : isUnion(outer);
}
