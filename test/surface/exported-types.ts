import {
  API,
  type Checker,
  ModuleKind,
  ScriptTarget,
  type Symbol,
  SymbolFlags,
  type Type,
} from "typescript/sync";
import { BREAK, TypeText } from "./type-text.ts";
import { wrap, wrapList } from "./wrap.ts";

/** Whether the manual documents this field of this type of event. */
type IsDocumented = (type: string, field: string) => boolean;

interface Context {
  checker: Checker;
  text: TypeText;
  isDocumented: IsDocumented;
}

/** The manual explains these once, for all events. */
const EVENT_HEAD = ["type", "path"];
const CONFIG =
  "type Config = the keys under Config, where a worker may be a Worker, and the planner a Worker or a Planner";
const OPTIONS = { strict: true, module: ModuleKind.NodeNext, target: ScriptTarget.ES2023, types: ["node"] };

/**
 * The lines for what each declaration file exports. A type that is not exported is written by its shape, so the source
 * may rename or move it. Fields marked `@internal` are left out, and so are the undocumented fields of events.
 */
export function exportedTypes(entries: string[], isDocumented: IsDocumented): string[][] {
  const api = new API();
  try {
    const { checker } = api.createProgram(entries, OPTIONS).getProject();
    const modules = entries.map((entry) => exportsOf(checker, entry));
    const types = modules.flat().filter(([, symbol]) => symbol.flags & SymbolFlags.Type);
    const names = new Map(types.map(([name, symbol]) => [checker.getDeclaredTypeOfSymbol(symbol), name]));
    const context = { checker, text: new TypeText(checker, names), isDocumented };
    return modules.map((exported) =>
      exported.flatMap(([name, symbol]) => declaration(name, symbol, context)),
    );
  } finally {
    api.close();
  }
}

function exportsOf(checker: Checker, entry: string): [string, Symbol][] {
  return checker
    .getExportsOfModule(checker.getSymbolOfSourceFile(entry)!)
    .toSorted((a, b) => a.name.localeCompare(b.name, "en"))
    .map((symbol) => [
      symbol.name,
      symbol.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol,
    ]);
}

function declaration(name: string, symbol: Symbol, context: Context): string[] {
  const { checker, text } = context;
  if (!(symbol.flags & SymbolFlags.Type)) {
    const type = checker.getTypeOfSymbol(symbol);
    const isFunction = type.getCallSignatures().length > 0;
    return [wrapped(isFunction ? `function ${name}${text.shape(type)}` : `const ${name}: ${text.of(type)}`)];
  }
  const type = checker.getDeclaredTypeOfSymbol(symbol);
  if (name === "Config") return [CONFIG];
  if (name === "RunEvent" && type.isUnionType())
    return [
      "type RunEvent, one of",
      ...type
        .getTypes()
        .map((event) => eventLine(event, context))
        .sort(),
    ];
  if (!type.isClassOrInterface()) return [wrapped(`type ${name} = ${text.shape(type)}`)];

  const bases = (type.getBaseTypes() ?? []).filter((base) => text.nameOf(base));
  const inherited = new Set(bases.flatMap((base) => base.getProperties()));
  const kind = symbol.flags & SymbolFlags.Class ? "class" : "interface";
  const heritage = bases.length > 0 ? ` extends ${bases.map((base) => text.of(base)).join(", ")}` : "";
  const fields = text.fields(type.getProperties().filter((field) => !inherited.has(field)));
  // Plain fields share lines, and every other field has its own.
  const plain = fields.filter((field) => !/[{(]/.test(field) && field.length <= 40);
  return [
    `${kind} ${name}${heritage}`,
    ...(plain.length > 0 ? [wrapList("   ", plain).replaceAll(BREAK, " ")] : []),
    ...fields.filter((field) => !plain.includes(field)).map((field) => wrapped(`    ${field}`)),
  ];
}

function eventLine(event: Type, { checker, text, isDocumented }: Context): string {
  const type = JSON.parse(text.of(checker.getTypeOfSymbol(event.getProperty("type")!)));
  return wrapped(
    `    ${text.shape(event, (field) => EVENT_HEAD.includes(field) || isDocumented(type, field))}`,
  );
}

function wrapped(text: string): string {
  return wrap(text.split(BREAK), " ".repeat(8));
}
