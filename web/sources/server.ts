import type { Result } from "../../src/events/result.ts";
import { INSTANCE_HEADER } from "../../src/viewer/api.ts";
import type { Feed } from "../../src/viewer/feed.ts";
import { download } from "./download.ts";
import { type Actions, Refusal, type Source } from "./source.ts";

export interface RunSummary extends Pick<Result, "id" | "status" | "usage"> {
  startedAt: string;
  task: string;
  damaged?: string;
  unchecked?: true;
}

type Failure = { error: { message: string } };

/** The server that sent the page. Addresses are relative, so it works under a proxy's prefix. */
export class Server implements Source {
  readonly #token: string | undefined;
  readonly #onLockedOut: () => void;
  readonly #onRestarted: () => void;
  #instance: string | null = null;

  constructor(token: string | undefined, onLockedOut: () => void, onRestarted: () => void) {
    this.#onRestarted = onRestarted;
    this.#token = token;
    this.#onLockedOut = onLockedOut;
  }

  readonly save = download;

  readonly cancel = (id: string): Promise<void> => this.#post(`runs/${id}/cancel`, {});

  readonly actions: Actions = {
    settings: () => this.#json("settings"),
    permissions: (id) => this.#json(`runs/${id}/permissions`),
    start: async (run) => open(await this.#post("runs", run)),
    tryAgain: async (id) => open(await this.#post(`runs/${id}/again`, {})),
    resume: (id, raised) => this.#post(`runs/${id}/resume`, raised),
    rate: async (id, correct) =>
      (await this.#post<{ workers: string[] }>(`runs/${id}/rate`, { correct })).workers,
  };

  list(search: string, limit: number, signal: AbortSignal): Promise<RunSummary[]> {
    const query = new URLSearchParams({ search, limit: String(limit) });
    return this.#json(`runs?${query.toString()}`, { signal });
  }

  /** A plain link could not carry the token. */
  async export(id: string): Promise<void> {
    await download(`run-${id}.html`, await (await this.#fetch(`runs/${id}/page`)).blob());
  }

  read(id: string, from: number, signal: AbortSignal): Promise<Feed> {
    return this.#json(`runs/${id}/feed?from=${from}`, { signal });
  }

  #post<Reply>(path: string, body: object): Promise<Reply> {
    return this.#json(path, { method: "POST", body: JSON.stringify(body) });
  }

  async #json<Reply>(path: string, init?: RequestInit): Promise<Reply> {
    return (await this.#fetch(path, init)).json() as Promise<Reply>;
  }

  async #fetch(path: string, init: RequestInit = {}): Promise<Response> {
    const headers = new Headers();
    if (init.body) headers.set("Content-Type", "application/json");
    if (this.#token) headers.set("Authorization", `Bearer ${this.#token}`);
    const response = await fetch(`api/${path}`, { ...init, headers }).catch(serverIsGone);
    const instance = response.headers.get(INSTANCE_HEADER);
    if (instance && instance !== (this.#instance ??= instance)) this.#onRestarted();
    if (response.ok) return response;
    if (response.status === 401) this.#onLockedOut();
    const failure = (await response.json().catch(() => undefined)) as Partial<Failure> | undefined;
    const message = failure?.error?.message ?? `The server answered with status ${response.status}.`;
    throw response.status < 500 ? new Refusal(message) : new Error(message);
  }
}

function open({ id }: { id: string }): void {
  location.hash = `/runs/${id}`;
}

function serverIsGone(cause: unknown): never {
  throw new Error('The server does not answer. Is "conductor serve" still running?', { cause });
}
