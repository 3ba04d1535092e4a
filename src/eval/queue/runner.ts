import { randomUUID } from "node:crypto";
import type { Job } from "bullmq";
import { messageOf } from "../../errors.ts";
import { parseJsonAs } from "../../text/json.ts";
import type { Secrets } from "../../text/secrets.ts";
import { validate } from "../../text/validate.ts";
import { executeOn } from "../execute.ts";
import type { PaidCalls } from "../paid-calls.ts";
import type { TrialDeps } from "../prepare-trial.ts";
import { type QueuedTrial, queuedTrialSchema } from "./queued-trial.ts";
import type { QueueServer } from "./connect.ts";
import { ClaimChannel } from "./claim-channel.ts";
import {
  answerSchema,
  channelOf,
  jobSchema,
  MOST_SILENT_TICKS,
  QUEUE_NAME,
  type Request,
  TICK_MS,
} from "./messages.ts";

/** The queue's own lock matters only when a runner dies between taking a trial and claiming it. */
const LOCK_MS = MOST_SILENT_TICKS * TICK_MS;

export type FinalRequest = Extract<Request, { type: "end" | "refuse" }>;

export interface RunnerOptions {
  /** Throws for a trial that this runner's config cannot run as its dispatcher meant it. */
  depsFor(queued: QueuedTrial): TrialDeps;
  secrets: Secrets;
  concurrency: number;
  /** Hears of each trial that was handed in. */
  onTrial(final: FinalRequest): void;
}

export interface Runner {
  /** Takes no more trials, and lets those in hand finish. */
  close(): Promise<void>;
}

export async function startRunner(server: QueueServer, options: RunnerOptions): Promise<Runner> {
  const { bullmq, redis } = server;
  const runner = randomUUID();
  const channels = new Map<string, ClaimChannel>();
  await server.listen(channelOf(runner), (text) => {
    const answer = parseJsonAs(answerSchema, text);
    if (answer) channels.get(answer.claim)?.hear(answer);
  });

  const take = async ({ id: ticket = "", data }: Job): Promise<void> => {
    const { dispatcher, queued } = jobSchema.parse(data);
    const channel = new ClaimChannel(redis, dispatcher, { ticket, runner });
    channels.set(channel.claim, channel);
    try {
      const final = options.secrets.hideIn(await attempt(queued, channel, options));
      await channel.finish(final);
      options.onTrial(final);
    } catch {
      // The channel is over. If the trial is still wanted, its dispatcher offers it again.
    } finally {
      channels.delete(channel.claim);
    }
  };
  const worker = new bullmq.Worker(QUEUE_NAME, take, {
    connection: redis,
    concurrency: options.concurrency,
    lockDuration: LOCK_MS,
    stalledInterval: LOCK_MS / 2,
    runRetryDelay: TICK_MS,
  });
  // It reconnects by itself, and a lock that it loses takes no trial from it.
  worker.on("error", () => {});
  await worker.waitUntilReady().catch(async (error: unknown) => {
    await worker.close(true);
    throw error;
  });
  const timer = setInterval(() => {
    for (const channel of channels.values()) channel.tick();
  }, TICK_MS);

  return {
    async close() {
      // With the server away nothing can be handed in, so there is nothing to wait for.
      const isAway = redis.status !== "ready";
      if (isAway) for (const channel of channels.values()) channel.close();
      await worker.close(isAway);
      clearInterval(timer);
    },
  };
}

async function attempt(
  unread: unknown,
  channel: ClaimChannel,
  options: RunnerOptions,
): Promise<FinalRequest> {
  const { calls = [] } = await channel.ask({ type: "begin" });
  const paid: PaidCalls = {
    callsOf: () => calls,
    addCall: (_, call) => channel.tell({ type: "paid", call }),
  };
  try {
    const queued = validate(queuedTrialSchema, unread, "invalid_input");
    const deps = options.depsFor(queued);
    const execute = executeOn({ ...deps, cap: channel.cap }, paid);
    const execution = await execute(queued.assignment, { signal: channel.over.signal, key: channel.claim });
    if (channel.wasCut && execution.stoppedBy === "seconds")
      execution.outage ??= "The queue server was away for part of the run's time.";
    return { type: "end", execution };
  } catch (error) {
    channel.over.signal.throwIfAborted();
    return { type: "refuse", why: messageOf(error) };
  }
}
