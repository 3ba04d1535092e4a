import type { Box } from "../../../src/eval/report/plots/place-labels.ts";

export type TextBox = Box & { text: string };

/** Each text that leaves the picture, and each pair that share more than half a pixel. */
export function overprinted(texts: readonly TextBox[], width: number, height: number): string[] {
  const outside = texts.filter(
    ({ left, right, top, bottom }) => left < 0 || top < 0 || right > width || bottom > height,
  );
  const meet = (a: Box, b: Box) =>
    Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0.5 &&
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 0.5;
  return [
    ...outside.map(({ text }) => `${text} is cut off`),
    ...texts.flatMap((a, at) =>
      texts.slice(at + 1).flatMap((b) => (meet(a, b) ? `${a.text} is on ${b.text}` : [])),
    ),
  ];
}
