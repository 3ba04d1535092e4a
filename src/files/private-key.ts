/** The header must be followed by a key, so that code which only looks for the header is not refused. */
const PRIVATE_KEY =
  /-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\[rn]){1,80}[\w+/]|^PuTTY-User-Key-File-/;

export function holdsPrivateKey(text: string): boolean {
  return PRIVATE_KEY.test(text);
}
