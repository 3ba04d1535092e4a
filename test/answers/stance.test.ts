import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { answerKey } from "../../src/answers/answer-key.ts";
import { finalAnswer, grade } from "../../src/eval/graders/grade.ts";
import type { GraderName } from "../../src/eval/tasks/task.ts";

const CHOICE = "Which is a metal?\n\nA. Neon\nB. Iron\nC. Water\nD. Salt";
const SUM = "Compute the value of $x$.";
const WORD = "What is the capital of France? Answer in one word.";
const LIST = "A) Neon\nB) Iron\nC) Water\nD) Salt\n\n";

describe("a hedge or a denial is no answer, to the grader or the vote", () => {
  const expectNone = async (question: string, grader: GraderName, answer: string, reply: string) => {
    expect(await grade({ question, grader, answer }, reply)).toMatchObject({
      verdict: "wrong",
      unanswered: true,
    });
    expect(answerKey(question, reply)).toBeUndefined();
  };

  test.each([
    "So the answer is (A) or (B).",
    "The answer is either A or B.",
    "Answer: A/B",
    "Answer: B, C",
    "Answer: B and C",
    "The answer is **B** or **C**.",
    "The answer is (A) Neon or (B) Iron.",
    "The answer is B. Or maybe C.",
    "The answer is (B), but it could also be (C).",
    "\\boxed{A} or \\boxed{B}",
    "It is hard to say.\nIt could be (A) or (B).",
    "It is certainly not (B).",
    "The answer is not B.",
    "The answer isn't (B).",
    "I don't think the answer is B.",
    "The answer is neither (A) nor (B).",
    "The answer is (B). No, the answer is not (B).",
    "We can rule out option B.",
    "(B) is wrong.",
    "All of them except (B).",
    "The answer is (B) if it rusts, otherwise (C).",
    "Answer: B is too small.",
    "Die Antwort ist nicht (B).",
    "Antwort: A oder B",
    "答案不是B。",
    "答案是A或B。",
    "答えはBではありません。",
    "The answer is B and/or C.",
    "Answer: B vs. C",
    "Answer: B C",
    "Answer: [B, C]",
    "There is no way it is (B).",
    "It can't possibly be (B).",
    "We can exclude (B).",
    "A common but wrong answer is B.",
    "I am not sure whether the answer is B.",
    "If the answer is B, then iron would float.",
    "Is the answer (B)?",
    "I cannot tell. (A) Neon (B) Iron",
    "A. Neon\nB. Iron",
    `${LIST}I do not know.`,
    "(A) is a gas.\n(B) is a solid.\n(C) is a liquid.",
    "A resposta não é (B).",
    "答案：B、C",
    "答えはBかCです。",
    "Cevap: B veya C",
    "Antwoord: B of C",
    "Answer: I think it is B or C",
    "Answer: I think it is not B",
    "Answer: I do not think it is B",
    "Answer: I think B is wrong",
    "Answer: I think it is a metal",
    "Answer: it is B if it rusts, otherwise C",
    "Answer: its radius excludes A, which leaves B and C",
    "Answer: its radius excludes A, which leaves B or C",
    "Answer: it rusts, so B is wrong",
    "Answer: it rusts, so B has a larger radius",
    "Answer: it excludes A, which leaves B, but I am going with C",
    "Answer: if it rusts, that leaves B",
    "Answer: its radius excludes (B)",
  ])("%j", (reply) => expectNone(CHOICE, "choice", "B", reply));

  test.each([
    "The answer is not 5.",
    "The answer is definitely not 5.",
    "The answer cannot be 5.",
    "It is not 5.",
    "I checked.\nThe result is not equal to 5.",
    "The answer is not $\\boxed{5}$.",
    "The answer is 5. Wait, no. The answer is not 5.",
    "I do not think that the answer is 5.",
    "The answer is more than 5.",
    "The answer is 4 to 5.",
    "The answer is 6 if n is even, otherwise 5.",
    "The answer is 5 or 6.",
    "The answer is 4 or 5.",
    "The answer is **5** or **6**.",
    "The answer is 4 apples or 5 apples.",
    "The answer is 4, or maybe 5.",
    "The answer is 5 (or 6).",
    "The answer is between 4 and 5.",
    "So $\\boxed{5}$ or 6.",
    "La réponse est 4 ou 5.",
    "La respuesta no es 5.",
    "Ответ: не 5",
    "答案不是5。",
    "The answer is at least 5.",
    "The answer is 5 or more.",
    "The answer is a multiple of 5.",
    "The answer is the square root of 5.",
    "The answer is 3 out of 5.",
    "The answer is by no means 5.",
    "The wrong answer is 5.",
    "Is it 5?",
    "Sorry, I can't answer question 5.",
    "Cevap: 5 değil",
    "Odpowiedź: nie 5",
  ])("%j", (reply) => expectNone(SUM, "number", "5", reply));

  test.each([
    "The capital is not Paris.",
    "The answer is Paris or Lyon.",
    "The answer is **Paris** or **Lyon**.",
  ])("%j", (reply) => expectNone(WORD, "text", "Paris", reply));

  test("whichever two numbers are offered, neither is credited", async () => {
    const forms = [
      "The answer is # or @.",
      "\\boxed{#} or \\boxed{@}",
      "Answer: #, or perhaps @",
      "So it is $#$ or $@$.",
    ];
    const offer = fc.uniqueArray(fc.integer({ min: -999, max: 999 }), { minLength: 2, maxLength: 2 });
    await fc.assert(
      fc.asyncProperty(
        offer,
        fc.constantFrom(...forms),
        fc.constantFrom("number", "math"),
        async (pair, form, grader) => {
          const reply = form.replace("#", String(pair[0])).replace("@", String(pair[1]));
          for (const gold of pair)
            expect((await grade({ question: SUM, grader, answer: String(gold) }, reply)).verdict).toBe(
              "wrong",
            );
        },
      ),
      { seed: 1 },
    );
  });
});

