// Runs secretlint's rules without its core, whose profiler keeps a record of every scan for the life of the process.

/** The part of secretlint's interface for rules that these rules use. */
interface Rule {
  meta: { id: string };
  create(
    context: {
      createTranslator(): (id: string, quoted: Quoted) => Quoted;
      report(finding: { message: Quoted }): void;
    },
    options: object,
  ): { file?(source: { content: string; filePath: string; ext: string }): void | Promise<void> };
}

/** What a rule's message would quote. It is exact, which the range of a finding is not always. */
type Quoted = Partial<Record<"KEY" | "TOKEN" | "ID" | "URL", string>>;

/** For each rule that is used, what a text must hold for it to find anything. */
const SIGNS: Record<string, RegExp> = {
  "1password": /ops_ey/,
  anthropic: /sk-ant-api/,
  aws: /(?:SECRET|[sS]ecret)_?(?:ACCESS|[aA]ccess)/,
  github: /gh[pousr]_\w{36}|github_pat_/,
  linear: /lin_api_/,
  npm: /npm_\w{36}/,
  openai: /T3BlbkFJ/,
  sendgrid: /\bSG\./,
  shopify: /shp(?:pa|ca|at|ss)_/,
  slack: /xox[abopr]-|xapp-|hooks\.slack\.com/,
};

/** The tokens that secretlint knows. It is loaded only for a text that may hold one. */
export async function lintedTokens(content: string): Promise<string[]> {
  const wanted = Object.entries(SIGNS)
    .filter(([, sign]) => sign.test(content))
    .map(([name]) => `@secretlint/secretlint-rule-${name}`);
  if (wanted.length === 0) return [];
  const { rules } = (await import("@secretlint/secretlint-rule-preset-recommend")) as unknown as {
    rules: Rule[];
  };
  const tokens: string[] = [];
  const context: Parameters<Rule["create"]>[0] = {
    createTranslator: () => (_id, quoted) => quoted,
    report({ message: { KEY, TOKEN, ID, URL } }) {
      // Only the last part of a webhook's address is secret.
      const token = KEY ?? TOKEN ?? ID ?? URL?.split("/").at(-1);
      if (token) tokens.push(token);
    },
  };
  for (const rule of rules.filter(({ meta }) => wanted.includes(meta.id))) {
    await rule.create(context, {}).file?.({ content, filePath: "text", ext: "" });
  }
  return tokens;
}
