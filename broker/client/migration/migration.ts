import { setTimeout as delay } from "node:timers/promises";
import { ClientFailure } from "../failures.ts";
import { closed, isClosed, isMirroring, mirroring, promoted, reopened, type Destination } from "./configs.ts";
import { describeProgress, isReached, markOf, progressTo, type Mark, type Progress } from "./progress.ts";
import { Refusal, type Side, type WireInfo } from "./side.ts";

const POLL_MS = 250;
const PROGRESS_EVERY_MS = 2000;
/** A closed origin may still store what was on its way, and its consumers may be finishing. */
const QUIET_MS = 1000;

export interface MigrationOptions extends Destination {
  /** How long a copy may stand still, and how long the origin may stay closed without coming to rest. */
  waitMs: number;
  note(line: string): Promise<void>;
}

/** Moves streams by mirroring them. It keeps no state, so it may be interrupted anywhere and run again. */
export class Migration {
  readonly #origin: Side;
  readonly #destination: Side;
  readonly #options: MigrationOptions;

  constructor(origin: Side, destination: Side, options: MigrationOptions) {
    this.#origin = origin;
    this.#destination = destination;
    this.#options = options;
  }

  /** With no names it takes every stream. Returns those that are being copied, once they have what the origin had. */
  async copy(named: readonly string[]): Promise<string[]> {
    const all = await this.#origin.streamNames();
    const missing = named.find((name) => !all.includes(name));
    if (missing !== undefined) throw new ClientFailure(`The origin has no stream named ${missing}.`);
    const moves: { there: WireInfo; here: WireInfo | undefined }[] = [];
    for (const name of named.length > 0 ? new Set(named) : all) {
      const [there, here] = [await this.#origin.describe(name), await this.#destination.find(name)];
      const reason = reasonToLeave(there, here, named.length > 0);
      if (reason) await this.#note(name, reason);
      else moves.push({ there, here });
    }
    for (const { there, here } of moves)
      await this.#destination.put(here ? "UPDATE" : "CREATE", mirroring(there.config, this.#options));
    const names = moves.map(({ there }) => there.config.name);
    for (const name of names) await this.#catchUp(name);
    return names;
  }

  /** Closes the origin's streams to publishers, waits for the rest, and promotes the copies. */
  async cutOver(names: readonly string[], close: boolean): Promise<void> {
    const toReopen = new Set<string>();
    try {
      for (const name of close ? names : []) {
        const { config } = await this.#origin.describe(name);
        if (config.sealed) continue;
        toReopen.add(name);
        await this.#origin.put("UPDATE", closed(config)).catch((error: unknown) => {
          if (!(error instanceof Refusal)) throw error;
          if (!isClosed(config)) toReopen.delete(name);
          throw new ClientFailure(`${error.message} To cut over, stop the publishers and add --no-close.`);
        });
        await this.#note(name, "closed to publishers at the origin");
      }
      for (const [name, progress] of await this.#comeToRest(names)) {
        const { config } = await this.#origin.describe(name);
        // Unless it is refused, it may have happened, and then both ends would take publishes.
        const wasClosed = toReopen.delete(name);
        await this.#destination.put("UPDATE", promoted(config, this.#options)).catch((error: unknown) => {
          if (wasClosed && error instanceof Refusal) toReopen.add(name);
          else if (wasClosed) return this.#stayClosed(name, error);
          throw error;
        });
        await this.#noteMoved(name, progress);
      }
    } catch (error) {
      for (const name of toReopen) await this.#reopen(name);
      throw error;
    }
  }

  async #catchUp(name: string): Promise<void> {
    let mark = await markOf(this.#origin, name);
    let [last, changedMs, shownMs] = ["", 0, 0];
    for (; ; await delay(POLL_MS)) {
      const progress = await progressTo(mark, this.#origin, this.#destination, name);
      const text = describeProgress(progress);
      if (isReached(progress)) return this.#note(name, text);
      if (text !== last) [last, changedMs] = [text, Date.now()];
      if (Date.now() - changedMs > this.#options.waitMs)
        throw new ClientFailure(`The copy of ${name} stands still at ${text}.`);
      if (Date.now() - shownMs < PROGRESS_EVERY_MS) continue;
      shownMs = Date.now();
      await this.#note(name, text);
      mark = withoutLostConsumers(mark, await markOf(this.#origin, name));
    }
  }

  /** Until every copy is level with an origin that has not changed for a moment. */
  async #comeToRest(names: readonly string[]): Promise<Map<string, Progress>> {
    const deadlineMs = Date.now() + QUIET_MS + this.#options.waitMs;
    const seen = new Map<string, { state: string; sinceMs: number }>();
    const atRest = new Map<string, Progress>();
    for (; ; await delay(POLL_MS)) {
      let restless: string | undefined;
      for (const name of names) {
        // Time spent waiting for an answer is not time in which the origin was seen to be still.
        const askedMs = Date.now();
        const mark = await markOf(this.#origin, name);
        const progress = await progressTo(mark, this.#origin, this.#destination, name);
        const state = JSON.stringify([mark.lastSequence, [...mark.consumers]]);
        const before = seen.get(name);
        const sinceMs = before?.state === state ? before.sinceMs : Date.now();
        seen.set(name, { state, sinceMs });
        atRest.set(name, progress);
        if (askedMs - sinceMs < QUIET_MS) restless = `${name} is still in use at the origin; stop its clients`;
        else if (!isReached(progress)) restless = `the copy of ${name} is at ${describeProgress(progress)}`;
      }
      if (restless === undefined) return atRest;
      if (Date.now() > deadlineMs) throw new ClientFailure(`Nothing was cut over: ${restless}.`);
    }
  }

  async #noteMoved(name: string, { mark, lastSequence }: Progress): Promise<void> {
    await this.#note(name, `moved, and takes publishes after sequence ${lastSequence}`);
    for (const [consumer, { floor, unacked }] of mark.consumers) {
      const again = unacked > 0 ? `; ${unacked} unacknowledged at the origin will come again` : "";
      await this.#note(name, `${consumer} goes on after sequence ${floor}${again}`);
    }
  }

  async #stayClosed(name: string, error: unknown): Promise<never> {
    await this.#note(name, "stays closed at the origin, since it may have moved; run this again");
    throw error;
  }

  async #reopen(name: string): Promise<void> {
    try {
      await this.#origin.put("UPDATE", reopened((await this.#origin.describe(name)).config));
      await this.#note(name, "open to publishers at the origin again");
    } catch (error) {
      await this.#note(name, `may still be closed at the origin. ${(error as Error).message}`);
    }
  }

  #note(stream: string, text: string): Promise<void> {
    return this.#options.note(`${stream}: ${text}`);
  }
}

/** Throws where going on would mix two streams, or not do what was asked for by name. */
function reasonToLeave({ config, state }: WireInfo, here: WireInfo | undefined, named: boolean): string | undefined {
  const { name } = config;
  if (config.mirror || config.sources?.length) {
    const reason = "copies from other streams, so create it anew once those have moved";
    if (named) throw new ClientFailure(`The stream ${name} ${reason}.`);
    return `left out: it ${reason}`;
  }
  if (!here || isMirroring(here.config)) return undefined;
  const bothSealed = config.sealed && here.config.sealed && here.state.last_seq === state.last_seq;
  if (!here.config.mirror && (isClosed(config) || bothSealed)) return "has moved already";
  throw new ClientFailure(
    `The destination has a stream ${name} that this command is not copying. Name the streams to move.`,
  );
}

/** A consumer may be deleted or set back while the copy runs. */
function withoutLostConsumers(mark: Mark, now: Mark): Mark {
  const consumers = [...now.consumers].flatMap(([name, stand]) => {
    const before = mark.consumers.get(name);
    return before ? [[name, before.floor < stand.floor ? before : stand] as const] : [];
  });
  return { ...mark, consumers: new Map(consumers) };
}
