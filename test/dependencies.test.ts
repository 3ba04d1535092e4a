import { readdirSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { expect, test } from "vitest";

const PACKAGE_IMPORT = /(?:^(?:import|export) .* from |\bimport\()"((?:@[\w-]+\/)?[\w:-]+)/gm;
const read = (path: string) => readFileSync(new URL(`../${path}`, import.meta.url), "utf8");

// A clone has the development packages too, so no other quick test would miss one.
test("the built code imports only packages that a user's install has", () => {
  const { dependencies, optionalDependencies, peerDependencies } = JSON.parse(read("package.json"));
  const installed = { ...dependencies, ...optionalDependencies, ...peerDependencies };
  const imported = readdirSync(new URL("../dist", import.meta.url), { recursive: true, encoding: "utf8" })
    .filter((path) => path.endsWith(".js"))
    .flatMap((path) => [...read(`dist/${path}`).matchAll(PACKAGE_IMPORT)].map(([, name]) => name));
  expect(imported).toEqual(expect.arrayContaining(["diff", "@rgrove/parse-xml", "node-llama-cpp"]));
  expect(imported.filter((name) => !isBuiltin(name) && !(name in installed))).toEqual([]);
});
