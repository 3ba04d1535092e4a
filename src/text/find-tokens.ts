import { isPlaceholder, isStockPassword, isWord } from "./placeholders.ts";
import { type Secret, SHORTEST_SECRET } from "./secret-index.ts";
import { lintedTokens } from "./secretlint.ts";

/** What secretlint misses. Each starts at the start of a word, so that a long word is read once. */
const SHAPES = new RegExp(
  `(?<![\\w-])-?(${[
    /AIza[\w-]{35}|GOCSPX-[\w-]{28}|ya29\.[\w-]{40,4096}/, // Google
    /[sr]k_(?:live|test)_[A-Za-z\d]{16,256}|whsec_[A-Za-z\d+/]{32,256}/, // Stripe
    /A[KS]IA[A-Z\d]{16}\b/, // An AWS key's id
    /eyJ[\w-]{8,2048}\.eyJ[\w-]{8,16384}\.[\w-]{16,2048}/, // A JSON web token
    /sk-(?:ant-[a-z]{3,5}\d\d|or-v1|proj|svcacct|admin)-[\w-]{32,256}/, // Anthropic, OpenRouter, OpenAI
    /(?:hf_|gsk_|xai-)[A-Za-z\d]{34,128}/, // Hugging Face, Groq, xAI
    /glpat-[\w-]{20,256}|pypi-AgE[\w-]{50,1024}/, // GitLab, PyPI
  ]
    .map(({ source }) => source)
    .join("|")})`,
  "g",
);
/** A port that a list goes on from is no password. */
const URL_LOGIN = /:\/\/([\w.%+~${}-]{0,128}):(?!\d{1,5}[,;|)\]])([^\s/?#"'`\\]{1,256})@/g;
const PRIVATE_KEY = /-----BEGIN [A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)?-----/;
/** A colour, or a line break in JSON, would make a token seem the end of a longer word. */
// oxlint-disable-next-line no-control-regex
const SEPARATORS = /(?:\u001b|\\u001b)\[[\d;]{0,20}m|\\[nrt]/g;
/** From this length, a single word is taken for several that were run together. */
const LONGEST_COMMON_WORD = 12;

/** The well-known tokens, private keys and passwords of URLs in any text. */
export async function findTokens(text: string): Promise<Secret[]> {
  const plain = text.replace(SEPARATORS, "\n");
  const tokens = (await lintedTokens(plain)).filter(isIssued).map((value) => ({ value }));
  return [...tokens, ...shapedSecrets(plain)];
}

/** Those that take no library to find. */
export function shapedSecrets(text: string): Secret[] {
  const tokens = [...text.matchAll(SHAPES)].map(([, token = ""]) => token).filter(isIssued);
  return [
    ...[...tokens, ...privateKeyLines(text)].map((value) => ({ value })),
    ...[...text.matchAll(URL_LOGIN)].flatMap(([, user = "", password = ""]) => inUrl(user, password)),
  ];
}

/** Manuals put a name such as ACCESS_TOKEN in a password's place, and the code beside them uses that name. */
function inUrl(user: string, value: string): Secret[] {
  const context = { before: `${user}:`, after: "@" };
  const isName = isPlaceholder(value) || value.split(/[-_.]/).every(isWord);
  return asPassword(value, context.before, context.after).map((secret) =>
    isName ? { value, ...context } : secret,
  );
}

/** A password that could be a word of ordinary text is hidden only in its context, and a stock one nowhere. */
export function asPassword(value: string, before: string, after = ""): Secret[] {
  if (value === "" || isStockPassword(value)) return [];
  const isCommon = value.length <= LONGEST_COMMON_WORD && !/\d/.test(value) && isWord(value);
  return [isCommon || value.length < SHORTEST_SECRET ? { value, before, after } : { value }];
}

function isIssued(token: string): boolean {
  return !/EXAMPLE|[xX]{12}/.test(token) && !isPlaceholder(token);
}

/** Each line is a secret by itself, so it is hidden however the key is cut, numbered, quoted or indented. */
function privateKeyLines(text: string): string[] {
  return text
    .split(PRIVATE_KEY)
    .slice(1)
    .flatMap((rest) => {
      const [body = ""] = rest.split("-----END", 1);
      const lines: string[] = [];
      let end = 0;
      // A plus sign at the start may be a diff's.
      for (const { 0: run, index } of body.matchAll(/[A-Za-z\d/][A-Za-z\d+/]{7,}={0,2}/g)) {
        // Headers, or the path that a search prints, may lie between. After more than that, the key is over.
        if (index - end > 200) break;
        const isLast = lines.length > 0 && body !== rest && body.length - index - run.length < 20;
        if (!(run.length >= 60 || isLast) || !/[A-Z]/.test(run)) continue;
        lines.push(run);
        end = index + run.length;
      }
      return lines;
    });
}
