import { describe, expect, test, vi } from "vitest";
import { Secrets } from "../../src/text/secrets.ts";
import { databaseUrl, githubToken, noise } from "../support/tokens.ts";

const HIDDEN = "[hidden key]";
const LIBRARY = "@secretlint/secretlint-rule-preset-recommend";

async function learned(text: string, secrets = new Secrets()) {
  await secrets.learn(text);
  return secrets.hide(text);
}

describe("learn", () => {
  test.each([
    ["GitHub", githubToken()],
    ["GitHub's finer", `github_pat_${noise(82)}`],
    ["npm", `npm_${noise(36)}`],
    ["Slack", ["xoxb", "1", noise(12), noise(24, 1)].join("-")],
    ["OpenAI", `sk-${noise(20)}T3BlbkFJ${noise(20, 1)}`],
    ["Anthropic", `sk-ant-api03-${noise(93)}AA`],
    ["SendGrid", `SG.${noise(22)}.${noise(43, 1)}`],
    ["Shopify", `shpat_${noise(32)}`],
    ["Linear", `lin_api_${noise(40)}`],
    ["1Password", `ops_${btoa(JSON.stringify({ email: noise(100) }))}`],
    ["Google", `AIza${noise(35)}`],
    ["Stripe", `sk_live_${noise(24)}`],
    ["AWS id", `AKIA${noise(16).toUpperCase()}`],
    ["Hugging Face", `hf_${noise(34)}`],
    ["JWT", `eyJ${noise(30)}.eyJ${noise(60, 1)}.${noise(43, 2)}`],
  ])("hides a %s token and nothing around it", async (_, token) => {
    for (const around of ['key = "§"; // secretlint-disable-line', "\x1b[32m§\x1b[0m", '"a\\n§"', "-§\n"]) {
      expect(await learned(around.replace("§", token))).toBe(around.replace("§", HIDDEN));
    }
  });

  test("hides only the secret part of a setting or an address", async () => {
    for (const [around, secret] of [
      ["aws_secret_access_key = §", noise(40)],
      ["https://hooks.slack.com/services/T01/B02/§", noise(24)],
      [databaseUrl("app:§"), noise(12)],
      [databaseUrl(":§", "redis"), noise(12)],
    ] as const) {
      const text = `${around}\nand §`;
      expect(await learned(text.replaceAll("§", secret))).toBe(text.replaceAll("§", HIDDEN));
    }
  });

  test.each(["sunshine", "GITHUB_TOKEN", "personal_access_token"])(
    "the password %s is hidden in its URL only",
    async (word) => {
      expect(await learned(`${databaseUrl(`app:${word}`)} ${word}`)).toBe(
        `${databaseUrl(`app:${HIDDEN}`)} ${word}`,
      );
    },
  );

  test.each([
    ...["password", "postgres", "mysecretpassword", "${DB_PASSWORD}", "<password>", "%s"].map((password) =>
      databaseUrl(`user:${password}`),
    ),
    ["AKIA", "IOSFODNN7", "EXAMPLE"].join(""),
    `ghp_${"x".repeat(36)}`,
    ["xoxb", "your-token-here"].join("-"),
    "/^postgres://([^:]+):([^@]+)@/",
    "http://localhost:3000,admin@site.org",
  ])("leaves the example %s alone", async (text) => expect(await learned(text)).toBe(text));

  test("hides a private key line by line, also cut short, numbered or in JSON", async () => {
    const body = [noise(64, 1), `${noise(30, 2)}+/${noise(32, 3)}`, noise(56, 4)];
    const mark = (word: string) => `-----${word} PRIVATE KEY-----`;
    const pem = [mark("BEGIN"), ...body, mark("END"), ""].join("\n");
    const lines = pem.split("\n");
    expect(await learned(pem)).toBe([lines[0], HIDDEN, HIDDEN, HIDDEN, lines[4], ""].join("\n"));
    const numbered = lines.slice(0, 3).map((line, at) => `${at}\t${line}`);
    for (const text of [JSON.stringify(pem), numbered.join("\n")])
      expect(await learned(text)).not.toContain(lines[2]);
  });

  test("loads no library for a text with nothing in it", async () => {
    const load = vi.fn(() => ({ rules: [] }));
    vi.doMock(LIBRARY, load);
    await learned("Name a prime. npm_config_cache is at https://example.com/a");
    expect(load).not.toHaveBeenCalled();
    await learned(githubToken());
    vi.doUnmock(LIBRARY);
    expect(load).toHaveBeenCalled();
  });

  test("leaves no performance marks, which would pile up in a server", async () => {
    expect(await learned(githubToken())).toBe(HIDDEN);
    expect(performance.getEntriesByType("mark")).toEqual([]);
  });

  test("a flood of tokens is all hidden, then forgotten, and pushes out no key of the config or a file", async () => {
    const secrets = new Secrets();
    secrets.add(githubToken("config"));
    secrets.learnSecretFile(`TOKEN=${githubToken("file")}`);
    const kept = `${githubToken("config")} ${githubToken("file")}`;
    await secrets.learn(kept);
    const flood = Array.from({ length: 10_000 }, (_, n) => githubToken(n)).join(" ");
    expect(await learned(flood, secrets)).not.toContain("ghp_");
    await secrets.learn(githubToken("next"));
    expect(secrets.hide(`${kept} ${githubToken(0)} ${githubToken(9999)}`)).toBe(
      `${HIDDEN} ${HIDDEN} ${githubToken(0)} ${HIDDEN}`,
    );
  });

  // Work that grew with the square of these would pass the test's time limit many times over.
  test.each([
    "eyJ",
    "a",
    " ",
    "://a:",
    "xoxb-",
    "SG.a",
    "-----BEGIN PRIVATE" + " KEY-----",
    '"a":"',
    "secret_access_key ",
  ])("reads a million characters of %j", async (piece) => {
    const text = piece.repeat(1e6 / piece.length);
    const secrets = new Secrets();
    secrets.learnSecretFile(text);
    expect((await learned(`${text}\n${githubToken()}`, secrets)).endsWith(HIDDEN)).toBe(true);
  });
});