test.each([
  [CHOICE, "Answer: C is too small, so D", "D"],
  [CHOICE, "Answer: C. Wait, actually D.", "D"],
  [CHOICE, "Answer: I think it is D", "D"],
  [`${CHOICE}\nE. e\nF. f\nG. g\nH. h\nI. i\nJ. j`, "Answer: I think it is D", "D"],
  [CHOICE, "Neon is a gas.\n\n**Answer:** I'd go with **D**, because it is left.", "D"],
  [CHOICE, "Answer: I believe that D is correct.", "D"],
  [CHOICE, "Answer: I'm fairly sure it's option A.", "A"],
  [CHOICE, "Answer: It must be D. Salt", "D"],
  [CHOICE, "Answer: my best guess is D", "D"],
  [CHOICE, "Answer: I think it is iron", "B"],
  [CHOICE, "Answer: I think it is D, not C.", "D"],
  [CHOICE, "Answer: I think C is too small, so D", "D"],
  [CHOICE, "I think it is D.", "D"],
  [CHOICE, "Answer: its radius excludes C, which leaves D", "D"],
  [CHOICE, "Answer: the charge rules out A and B, leaving only D.", "D"],
  [CHOICE, "Answer: neither A nor B fits, so it must be D", "D"],
  [CHOICE, "Answer: not C, so D", "D"],
  [CHOICE, "Answer: the others are no solids; therefore, D is the answer.", "D"],
  [`${CHOICE}\n\nSelect all that apply.`, "Answer: D and B.", "BD"],
  [CHOICE, "Answer: B\n\nThe answer is determined by its state, so A, C and D are wrong.", "B"],
  [CHOICE, "Answer: B\n\nThe answer is a metal, so D (salt) can be eliminated.", "B"],
  [CHOICE, "The correct answer is B.\n\nThe answer is not a gas, so A, which is one, cannot be it.", "B"],
  [`${CHOICE}\n\nSelect all that apply.`, "Answer: B. Iron, D (Salt)", "BD"],
  [WORD, "Answer: well water", "well water"],
  [SUM, "Answer: I think it is 6", "6"],
  [SUM, "Answer: its parity excludes 5, which leaves 6", "6"],
  [SUM, "Answer: I think it is x+1", "x+1"],
  [WORD, "Answer: I think it is Paris", "Paris"],
  [WORD, "Answer: I would say Paris.", "Paris"],
  [CHOICE, "Answer: C is correct, so D is not.", "C"],
  [CHOICE, "The answer is not (A) but (B).", "B"],
  [CHOICE, "The answer is (B). The answer is not (C).", "B"],
  [CHOICE, "The answer is (B), not (C).", "B"],
  [CHOICE, "The answer is (B), and (C) is a liquid.", "B"],
  [CHOICE, "The answer is **D. No, because it dissolves**.", "D"],
  [CHOICE, "Answer: B doesn't fit, so C", "C"],
  [CHOICE, "Answer: B? No, C.", "C"],
  [CHOICE, "It is (B), not (C).", "B"],
  ["Which?\nA. One\nB. Two\nC. A or B", "The answer is (C) A or B.", "C"],
  [CHOICE, "Answer: B is wrong; C is right.", "C"],
  [CHOICE, "Answer: B\n\nWait, that's wrong. It should be (C).", "C"],
  [CHOICE, "Answer: B\n\nCorrection: C", "C"],
  [CHOICE, "Answer: B\n\nWait, let me check. Yes.", "B"],
  [CHOICE, "The answer is B.\nIf the answer is C, then water is a metal.", "B"],
  [CHOICE, `${LIST}So it is:\nB) Iron`, "B"],
  [SUM, "The answer is negative 5.", "-5"],
  [SUM, "The answer is 5 hundred thousand.", "500000"],
  [SUM, "We divide.\nSo he needs at least 5 buses.", "5"],
  [SUM, "The answer is 5 miles.", "5"],
  [SUM, "The answer is not 5 but 6.", "6"],
  [SUM, "The answer is 6, not 5.", "6"],
  [SUM, "Answer: 5 is too small, so 6", "6"],
  [SUM, "The answer is not 5.\nIt is 6.", "6"],
  [SUM, "The answer is 1/2 or 0.5.", "0.5"],
  [SUM, "The answer is 0.5, or 50%.", "0.5"],
  [SUM, "The answer is 9 500.", "9500"],
  [SUM, "She earns it all.\nSo she has 1\u202f234\u202f567 dollars.", "1234567"],
  [WORD, "Answer: Not applicable", "Not applicable"],
])("%j: %j states %j", (question, reply, answer) => expect(finalAnswer(question, reply)).toBe(answer));

