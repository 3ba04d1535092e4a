import { resolve } from "node:path";
import { expect, test } from "vitest";
import { grantsFor } from "../../src/sandbox/settings.ts";
import { NO_GRANTS } from "./harness.ts";

const resolvePath = (path: string) => resolve("/config", path.replace(/^~/, "/users/me"));

test("a project has the general grants, and those of each folder that holds it", () => {
  const settings = {
    network: true,
    ports: [5432],
    read: ["~/data"],
    projects: {
      "~/code/shop": { network: false, read: [".env"], ports: [5432, 6379] },
      "~/code": { network: true, write: ["../out"], env: ["DATABASE_URL"] },
      "~/code/sh": { env: ["NO"] },
      "~/code/shop/web": { env: ["NO"] },
    },
  };
  expect(grantsFor(settings, "/users/me/code/shop", resolvePath)).toEqual({
    network: false,
    ports: [5432, 6379],
    read: ["/users/me/data", "/users/me/code/shop/.env"],
    write: ["/users/me/code/out"],
    env: ["DATABASE_URL"],
  });
});

test.each([undefined, "none" as const, {}])("%j grants nothing", (settings) => {
  expect(grantsFor(settings, "/project", resolvePath)).toEqual(NO_GRANTS);
});
