import type { Charge, EventOf } from "../events/events.ts";
import type { ModelTraits } from "../model/model.ts";
import { ASSUMED, FREE, type Pricing, type TokenUsage } from "../model/pricing.ts";
import type { Reservation } from "../recursion/ledger.ts";
import type { Scope } from "../recursion/scope.ts";
import { countOf } from "../text/format.ts";
import { FRAMING_TOKENS } from "./input-bounds.ts";
import type { Prompt } from "./prompt.ts";

/** Text takes three to five characters a token. */
const MOST_CHARACTERS_PER_TOKEN = 8;
const SHORTEST_TRUNCATED = 8000;

interface Payee {
  worker: string;
  pricing: Pricing | undefined;
  traits: ModelTraits;
}

/** Call once. With no `usage`, the request is charged at its worst case. */
type Settle = (usage: TokenUsage | undefined, outcome: Partial<EventOf<"call_ended">>) => void;

/** Records that a request is about to be sent. Returns what settles its reservation, and records how it ended. */
export function openBill(scope: Scope, prompt: Prompt, reservation: Reservation, payee: Payee): Settle {
  const { run, path } = scope;
  const { worker, pricing, traits } = payee;
  const reserved = reservation.worstCase;
  const call = run.nextCallNumber();
  run.emit({
    type: "call_started",
    path,
    call,
    worker,
    reserved,
    system: prompt.system,
    prompt: prompt.parts,
  });
  return (usage, outcome) => {
    const charge = usage ? chargeFor(usage, pricing) : reserved;
    reservation.settle(charge);
    run.emit({
      type: "call_ended",
      path,
      call,
      worker,
      charge,
      ...(!usage && { estimated: true }),
      ...outcome,
    });
    const isGuessed = !pricing || pricing === ASSUMED;
    if (isGuessed && usage?.usd === undefined) scope.warn("billing", unknownPriceWarning(worker, pricing));
    if (usage)
      checkBill(scope, worker, [charge, reserved], { isUncapped: traits.uncapped ?? false, isGuessed });
    else
      scope.warn(
        "billing",
        `The usage of a request to ${worker} is unknown, so it is counted at its worst case.`,
      );
  };
}

export function unknownPriceWarning(worker: string, counted: Pricing | undefined): string {
  const { input, output } = ASSUMED.listed;
  return counted
    ? `The price of ${worker} is unknown, so it is counted at $${input} in and $${output} out per million tokens. Give it its true "price".`
    : `The price of ${worker} is unknown, and it is taken to be free. If it is not, give it a "price", or no dollar limit binds it.`;
}

function chargeFor(usage: TokenUsage, pricing: Pricing = FREE): Charge {
  const { inputTokens, outputTokens, cachedInputTokens, cacheWriteTokens, reasoningTokens } = usage;
  const charge: Charge = { inputTokens, outputTokens, usd: pricing.cost(usage) };
  if (cachedInputTokens) charge.cachedInputTokens = cachedInputTokens;
  if (reasoningTokens) charge.reasoningTokens = reasoningTokens;
  if (cachedInputTokens || cacheWriteTokens)
    charge.savedUsd =
      pricing.cost({ inputTokens, outputTokens }) - pricing.cost({ ...usage, usd: undefined });
  return charge;
}

/** A server that bills past its cap cannot be held to a budget, so nothing more is sent. */
function checkBill(
  scope: Scope,
  worker: string,
  [charge, reserved]: [charge: Charge, reserved: Charge],
  { isUncapped, isGuessed }: { isUncapped: boolean; isGuessed: boolean },
): void {
  const { ledger } = scope.run;
  const { usd, tokens } = ledger.left;
  const overspent = usd < -1e-9 ? "usd" : tokens < 0 ? "tokens" : undefined;
  const overTokens =
    charge.outputTokens > reserved.outputTokens + FRAMING_TOKENS ||
    charge.inputTokens + charge.outputTokens > reserved.inputTokens + reserved.outputTokens;
  // Where no price is known, a reported cost counts until the limit is met.
  const overUsd = charge.usd > reserved.usd + 1e-9 && ((reserved.usd > 0 && !isGuessed) || overspent);
  if (!(overTokens || overUsd) || (isUncapped && !overspent)) return;
  ledger.close(overspent ?? (overUsd ? "usd" : "tokens"));
  const bill = overTokens
    ? `${charge.inputTokens} input and ${charge.outputTokens} output tokens, past its cap of ${reserved.inputTokens} and ${reserved.outputTokens}`
    : `$${charge.usd.toFixed(4)} where at most $${reserved.usd.toFixed(4)} was expected. Give it its true "price"`;
  scope.warn("overbilled", `${worker} billed ${bill}. No further request is sent.`, {
    limit: overspent,
    worker,
  });
}

/** Some servers drop the start of a long prompt without a word. Only their count of its tokens shows it. */
export function wasTruncated(
  scope: Scope,
  worker: string,
  prompt: Prompt,
  tokens: number,
  traits: ModelTraits,
): boolean {
  const most = Math.max(SHORTEST_TRUNCATED, tokens * MOST_CHARACTERS_PER_TOKEN);
  if (traits.replayed || traits.uncapped || tokens === 0 || prompt.length <= most) return false;
  // Runs of one character, as in indentation and rules, take very few tokens.
  if (prompt.text.replace(/(.)\1{2,}/gs, "$1").length <= most) return false;
  scope.warn(
    "shortened",
    `${worker} was sent ${countOf(prompt.length, "character")} but reports only ${countOf(tokens, "token")}, so its server probably cut the prompt. Raise the server's context length (OLLAMA_CONTEXT_LENGTH for Ollama), and set the worker's "contextTokens" to it.`,
  );
  return true;
}
