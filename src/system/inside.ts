import { isAbsolute, relative, sep } from "node:path";

/** Whether `path` is `folder` or lies under it. It compares text: resolve links first. */
export function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** The way from `folder` to `path` as Git spells it: with forward slashes on every system. */
export function pathFrom(folder: string, path: string): string {
  return relative(folder, path).replaceAll(sep, "/");
}
