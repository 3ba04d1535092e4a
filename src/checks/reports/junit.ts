import { parseXml, XmlElement } from "@rgrove/parse-xml";
import { bestEffort } from "../../system/best-effort.ts";
import type { Entry } from "./entry.ts";

// oxlint-disable-next-line no-control-regex -- runners copy colour codes into messages, though XML forbids them
const ILLEGAL = /(?:\u001b|&#27;|&#x1[bB];)\[[\d;]*m|[\u0000-\u0008\u000b\u000c\u000e-\u001f]/g;

/** Nothing if `text` is not a JUnit report. */
export function junitEntries(text: string): Entry[] {
  const entries: Entry[] = [];
  const visit = (element: XmlElement, suites: readonly string[]): void => {
    if (element.name === "testsuites") for (const child of childrenOf(element)) visit(child, suites);
    if (element.name !== "testsuite") return;
    const inner = [...suites, element.attributes.name ?? ""];
    for (const child of childrenOf(element)) {
      if (child.name !== "testcase") visit(child, inner);
      else if (child.attributes.name || child.attributes.classname) entries.push(entryOf(child, inner));
    }
  };
  const isWhole = bestEffort(() => {
    const { root } = parseXml(text.replace(ILLEGAL, ""));
    if (root) visit(root, []);
    return true;
  });
  return isWhole ? entries : [];
}

function childrenOf({ children }: XmlElement): XmlElement[] {
  return children.filter((child) => child instanceof XmlElement);
}

function entryOf(testcase: XmlElement, suites: readonly string[]): Entry {
  const { classname, name: own = "" } = testcase.attributes;
  const groups = classname ? [classname] : suites;
  // Mocha's reporter puts the short title in "classname", and the whole one in "name".
  const name = [...groups.filter((group) => !own.includes(group)), own].filter(Boolean).join(" > ");
  const children = childrenOf(testcase);
  if (
    children.some((child) => child.name === "skipped") ||
    /^(notrun|disabled)$/.test(testcase.attributes.status ?? "")
  )
    return { name, status: "skipped" };
  const failure = children.find((child) => child.name === "failure" || child.name === "error");
  if (!failure) return { name, status: "passed" };
  const message = failure.attributes.message || failure.text || failure.attributes.type;
  // Surefire leaves the name empty when a whole class could not be set up.
  return { name, status: own ? "failed" : "unloaded", message };
}
