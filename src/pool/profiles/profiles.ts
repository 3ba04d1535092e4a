import { kindOf } from "../../answers/task-kind.ts";
import { messageOf } from "../../errors.ts";
import type { Task } from "../../domain/task.ts";
import type { ModelWorker } from "../model-worker.ts";
import { type Ranking, UNMEASURED } from "../pool.ts";
import { identityOf } from "./identity.ts";
import { type Profile, summarize, toProfile } from "./profile.ts";
import {
  ProfileFile,
  type StoredProfile,
  type StoredProfiles,
  type ProfileCounts,
  type Verdict,
} from "./profile-file.ts";
import { beats, expectedAccuracies } from "./ranking.ts";

/** Older verdicts are dropped, so that a profile follows a model that changes under its name. */
const VERDICTS_KEPT = 200;

/** The file as it was at one moment, by worker name. */
interface Snapshot {
  stamp: string;
  stored: Map<string, StoredProfile>;
  profiles: Map<string, Profile>;
  scoresByKind: Map<string | undefined, Map<string, number>>;
  fault?: string;
}

/** What measurement and daily use say of a config's workers. Each read costs one `stat`, and sees other processes' writes. */
export class Profiles {
  readonly #file: ProfileFile;
  readonly #workers: ReadonlyMap<string, ModelWorker>;
  #snapshot: Snapshot | undefined;

  constructor(home: string, workers: readonly ModelWorker[]) {
    this.#file = new ProfileFile(home);
    this.#workers = new Map(workers.map((worker) => [worker.name, worker]));
  }

  /** Why the stored profiles could not be read. The workers then count as unmeasured. */
  get fault(): string | undefined {
    return this.#current().fault;
  }

  of(worker: string): Profile | undefined {
    return this.#current().profiles.get(worker);
  }

  /** With no task, for tasks of every kind. */
  ranking(task?: Task): Ranking {
    const { stored, profiles, scoresByKind } = this.#current();
    if (profiles.size === 0) return UNMEASURED;
    const kind = task && kindOf(task.text).kind;
    const scores = scoresByKind.get(kind) ?? expectedAccuracies(stored, kind);
    scoresByKind.set(kind, scores);
    const suitsTask = (name: string): boolean => {
      const worker = this.#workers.get(name);
      return (
        (!task?.images?.length || Boolean(worker?.seesImages)) &&
        (!task?.output?.tools || Boolean(worker?.model.traits.tools))
      );
    };
    return {
      score: (worker) => scores.get(worker),
      meanUsd: (worker) => profiles.get(worker)?.measured?.usd ?? undefined,
      summary(worker) {
        const profile = profiles.get(worker);
        return profile && summarize(profile);
      },
      isOutclassed: (worker, rivals) =>
        rivals.some((rival) => {
          const [ours, theirs] = [profiles.get(rival), profiles.get(worker)];
          const ranksHigher = (scores.get(rival) ?? 0) > (scores.get(worker) ?? 0);
          return ours && theirs && ranksHigher && suitsTask(rival) && beats(ours, theirs);
        }),
    };
  }

  /** A domain that is measured again is replaced, so no task counts twice. */
  recordMeasurements(byWorker: ReadonlyMap<string, readonly ProfileCounts[]>): Promise<void> {
    return this.#change(byWorker, (profile, tallies) => {
      const renewed = new Set(tallies.map(({ domain }) => domain));
      profile.tallies = [...profile.tallies.filter(({ domain }) => !renewed.has(domain)), ...tallies];
    });
  }

  /** A later verdict on a reply replaces an earlier one. */
  recordVerdicts(byWorker: Iterable<readonly [string, Verdict]>): Promise<void> {
    return this.#change(byWorker, (profile, verdict) => {
      const others = profile.verdicts.filter(({ of }) => of !== verdict.of);
      profile.verdicts = [...others, verdict].slice(-VERDICTS_KEPT);
    });
  }

  async #change<T>(
    byWorker: Iterable<readonly [string, T]>,
    apply: (profile: StoredProfile, value: T) => void,
  ): Promise<void> {
    await this.#file.update((all) => {
      for (const [name, value] of byWorker) {
        const worker = this.#workers.get(name);
        if (worker) apply((all[identityOf(worker)] ??= { tallies: [], verdicts: [] }), value);
      }
    });
    this.#snapshot = undefined;
  }

  #current(): Snapshot {
    const stamp = this.#file.stamp();
    if (this.#snapshot?.stamp === stamp) return this.#snapshot;
    const snapshot: Snapshot = { stamp, stored: new Map(), profiles: new Map(), scoresByKind: new Map() };
    let all: StoredProfiles = {};
    try {
      all = this.#file.read();
    } catch (error) {
      snapshot.fault = messageOf(error);
    }
    for (const [name, worker] of this.#workers) {
      const found = all[identityOf(worker)];
      snapshot.stored.set(name, found ?? { tallies: [], verdicts: [] });
      if (found) snapshot.profiles.set(name, toProfile(found, worker.pricing));
    }
    this.#snapshot = snapshot;
    return snapshot;
  }
}
