import { sep } from "node:path";

const each = (starts: string[], ends: string[]): string[] =>
  starts.flatMap((start) => ends.map((end) => start + end));

/**
 * The usual names of files that hold secrets, in any folder. Agent CLIs are given them too, so the only wildcards are
 * `*` within a name and a closing `/**`.
 */
export const SECRET_GLOBS: readonly string[] = [
  [".env", "*.env", ".env.*", ".env_*", ".env-*", ".envrc", ".dev.vars"],
  each(["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"], ["", "_*", "-*"]),
  each(["*."], ["pem", "key", "p8", "p12", "pfx", "ppk", "jks", "keystore", "kdbx"]),
  each(["*."], ["tfvars", "tfstate", "tfstate.backup"]),
  each([".", "_"], ["netrc", "npmrc", "pypirc", "pgpass", "htpasswd", "git-credentials", "vault-token"]),
  each(each(["", "."], ["credentials", "secret", "secrets"]), [
    "",
    ".json",
    ".yml",
    ".yaml",
    ".toml",
    ".ini",
    ".txt",
    ".csv",
  ]),
  each(["serviceaccount", "service_account", "service-account", "client_secret"], ["*.json"]),
  [".ssh/**", ".aws/**", ".gnupg/**"],
  [".git/config", ".kube/config", ".docker/config.json", ".codex/auth.json"],
].flat();

/** The globs as the alternatives of a regular expression, given its forms of `/`, `*` and `**`. */
export function secretsPattern(forms: Record<"/" | "*" | "**", string>): string {
  const translated = (glob: string): string =>
    glob.replace(/\*\*|[*/.]/g, (sign) => {
      if (sign === ".") return "\\.";
      // An SSH key has no extension, unlike the source file id_rsa_test.go.
      return sign === "*" && glob.startsWith("id_") ? "[\\w-]*" : forms[sign as keyof typeof forms];
    });
  return SECRET_GLOBS.map(translated).join("|");
}

const SECRET = new RegExp(`(?:^|/)(?:${secretsPattern({ "/": "/", "*": "[^/]*", "**": "[^]*" })})$`, "i");
const TEMPLATE = /\.(example|sample|template|dist|pub)$/i;

export function hasSecretName(path: string): boolean {
  return !TEMPLATE.test(path) && SECRET.test(path.replaceAll(sep, "/"));
}
