import type { Duty } from "../duty.ts";

export const judge: Duty = (_request, _team, ask) => ask({});