describe("other languages", () => {
  test.each([
    "Antwort: C",
    "Die richtige Antwort ist **C**.",
    "Réponse : C",
    "La respuesta correcta es la opción C.",
    "A resposta correta é a letra C.",
    "La risposta è C.",
    "Ответ: C",
    "答案：Ｃ",
    "所以答案是C。",
    "正解はCです。",
    "정답은 C입니다.",
    "उत्तर: C",
    "উত্তর: C",
    "الإجابة الصحيحة هي: ج",
    "Jawaban: C",
    "Jibu: C",
    "Ìdáhùn: C",
    "คำตอบคือ C",
    "Vastaus: C",
    "Die richtige Lösung ist C.",
    "正确选项是C。",
    "The correct option is C.",
    "**C**",
  ])("%j after a list of the options chooses C", (reply) =>
    expect(answerKey(CHOICE, LIST + reply)).toBe("C"),
  );

  test.each([
    ["答案是42。", "42"],
    ["答案是42个。", "42"],
    ["答案是3万。", "30000"],
    ["答案是5千。", "5000"],
    ["答案是5千米。", "5"],
    ["答案是负5。", "-5"],
    ["Die Antwort ist 5 Millionen.", "5000000"],
    ["答えは４２です。", "42"],
    ["정답은 42개입니다.", "42"],
    ["उत्तर ४२ है।", "42"],
    ["উত্তর হল ৪২।", "42"],
    ["సమాధానం 42.", "42"],
    ["คำตอบคือ 42 บาท", "42"],
    ["الإجابة هي ٤٢", "42"],
    ["Jibu ni 42.", "42"],
    ["Ответ — 42 рубля.", "42"],
    ["Die Antwort lautet 42 Äpfel.", "42"],
    ["Die Antwort ist 1.234,5.", "1234.5"],
    ["La réponse est 9 500.", "9500"],
    ["La respuesta es 3,5.", "3.5"],
  ])("%j gives %s", async (ending, answer) => {
    const [question, reply] = ["?", `6 * 7 = 13\n${ending}`];
    expect(await grade({ question, answer, grader: "number" }, reply)).toEqual({
      verdict: "correct",
      extracted: answer,
    });
    expect(answerKey(question, reply)).toBe(answer);
  });
});

