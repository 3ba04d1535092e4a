import { expect, test } from "vitest";
import { hasSecretName } from "../../src/system/secret-names.ts";

test("a file of secrets is told from source code by its name", () => {
  const secrets = [
    ["credentials.json", "app/secrets.yaml", "service-account-7.json", ".env.local", "prod.env", ".pypirc"],
    ["id_ecdsa_sk", "tls/site.p12", "main.tfstate", ".aws/config", ".git/config", ".docker/config.json"],
  ].flat();
  const others = [
    ["src/secrets.ts", "credentials.test.js", "config.json", "environment.py"],
    [".env.example", "id_rsa.pub", "id_rsa_test.go"],
  ].flat();
  expect([...secrets, ...others].filter((path) => hasSecretName(`/p/${path}`))).toEqual(secrets);
});
