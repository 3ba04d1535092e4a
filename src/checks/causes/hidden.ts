import { relative } from "node:path";
import { isInside } from "../../system/inside.ts";
import type { Hidden } from "../../workspace/survey.ts";
import type { Workspaces } from "../../workspace/workspaces.ts";
import type { Cause } from "./failure.ts";

const WHY: Record<Hidden["why"], string> = {
  secret: "which is hidden as a secret",
  ignored: "which is absent since git ignores it",
  excluded: "which you have excluded",
};

/** `path` is a hidden file, or lies in a hidden folder. `part` says what is needed of it, if not all. */
export function hiddenCause({ project, root }: Workspaces, path: string, part = ""): Cause {
  const hidden = project.hidden.find((each) => isInside(each.path, path));
  const why = hidden?.why ?? "secret";
  // Tests seldom need only one file of an ignored folder. What was hidden on purpose is opened no further than needed.
  const granted = hidden && why === "ignored" ? hidden.path : path;
  return {
    need: `it needs ${part}${relative(root, path)}, ${WHY[why]}`,
    grant: { read: [relative(root, granted)] },
  };
}