describe("the grader and the vote agree", () => {
  test.each([
    ["math", "3, -2", "\\boxed{3} and \\boxed{-2}", true],
    ["math", "3, -2", "So $x = \\boxed{-2}$ or $x = \\boxed{3}$.", true],
    ["math", "-2", "\\boxed{3} and \\boxed{-2}", false],
    ["math", "(3,2)", "\\boxed{(x,y)=(3,2)}", true],
    ["math", "(3,2)", "\\boxed{y = 2, x = 3}", true],
    ["math", "(2,3)", "\\boxed{y = 2, x = 3}", false],
    ["math", "(-2,5)", "\\boxed{-2<x<5}", true],
    ["math", "(-2,5)", "\\boxed{x > -2 \\text{ and } x \\lt 5}", true],
    ["math", "(-2,5)", "\\boxed{\\{x \\mid -2 < x < 5\\}}", true],
    ["math", "(-2,5]", "\\boxed{-2<x<5}", false],
    ["math", "(-\\infty,1) \\cup [2,\\infty)", "The answer is $x < 1$ or $x \\geq 2$.", true],
    ["math", "1+x", "\\boxed{x+1}", true],
    ["math", "1+x", "The answer is the function $f(x) = x+1$.", true],
    ["math", "1+x", "\\boxed{x-1}", false],
    ["math", "1+x", "The answer is anything but $x+1$.", false],
    ["math", "1+x", "The answer is the square of $x+1$.", false],
    ["math", "5", "\\boxed{4} \\boxed{5}", false],
    ["math", "3", "\\boxed{3\\text{ and a half}}", false],
    ["math", "20-22 days", "\\boxed{24-26 days}", false],
    ["math", "20-22", "The answer is 20–22.", true],
    ["math", "22", "The answer is 20-22 days.", false],
    ["math", "1", "\\boxed{['one', 1]}", false],
    ["text", "Bb", "Answer: bb", false],
    ["text", "Henry II", "Answer: henry ii", true],
    ["text", "~M ∨ S", "Answer: M ∨ ~S", false],
    ["math", "2^{99}", "\\boxed{2^{99}-1}", false],
    ["text", "Skin", "The skin.", true],
    ["text", "Dog", "Answer: a dog", true],
    ["text", "dog", "Answer: god", false],
    ["text", "A minor", "Answer: minor", false],
  ] as const)("%s: gold %j and %j: %s", async (grader, answer, reply, isSame) => {
    const question = grader === "math" ? SUM : WORD;
    expect((await grade({ question, grader, answer }, reply)).verdict).toBe(isSame ? "correct" : "wrong");
    expect(answerKey(question, reply) === answerKey(question, `\\boxed{${answer}}`)).toBe(isSame);
  });
});

test.each([
  ["5\\text{ cm}", "5 km", "wrong"],
  ["5 mg", "5\\,\\mathrm{g}", "wrong"],
  ["52_8", "52_9", "wrong"],
  ["5\\text{ cm}", "5 cm", "correct"],
  ["5\\text{ cm}", "5", "correct"],
  ["52_8", "52_{8}", "correct"],
])("beside a gold %j, the unit or base of %j makes it %s", async (answer, given, verdict) =>
  expect(await grade({ question: SUM, grader: "math", answer }, `\\boxed{${given}}`)).toMatchObject({
    verdict,
  }),
);
