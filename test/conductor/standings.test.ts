import fc from "fast-check";
import { expect, test } from "vitest";
import type { Candidate } from "../../src/domain/candidate.ts";
import { bestOf, type Evidence, scoreOf } from "../../src/domain/standings.ts";

function candidate(path: string, more: Partial<Candidate> = {}, origin = path): Candidate {
  const reply = { text: "Done.", origin: { path: origin, worker: "a" } };
  const step = { worker: "a", subtask: "", access: [] };
  return { path, worker: "a", step, reply, isAnswer: true, lacksInput: false, ...more };
}
const evidence = (path: string, check: Partial<Evidence["check"]>): Evidence => ({
  origin: { path, worker: "a" },
  step: path,
  check: { passed: false, output: "", ...check },
});
const best = (candidates: Candidate[], found: Evidence[] = [], conductor = "") =>
  bestOf({ candidates, evidence: found }, conductor)?.path;

test("among equals the later step wins, by number, and a step is later than those nested in it", () => {
  expect(best([candidate("1.10"), candidate("1.9")])).toBe("1.10");
  const parts = ["1.2", "1.2.1.3", "1.1"].map((path) => candidate(path, { isAnswer: false }));
  expect(best(parts)).toBe("1.2");
  expect(best(parts, [], "1.2")).toBe("1.2.1.3");
  expect(best(parts, [], "1.1")).toBeUndefined();
});

test("a nested conductor's answer is only a part of the work above it", () => {
  expect(best([candidate("1.1"), candidate("2.1.1.1")])).toBe("1.1");
});

test("evidence holds for every step that passes the reply on, and for no other with the same words", () => {
  const steps = [candidate("1.1"), candidate("1.2", {}, "1.1"), candidate("1.3")];
  expect(best(steps, [evidence("1.1", { passed: true })])).toBe("1.2");
});

test("the best has the best evidence, and the order in which steps ended changes nothing", () => {
  const entries = fc.uniqueArray(
    fc.record({
      path: fc.constantFrom("1.1", "1.2", "1.2.1.1", "1.2.1.2", "1.3", "2.1", "2.2", "10.1"),
      isAnswer: fc.boolean(),
      lacksInput: fc.boolean(),
      patch: fc.constantFrom(undefined, "a diff"),
      check: fc.option(
        fc.record({
          passed: fc.boolean(),
          score: fc.constantFrom(undefined, 0, 0.5, 1),
          refused: fc.boolean(),
        }),
      ),
    }),
    { selector: ({ path }) => path, minLength: 1 },
  );
  fc.assert(
    fc.property(entries, (all) => {
      const candidates = all.map(({ path, isAnswer, lacksInput, patch }) =>
        candidate(path, { isAnswer, lacksInput, reply: { ...candidate(path).reply, patch } }),
      );
      const found = all.flatMap(({ path, check }) => (check ? evidence(path, check) : []));
      const chosen = bestOf({ candidates, evidence: found });
      expect(best(candidates.toReversed(), found.toReversed())).toBe(chosen?.path);
      const passed = chosen?.check?.passed ?? false;
      expect(passed).toBe(found.some(({ check }) => check.passed));
      for (const { check, step } of found.filter((each) => each.check.passed === passed)) {
        expect(scoreOf(chosen?.check)).toBeGreaterThanOrEqual(scoreOf(check));
        const isTested = !check.refused && all.some(({ path, patch }) => path === step && patch);
        if (isTested && scoreOf(check) === scoreOf(chosen?.check))
          expect([chosen?.reply.patch, chosen?.check?.refused]).toEqual(["a diff", false]);
      }
    }),
  );
});
