import { readdirSync, readFileSync } from "node:fs";
import { parse } from "node:path";
import { fileURLToPath } from "node:url";
import { Command } from "commander";
import type { Hono } from "hono";
import { expect, test, vi } from "vitest";
import { served } from "../http/harness.ts";
import { connect } from "../mcp/harness.ts";
import { cliHome } from "../support/cli.ts";
import { exportedTypes } from "./exported-types.ts";
import { environment } from "./environment.ts";
import { documentedEventFields } from "./manual.ts";
import { schemaKeys } from "./schema-keys.ts";
import { wrap, wrapList } from "./wrap.ts";

const root = new URL("../../", import.meta.url);
const mounted = vi.hoisted((): { app?: Hono } => ({}));

vi.mock("../../src/http/listen.ts", async (original) => {
  const real = await original<typeof import("../../src/http/listen.ts")>();
  const listen: typeof real.listen = (options, mount) =>
    real.listen(options, (app) => mount((mounted.app = app)));
  return { ...real, listen };
});

async function commands() {
  const folder = new URL("src/cli/commands/", root);
  const lines: string[] = [];
  for (const file of readdirSync(folder).sort()) {
    const command = new Command(parse(file).name);
    (await import(new URL(file, folder).href)).define(command);
    lines.push(`conductor ${command.name()} ${command.usage().replace("[options]", "").trim()}`.trim());
    const options = command.options.map(
      ({ flags, argChoices, mandatory }) =>
        `${argChoices ? flags.replace(/<.*>/, argChoices.join("|")) : flags}${mandatory ? " (required)" : ""}`,
    );
    if (options.length > 0) lines.push(wrap(["  ", ...options.map((option) => ` ${option}`)], "   "));
  }
  return lines;
}

/** A planner outside the pool has a worker's keys, and a worker's key is listed once, with the providers that take it. */
function configKeys() {
  const all = schemaKeys(JSON.parse(readFileSync(new URL("dist/config.schema.json", root), "utf8")));
  const general = new Set<string>();
  const providersOf = new Map<string, string[]>();
  for (const line of all) {
    const [, provider, key] = /^workers\?\[\]<(.*?)>\.(.*)/.exec(line) ?? [];
    if (provider) providersOf.set(key, [...(providersOf.get(key) ?? []), provider]);
    else if (line.startsWith("planner?<") && all.includes(line.replace("planner?", "workers?[]")))
      general.add("planner?: a worker, unless its provider is vote");
    else general.add(line);
  }
  const isProvider = (key: string) => key.startsWith("provider:");
  const providers = [...providersOf].flatMap(([key, names]) => (isProvider(key) ? names : []));
  const groups = new Map<string, string[]>();
  for (const [key, names] of providersOf) {
    if (isProvider(key)) continue;
    const others = providers.filter((name) => !names.includes(name));
    const who =
      others.length === 0
        ? "every provider"
        : others.length <= 2
          ? `all but ${others.join(" and ")}`
          : names.join(", ");
    groups.set(who, [...(groups.get(who) ?? []), key]);
  }
  return {
    general: [...general],
    worker: [
      wrapList("provider:", providers),
      ...[...groups].flatMap(([who, keys]) => [`for ${who}`, wrapList("   ", keys)]),
    ],
  };
}

async function mcp() {
  const { client, tools } = await connect({ env: (await cliHome(() => "")).env });
  const { prompts } = await client.listPrompts();
  const { resourceTemplates } = await client.listResourceTemplates();
  const side = (head: string, keys: string[]) => (keys.length > 0 ? [wrapList(head, keys, "        ")] : []);
  const outputOf = ({ outputSchema }: any) => schemaKeys(outputSchema);
  return [
    ...tools.flatMap((tool: any) => {
      const first: any = tools.find((other: any) => outputOf(other).join() === outputOf(tool).join());
      return [
        `tool ${tool.name}`,
        ...side("    in ", schemaKeys(tool.inputSchema)),
        ...side("    out", first === tool ? outputOf(tool) : [`the same as ${first.name}`]),
      ];
    }),
    ...prompts.map(
      (prompt: any) =>
        `prompt ${prompt.name}(${prompt.arguments.map(({ name, required }: any) => (required ? name : `${name}?`)).join(", ")})`,
    ),
    ...resourceTemplates.map(({ uriTemplate }: any) => `resource ${uriTemplate}`),
  ];
}

async function routes() {
  await served(() => "");
  // The viewer's page ships with the server, so the routes under /api that only it calls are free to change.
  const all =
    mounted.app?.routes.filter(({ path }) => !path.endsWith("*") && !path.startsWith("/api/")) ?? [];
  return [...new Set(all.map(({ method, path }) => `${path} ${method}`))].sort();
}

const INTRODUCTION = `# The public surface

This page lists the names that your program may rely on. A program that follows the manual and uses only these keeps
working in the next release. If a release does change one, [the changelog](../CHANGELOG.md) gives the upgrade step.
Any release may add names, such as fields, event types and codes, so ignore those that you do not know.

A \`?\` marks what is optional, \`[]\` a list, and \`*\` a key that you choose. A test writes this page from the code:
[Contributing](../CONTRIBUTING.md#the-public-surface) says how.
`;

const LIBRARY = `These are the exports of \`recursive-conductor\`, which [the library's page](library.md) explains. An event has more
fields than \`RunEvent\` shows here. The others serve the conductor itself, and any release may change them.
`;

test("the public surface is the one in docs/surface.md", async () => {
  const block = (lines: string[]) => `\`\`\`text\n${lines.join("\n")}\n\`\`\`\n`;
  const config = configKeys();
  const entries = ["dist/index.d.ts", "dist/eval/index.d.ts"].map((path) =>
    fileURLToPath(new URL(path, root)),
  );
  const [library, evaluation] = exportedTypes(entries, documentedEventFields());
  const page = [
    INTRODUCTION,
    "## Commands\n",
    "Every command also takes `--config <file>` and `--help`.\n",
    block(await commands()),
    "## Config\n",
    block(config.general),
    "Each entry of `workers` has a `provider`, which decides its other keys:\n",
    block(config.worker),
    "## Environment\n",
    block(environment()),
    "## MCP\n",
    block(await mcp()),
    "## Routes\n",
    block(await routes()),
    "## Library\n",
    LIBRARY,
    block(library),
    "## recursive-conductor/eval\n",
    block(evaluation),
  ];
  await expect(page.join("\n")).toMatchFileSnapshot("../../docs/surface.md");
});
