import type { Engine } from "../engine/engine.ts";
import type { Environment } from "../system/environment.ts";
import type { Service, Stored } from "./service.ts";

interface ServiceSettings {
  configFlag: string | undefined;
  home: string;
  allow: readonly string[];
  /** Asked at each use, so that a key which is saved later needs no restart. */
  environment: () => Promise<Environment>;
  /** Hears of failures that belong to no request. */
  onError: (error: unknown) => void;
}

interface Opened {
  engine: Engine;
  /** What it was made from. Cleared to have it made again. */
  source: string | undefined;
  users: Set<Promise<unknown>>;
}

/** Reads the config at each use, and opens a new engine when it has changed. Live runs finish on their old one. */
export class ReloadingService implements Service {
  readonly allow: readonly string[];
  readonly #settings: ServiceSettings;
  readonly #closing = new AbortController();
  readonly #open = new Set<Opened>();
  #current: Opened | undefined;
  #turn: Promise<unknown> = Promise.resolve();

  constructor(settings: ServiceSettings) {
    this.#settings = settings;
    this.allow = settings.allow;
  }

  get closing(): AbortSignal {
    return this.#closing.signal;
  }

  async withEngine<T>(work: (engine: Engine) => Promise<T>, { asksModels = true } = {}): Promise<T> {
    return use(await this.#latest(asksModels), work);
  }

  async withRuns<T>(work: (stored: Stored) => Promise<T>): Promise<T> {
    const { home } = this.#settings;
    const opened = await this.#latest(false).catch(() => this.#current);
    if (opened) return use(opened, work);
    const { Runs } = await import("../runs/runs.ts");
    const runs = new Runs({ home });
    return work({ runs }).finally(() => runs.close());
  }

  /** Interrupts the live runs, so that the next server can resume them. */
  async close(): Promise<void> {
    this.#closing.abort();
    await this.#turn;
    await Promise.all([...this.#open].map((opened) => this.#close(opened)));
  }

  /** Calls take turns, so that those which come together share one engine. */
  #latest(asksModels: boolean): Promise<Opened> {
    const latest = this.#turn.then(() => this.#reload(asksModels));
    this.#turn = latest.catch(() => {});
    return latest;
  }

  async #reload(asksModels: boolean): Promise<Opened> {
    this.closing.throwIfAborted();
    const { configFlag, home, environment, onError } = this.#settings;
    const [{ Engine }, { loadConfig }] = await Promise.all([
      import("../engine/engine.ts"),
      import("../config/load.ts"),
    ]);
    const env = await environment();
    const loaded = await loadConfig(configFlag, env);
    const source = JSON.stringify([loaded, env]);
    if (this.#current?.source === source && !(asksModels && this.#current.engine.isProvisional))
      return this.#current;

    const opened: Opened = {
      engine: await Engine.open(loaded, { env, home, asksModels }),
      source,
      users: new Set(),
    };
    // A planner's file can be mended without a change to the config.
    await opened.engine.planner().catch(() => (opened.source = undefined));
    if (this.#current) this.#retire(this.#current).catch(onError);
    this.#open.add(opened);
    this.#current = opened;
    return opened;
  }

  async #retire(opened: Opened): Promise<void> {
    do {
      await Promise.allSettled(opened.users);
      await opened.engine.runs.idle();
    } while (opened.users.size > 0);
    await this.#close(opened);
  }

  async #close(opened: Opened): Promise<void> {
    await opened.engine.close();
    this.#open.delete(opened);
  }
}

function use<T>({ engine, users }: Opened, work: (engine: Engine) => Promise<T>): Promise<T> {
  const user = work(engine).finally(() => users.delete(user));
  users.add(user);
  return user;
}
