// Tells what people type in place of a secret from a real one.

/** From this length, a row of words is taken for a passphrase unless one of them says otherwise. */
const SHORTEST_PASSPHRASE = 20;
const DUMMY_WORD =
  /^(no|not|none|nokey|empty|dummy|placeholder|fake|unused|ignored|example|your|here|changeme|local|ollama|x{3,}|(\d)\2{3,})$/;

const STOCK_PASSWORD =
  /^(my|your|the|some|test|dev|db|super|top|user|root|admin|example|secret|pass(w(or)?d|phrase)?|pwd|token|key|change|me|it|this|here|guest|postgres(ql)?|mysql|mariadb|mongo(db)?|redis|rabbitmq|minio|foo|bar|redacted|development|production|testing|default|true|false|null|none|x|oauth|basic|[-_.*!])+(1|12|123|1234|12345|123456)?$/i;
/** `${NAME}`, `$NAME`, `{{name}}`, `<name>`, `%NAME%`, `%(name)s` and the like. */
const VARIABLE = /\$[{(]|^\$[A-Za-z_]+$|^\$[A-Z_\d]+$|^#?[{<[].*[}>\]]$|^%(\w+%|\(\w+\)s|[sv])$/;

/** A password from a manual or a development setup, or a variable that stands for one. */
export function isStockPassword(value: string): boolean {
  // Each way to split a row of these words is tried, so it must be short.
  return VARIABLE.test(value) || (value.length <= 32 && STOCK_PASSWORD.test(value));
}

/** Issued keys are long and random. What people type for a key that nobody checks is short, or made of words. */
export function isPlaceholder(value: string): boolean {
  if (/^\$\{[^}]*\}$/.test(value)) return true;
  const words = value
    .replace(/(?<=[a-z]{2})(?=[A-Z][a-z]{2})/g, " ")
    .split(/[-_ .:/<>]+/)
    .filter(Boolean);
  const isDummy = (word: string): boolean => DUMMY_WORD.test(word.toLowerCase());
  if (!words.every((word) => isDummy(word) || isWord(word))) return false;
  return words.some(isDummy) || (value.length < SHORTEST_PASSPHRASE && !value.startsWith("sk-"));
}

/** A word that can be spoken, or a short abbreviation or number: "studio", "EMPTY", "vllm", "qwen3", "120b". */
export function isWord(part: string): boolean {
  return (
    /^(([A-Za-z][a-z]{0,14}|[A-Z]{1,15})\d{0,3}|\d{1,4}[a-z]?)$/.test(part) && !/[^aeiouy\d]{6}/i.test(part)
  );
}
