import { existsSync, readdirSync, readFileSync } from "node:fs";
import { Command } from "commander";
import { expect, test } from "vitest";

const root = new URL("../", import.meta.url);
const pages = [
  "README.md",
  "CHANGELOG.md",
  "CONTRIBUTING.md",
  "training/README.md",
  "examples/fix-a-bug/README.md",
  ...readdirSync(new URL("docs", root)).flatMap((file) => (file.endsWith(".md") ? `docs/${file}` : [])),
];

function anchorsOf(page: URL) {
  return [...readFileSync(page, "utf8").matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

test.each(pages)("every link in %s leads somewhere", (name) => {
  const page = new URL(name, root);
  const links = [...readFileSync(page, "utf8").matchAll(/\]\((?!https?:)([^)\s]+)\)/g)].map(
    ([, link]) => link,
  );
  const broken = links.filter((link) => {
    const target = new URL(link, page);
    return !existsSync(target) || (target.hash !== "" && !anchorsOf(target).includes(target.hash.slice(1)));
  });
  expect(broken).toEqual([]);
});

test.each(pages)("every flag that %s gives a command is one of its own", async (name) => {
  const text = readFileSync(new URL(name, root), "utf8");
  const unknown: string[] = [];
  for (const [, verb, rest] of text.matchAll(/(?:^|`|\$ )conductor ([a-z]+)( [^`|#&\n]*)/gm)) {
    const command = new Command(verb).option("--config <file>").option("--help");
    (await import(`../src/cli/commands/${verb}.ts`)).define(command);
    const flags = rest.match(/(?<= )--[a-z-]+/g) ?? [];
    unknown.push(...flags.filter((flag) => !command.options.some(({ long }) => long === flag)));
  }
  expect(unknown).toEqual([]);
});

test("every error that the troubleshooting page names is in the source", () => {
  const source = readdirSync(new URL("src", root), { recursive: true, encoding: "utf8" })
    .filter((file) => file.endsWith(".ts"))
    .map((file) => readFileSync(new URL(`src/${file}`, root), "utf8"))
    .join();
  const headings =
    readFileSync(new URL("docs/troubleshooting.md", root), "utf8").match(/(?<=^### ).*/gm) ?? [];
  expect(headings.length).toBeGreaterThan(10);
  expect(
    headings.flatMap((heading) => heading.split("…")).filter((part) => !source.includes(part.trim())),
  ).toEqual([]);
});