test("a token that a model wrote is not learned, unless it is known or turns up in a secret file", async () => {
  const secrets = new Secrets();
  const [fixture, known] = [githubToken(1), githubToken(2)];
  await secrets.learn(known);
  await secrets.disregard(JSON.stringify({ content: `a\n${fixture}\n${known}` }));
  expect(await learned(`${fixture} ${known}`, secrets)).toBe(`${fixture} ${HIDDEN}`);
  secrets.learnSecretFile(`TOKEN=${fixture}`);
  expect(secrets.hide(fixture)).toBe(HIDDEN);
});

describe("learnSecretFile", () => {
  const hiddenAfter = (file: string, text: string) => {
    const secrets = new Secrets();
    secrets.learnSecretFile(file);
    return secrets.hide(text);
  };

  test.each([
    ["export DB_PASSWORD='§' # the old one\r\n", "tr0ub4dor &3"],
    ["SESSION_SECRET=§ # rotate", "keyboard-cat-video"],
    ["ANYTHING=§", noise(32)],
    ["ANYTHING=§", `${noise(9)}/${noise(30, 1)}+a==`],
    ["WEBHOOK_URL=https://chat.internal/hooks/§", noise(26)],
    ['{"db": {"port": 1, "password": "§"}}', "s3cr3t-Horse"],
    ['{\n  "apiKey": "§",\n  "a": 1\n}', "k-83hd72kq"],
    ["db:\n  - password: §\n", "Winter2026!"],
    ["[default]\naws_secret_access_key = §\n", noise(40)],
    ["//registry.npmjs.org/:_authToken=§", "550e8400-e29b-41d4-a716-446655440000"],
    [`DATABASE_URL=${databaseUrl("app:§")}`, "p/a#s@s?w0rd"],
    ["DATABASE_URL=postgres//app:§@db:port", "Winter2026!"],
    ["CONNECTION=Server=db;Password=§;Pooling=true", "Winter2026!"],
    ["machine host login me password §", "Winter2026!"],
    ["db:5432:app:me:§", "Winter2026!"],
    ["§\n", "Winter2026!"],
  ])("finds the secret in %j", (file, secret) => {
    expect(hiddenAfter(file.replace("§", secret), `Invalid: (${secret})`)).toBe(`Invalid: (${HIDDEN})`);
  });

  test("knows a password as a program reads it", () => {
    const file = `A=${databaseUrl("app:Win%40ter2026")}\n"password": "Sum\\"mer2026"`;
    expect(hiddenAfter(file, 'Win@ter2026 Sum"mer2026')).toBe(`${HIDDEN} ${HIDDEN}`);
  });

  test("hides a short password beside its name only", () => {
    expect(hiddenAfter("DB_PASS=cat12", "DB_PASS=cat12 cat12")).toBe(`DB_PASS=${HIDDEN} cat12`);
  });

  test("leaves ordinary settings alone", () => {
    const file = [
      "# The password should be changed",
      "NODE_ENV=development",
      "HOST=localhost:3000",
      "AUTH_URL=http://localhost:3000/api/auth/callback",
      "DB_PASSWORD=postgres",
      "API_KEY=your-api-key-here",
      "SECRET=${OTHER_SECRET}",
      "TOKEN_TTL=86400000",
      "PRIVATE_KEY=./certs/server.pem",
      "CACHE_KEY=user-profile",
      "MODEL=claude-sonnet-4-5-20250929",
      "HANDLER=AbstractRequestHandlerFactory",
      "MAIL=support@company.com",
      "IMAGE=ghcr.io/company/application-server:1.2.3",
      "[production]",
    ].join("\n");
    expect(hiddenAfter(file, file)).toBe(file);
  });
});
