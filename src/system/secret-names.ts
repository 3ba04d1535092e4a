import { sep } from "node:path";

const each = (starts: string[], ends: string[]): string[] =>
  starts.flatMap((start) => ends.map((end) => start + end));

/** The usual names of files that hold secrets, in any folder. The only wildcards are `*` within a name and a closing `/**`. */
const SECRET_GLOBS: readonly string[] = [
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

function patternOf(glob: string): string {
  // An SSH key has no extension, unlike the source file id_rsa_test.go.
  const star = glob.startsWith("id_") ? "[\\w-]*" : "[^/]*";
  return glob.replace(/\*\*|[*.]/g, (sign) => (sign === "." ? "\\." : sign === "*" ? star : "[^]*"));
}

const SECRET = new RegExp(`(?:^|/)(?:${SECRET_GLOBS.map(patternOf).join("|")})$`, "i");
const TEMPLATE = /\.(example|sample|template|dist|pub)$/i;

export function hasSecretName(path: string): boolean {
  return !TEMPLATE.test(path) && SECRET.test(path.replaceAll(sep, "/"));
}
