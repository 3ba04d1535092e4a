/** One for each file of a patch. Every line of a file's content has a prefix, so none can pass for a header. */
export function patchSections(patch: string): string[] {
  return patch.split(/(?<=\n)(?=diff --git )/);
}
