import type { Segment, Spot } from "./style.ts";
import { LINE_HEIGHT, textWidth } from "./text.ts";

export interface Box {
  left: number;
  right: number;
  top: number;
  bottom: number;
}

export interface PlacedLabel {
  text: string;
  point: Spot;
  box: Box;
  /** From the point to its label, where the label alone would not show whose it is. */
  leader?: Segment;
  /** Pixels between the point and its label. */
  distance: number;
}

export interface Obstacles {
  frame: Box;
  /** No label covers one. */
  dots: readonly Spot[];
  /** A label crosses one only for want of a clear place nearby. */
  lines: readonly Segment[];
}

const DOT_RADIUS = 6;
/** Two numbers that stand closer read as one. */
const WORD_GAP = 8;
const DISTANCES = [8, 16, 26, 38, 52, 70, 90, 115, 145, 180, 220];
/** Beside the point first, then above and below it, then between those. */
const DIRECTIONS = [0, 8, 12, 4, 14, 10, 2, 6, 15, 9, 1, 7, 13, 11, 3, 5].map((step) => (step * Math.PI) / 8);
/** What a crossing is worth, in pixels of distance. */
const CROSSING = { line: 18, dot: 20, text: 400 };

/** Puts each label in the frame, clear of every dot and every other label. One that has no such place is left out. */
export function placeLabels(
  wanted: readonly (Spot & { text: string })[],
  { frame, dots, lines }: Obstacles,
): PlacedLabel[] {
  const discs = dots.map((dot) => boxAround(dot, DOT_RADIUS, DOT_RADIUS));
  const placed: PlacedLabel[] = [];
  const isFree = (box: Box): boolean =>
    isWithin(box, frame) &&
    !discs.some((disc) => overlap(disc, box)) &&
    !placed.some((label) =>
      overlap(label.box, { ...box, left: box.left - WORD_GAP, right: box.right + WORD_GAP }),
    );
  const costOf = ({ box, leader, distance }: PlacedLabel): number =>
    distance +
    CROSSING.line * lines.filter((line) => crosses(line, box)).length +
    CROSSING.dot * discs.filter((disc) => leader && crosses(leader, disc)).length +
    CROSSING.text *
      placed.filter(
        (other) => (leader && crosses(leader, other.box)) || (other.leader && crosses(other.leader, box)),
      ).length;
  // A point in a crowd has the fewest places, so it chooses first.
  const crowded = wanted
    .map((point) => ({ point, near: dots.filter((dot) => apart(dot, point) < 40).length }))
    .sort((a, b) => b.near - a.near);
  for (const { point } of crowded) {
    let best: { label: PlacedLabel; cost: number } | undefined;
    for (const distance of DISTANCES) {
      if (best && best.cost <= distance) break;
      for (const angle of DIRECTIONS) {
        const label = labelAt(point, distance, angle);
        if (!isFree(label.box)) continue;
        const isPlain = distance === DISTANCES[0] && dots.every((dot) => isNoRival(dot, point, label.box));
        if (isPlain) label.leader = undefined;
        else if (distance === DISTANCES[0]) continue;
        const cost = costOf(label);
        if (!best || cost < best.cost) best = { label, cost };
      }
    }
    if (best) placed.push(best.label);
  }
  return placed;
}

function labelAt({ text, ...point }: Spot & { text: string }, distance: number, angle: number): PlacedLabel {
  const [across, down] = [Math.cos(angle), Math.sin(angle)];
  const along = (length: number): Spot => ({ x: point.x + across * length, y: point.y + down * length });
  const [halfWidth, halfHeight] = [textWidth(text) / 2 + 1, LINE_HEIGHT / 2];
  const side = (share: number): number => (Math.abs(share) < 0.01 ? 0 : Math.sign(share));
  const end = along(distance);
  const isBeside = Math.abs(down) < 0.5;
  const centre = {
    x: end.x + side(across) * halfWidth,
    y: end.y + (isBeside ? 0 : side(down) * halfHeight),
  };
  const box = boxAround(centre, halfWidth, halfHeight);
  return { text, point, box, distance, leader: [along(4), along(distance - 1)] };
}

/** Whether a label without a leader could not be taken for this dot's. */
function isNoRival(dot: Spot, point: Spot, { left, right, top, bottom }: Box): boolean {
  const nearest = { x: Math.min(right, Math.max(left, dot.x)), y: Math.min(bottom, Math.max(top, dot.y)) };
  return apart(dot, point) < 2 || apart(dot, nearest) > 14;
}

function apart(a: Spot, b: Spot): number {
  return Math.hypot(a.x - b.x, a.y - b.y);
}

function boxAround({ x, y }: Spot, across: number, down: number): Box {
  return { left: x - across, right: x + across, top: y - down, bottom: y + down };
}

function isWithin(box: Box, frame: Box): boolean {
  return (
    box.left >= frame.left && box.right <= frame.right && box.top >= frame.top && box.bottom <= frame.bottom
  );
}

function overlap(a: Box, b: Box): boolean {
  return a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
}

/** A segment meets a box if their extents overlap, and the box has corners on both sides of it. */
function crosses([from, to]: Segment, box: Box): boolean {
  const { left, right, top, bottom } = box;
  if (Math.max(from.x, to.x) < left || Math.min(from.x, to.x) > right) return false;
  if (Math.max(from.y, to.y) < top || Math.min(from.y, to.y) > bottom) return false;
  const sides = [left, right].flatMap((x) =>
    [top, bottom].map((y) => (to.x - from.x) * (y - from.y) - (to.y - from.y) * (x - from.x)),
  );
  return Math.min(...sides) <= 0 && Math.max(...sides) >= 0;
}
