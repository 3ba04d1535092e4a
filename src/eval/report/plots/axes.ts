import { Plot } from "./libraries.ts";
import type { Box } from "./place-labels.ts";
import { ruleMark, type Segment, textMark } from "./style.ts";
import { textWidth, wrapped } from "./text.ts";

export interface Axis {
  label: string;
  /** `steps` has a tick at each value, and `amount` starts at zero. */
  kind?: "log" | "steps" | "amount";
}

export interface Scale {
  at: (value: number) => number;
  ticks: { at: number; text: string }[];
}

export const MARGINS = { right: 20, top: 12, bottom: 50 };

export function xScale({ kind }: Axis, values: readonly number[], { left, right }: Box): Scale {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const isSpaced = ({ ticks }: Scale): boolean =>
    ticks.slice(1).every((tick, before) => {
      const previous = ticks[before] ?? tick;
      return tick.at - previous.at >= (textWidth(tick.text) + textWidth(previous.text)) / 2 + 10;
    });
  const thinned = (scale: Scale): Scale => {
    for (let every = 1; ; every += 1) {
      const fewer = { ...scale, ticks: scale.ticks.filter((_, at) => at % every === 0) };
      if (isSpaced(fewer)) return fewer;
    }
  };
  if (kind === "steps") {
    const steps = [...new Set(values)].sort((a, b) => a - b);
    const margin = (most - least || 1) / Math.max(6, 2 * steps.length);
    return thinned(scaleOf("linear", [least - margin, most + margin], [left, right], steps));
  }
  if (kind === "log") {
    const domain: [number, number] = [least / 1.5, most * 1.5];
    const withDigits = (digits: number[]): Scale =>
      scaleOf("log", domain, [left, right], roundValues(domain, digits));
    const finest = most / least < 4 ? [[1, 1.5, 2, 3, 5, 7]] : [];
    return [...finest, [1, 2, 5], [1, 3]].map(withDigits).find(isSpaced) ?? thinned(withDigits([1]));
  }
  return thinned(linearScale(kind === "amount" ? 0 : least, most, [left, right], (right - left) / 80));
}

export function yScale(values: readonly number[], { top, bottom }: Box): Scale {
  return linearScale(Math.min(...values), Math.max(...values), [bottom, top], (bottom - top) / 45);
}

/** About `count` round ticks, on an axis that leaves a little room at both ends. */
function linearScale(least: number, most: number, range: [number, number], count: number): Scale {
  const margin = (most - least) * 0.06 || Math.abs(most) * 0.1 || 1;
  const [low, high] = [least - margin, most + margin];
  const rough = (high - low) / Math.max(3, count);
  const step = roundValues([rough / 1.5, rough * 10], [1, 2, 5])[0] ?? rough;
  const first = Math.ceil(low / step);
  const ticks = Array.from({ length: Math.floor(high / step) - first + 1 }, (_, at) => (first + at) * step);
  return scaleOf("linear", [low, high], range, ticks);
}

function scaleOf(type: "linear" | "log", domain: number[], range: number[], ticks: number[]): Scale {
  const scale = Plot.scale({ x: { type, domain, range } });
  const at = (value: number): number => Math.round(Number(scale.apply(value)) * 100) / 100;
  const textOf = (tick: number): string => String(Number(tick.toPrecision(10))).replace(/^-/, "−");
  return { at, ticks: ticks.map((tick) => ({ at: at(tick), text: textOf(tick) })) };
}

/** Each of `digits` times each power of ten, within the bounds. */
function roundValues([least, most]: [number, number], digits: readonly number[]): number[] {
  const values: number[] = [];
  for (let power = Math.floor(Math.log10(least)); 10 ** power <= most; power += 1)
    values.push(...digits.map((digit) => Number(`${digit}e${power}`)));
  return values.filter((value) => value >= least && value <= most);
}

/** Where the frame can start, so that the ticks of `y` clear its label. */
export function leftMargin({ ticks }: Scale): number {
  return Math.ceil(Math.max(20, ...ticks.map(({ text }) => textWidth(text)))) + 34;
}

export function yAxis({ ticks }: Scale, { left, right }: Box): Plot.Markish {
  return [
    ruleMark(
      ticks.map(({ at }) => [
        { x: left, y: at },
        { x: right, y: at },
      ]),
      { strokeOpacity: 0.12 },
    ),
    textMark(
      ticks.map(({ at, text }) => ({ x: left - 6, y: at, lines: [text] })),
      { textAnchor: "end" },
    ),
  ];
}

export function yLabel(label: string, { top, bottom }: Box): Plot.Markish {
  return textMark([{ x: 12, y: (top + bottom) / 2, lines: wrapped(label, bottom - top, 1) }], {
    rotate: -90,
  });
}

export function xAxis({ label }: Axis, { ticks }: Scale, { left, right, bottom }: Box): Plot.Markish {
  return [
    ruleMark([
      [
        { x: left, y: bottom },
        { x: right, y: bottom },
      ],
      ...ticks.map(
        ({ at }): Segment => [
          { x: at, y: bottom },
          { x: at, y: bottom + 4 },
        ],
      ),
    ]),
    textMark([
      ...ticks.map(({ at, text }) => ({ x: at, y: bottom + 14, lines: [text] })),
      { x: (left + right) / 2, y: bottom + 32, lines: wrapped(label, right - left, 1) },
    ]),
  ];
}
