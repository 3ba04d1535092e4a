// Reads .env, JSON, YAML, TOML and INI alike, as names with values, since a file that is malformed has secrets too.
import { asPassword, shapedSecrets } from "./find-tokens.ts";
import { parseJson } from "./json.ts";
import { isPlaceholder, isStockPassword, isWord } from "./placeholders.ts";
import type { Secret } from "./secret-index.ts";

/** No secret is longer, and it bounds the work on one line. */
const LONGEST_VALUE = 8192;
const SETTING = /^[\s#;-]*(?:export\s+)?(["']?([\w./@][\w./:@-]{0,200}?)["']?\s*(?:=|:(?=\s|["']))\s*)(.*)/;
const QUOTED = /^(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|`([^`]*)`)/;
/** In JSON on one line, a query, a connection string and .netrc. */
const INNER_SETTINGS = [
  /"([\w.-]{1,100})"\s{0,9}:\s{0,9}"((?:[^"\\]|\\.)*)"/g,
  /(?<=^|[?&; ])([\w-]{1,100})=([^&;\s"']+)/g,
  /\b(password) +([^\s=:]\S*)/g,
];
const PASSWORD_NAME = /pass(?:w(?:or)?d|phrase)|secret|(?<![a-z])(?:pass|pwd?)(?![a-z])/;
const KEY_NAME = /token|credential|apikey|(?<![a-z])(?:key|auth|salt|pepper|sig|signature)(?![a-z])/;
/** A setting about a secret, such as where it is or how long it lasts. */
const ABOUT_NAME =
  /(?<![a-z])(?:url|uri|path|file|dir|name|header|type|ttl|length|expiry|in|algorithm|provider|host|domain|user|username|enabled|prefix)$/;

/** What could be secret in a file of secrets. Its ordinary settings are left out: hiding them would mangle code. */
export function secretsInFile(text: string): Secret[] {
  const lines = text.replace(/^\ufeff/, "").split(/\r?\n/);
  return [
    ...shapedSecrets(text.replaceAll("\\n", "\n")),
    ...lines.flatMap((line) => inLine(line.slice(0, LONGEST_VALUE).trim())),
    ...lines.flatMap(inInnerSettings),
  ];
}

function inLine(line: string): Secret[] {
  const [, lead = "", name = "", rest = ""] = SETTING.exec(line) ?? [];
  // A line of base64 ends in signs that only look like a setting's.
  if (name === "" || /^=*$/.test(rest)) {
    if (/^[#;[]/.test(line)) return [];
    const pgpass = /^[^:\s]+:(?:\d+|\*):[^:]+:([^:]+:)(.+)/.exec(line);
    if (pgpass) return asPassword(pgpass[2] ?? "", pgpass[1] ?? "");
    return inSetting("", line.replace(/^(?:- +)?["']?|["']?,?$/g, ""), "");
  }
  const quoted = QUOTED.exec(rest);
  if (quoted) return inQuoted(name, quoted[1] ?? quoted[2] ?? quoted[3] ?? "", lead + rest.charAt(0));
  const value = rest.replace(/\s[#;].*/, "").trim();
  // Some readers of .env end a value at any "#".
  return [...new Set([value, value.replace(/#.*/, "")])].flatMap((reading) => inSetting(name, reading, lead));
}

function inInnerSettings(line: string): Secret[] {
  return INNER_SETTINGS.flatMap((pattern, kind) =>
    [...line.matchAll(pattern)].flatMap(({ 0: whole, 1: name = "", 2: value = "" }) => {
      const isProse = kind > 0 && /^\s*[#;]/.test(line);
      if (isProse || value.length > LONGEST_VALUE) return [];
      return inQuoted(name, value, whole.slice(0, whole.lastIndexOf(value)));
    }),
  );
}

/** A value may be printed as it is written, or as it is read. */
function inQuoted(name: string, written: string, lead: string): Secret[] {
  const read = written.includes("\\") ? parseJson(`"${written}"`) : undefined;
  const readings = typeof read === "string" ? read.split(/\r?\n/) : [];
  return [written, ...readings].flatMap((value) => inSetting(name, value, lead));
}

function inSetting(name: string, value: string, lead: string): Secret[] {
  if (value.startsWith("-----") || /^[[{|>][-+]?$/.test(value)) return [];
  const words = name.replace(/(?<=[a-z])(?=[A-Z])/g, "_").toLowerCase();
  const isUrl = /^[a-z][\w+.:-]{0,30}:\/\//i.test(value);
  const found = [...loginOf(value), ...randomParts(value)];
  if (isUrl || ABOUT_NAME.test(words) || /^\d{1,5}$|^(?:yes|no|on|off)$/i.test(value)) return found;
  if (PASSWORD_NAME.test(words)) return [...found, ...asPassword(value, lead)];
  // The only word of a line, as in a file that holds one password.
  const isAlone = name === "" && /^(?=.*\d)(?=.*[A-Za-z])[^\s:,]+$/.test(value);
  const isKey = (KEY_NAME.test(words) || isAlone) && !/^[.~]{0,2}\/[\w.-]+[/.]/.test(value);
  return isKey && !isPlaceholder(value) && !isStockPassword(value) ? [...found, { value }] : found;
}

/** Takes all up to the last "@", since a password with "/", "#" or "@" in it is what makes a URL malformed. */
function loginOf(value: string): Secret[] {
  const login = value.slice(0, Math.max(0, value.lastIndexOf("@"))).replace(/^(?:jdbc:)?[\w+.-]*:?\/+/, "");
  const [, user, password] = /^([^\s:/]*):(?!\d{1,5}\/)(.+)/.exec(login) ?? [];
  if (password === undefined || user === "mailto") return [];
  return [...new Set([password, decoded(password)])].flatMap((form) => asPassword(form, `${user}:`, "@"));
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** Long runs that are not made of words, whatever they are called: a key, or the secret part of a webhook's address. */
function randomParts(value: string): Secret[] {
  const runs = /^[\w+/-]+=*$/.test(value) && !value.startsWith("/") ? [value] : value.match(/[\w+-]+/g);
  const isRandom = (run: string): boolean =>
    run.split(/[-_/]/).some((part) => part.length >= 12 && /[A-Za-z]/.test(part) && !isCamelCase(part));
  return (runs ?? [])
    .filter((run) => run.length >= 16 && isRandom(run) && !isPlaceholder(run))
    .map((run) => ({ value: run }));
}

function isCamelCase(part: string): boolean {
  return part.split(/(?<=[a-z]{2})(?=[A-Z][a-z])/).every(isWord);
}
