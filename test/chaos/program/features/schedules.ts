import { faultOfFirings, type Firing } from "../../../simulator/firings.ts";
import { numberOf } from "../ledger.ts";
import { readStream } from "../reading.ts";
import { REMEMBERS_IDS, type Crew, type Scenario } from "./crew.ts";

const STREAM = "PLANS";
/** The first schedules repeat, and the others fire once. */
const REPEATING = 3;

/** A schedule fires once for each of its times, and never early. */
export class Schedules implements Scenario {
  readonly #crew: Crew;
  /** By number. */
  readonly #atMs: (number | undefined)[] = [];

  constructor(crew: Crew) {
    this.#crew = crew;
  }

  async start(): Promise<void> {
    const crew = this.#crew;
    await crew.bed.addStream({ ...REMEMBERS_IDS, name: STREAM, subjects: [`${STREAM}.>`], allow_msg_schedules: true });
    crew.publish((number) => {
      const atMs = number < REPEATING ? undefined : Date.now() + ((number * 37) % 1500);
      this.#atMs[number] = atMs;
      const pattern = atMs ? `@at ${new Date(atMs).toISOString()}` : ["@every 1s", "* * * * * *"][number % 2];
      return {
        subject: `${STREAM}.plan.${number}`,
        fields: { "Nats-Schedule": pattern, "Nats-Schedule-Target": `${STREAM}.fired.${number}` },
      };
    });
  }

  async finish(): Promise<void> {
    const crew = this.#crew;
    const { streams } = crew.bed.manager;
    const endMs = Date.now();
    for (let number = 0; number < REPEATING; number++) {
      await crew.untilTrue(`schedule ${number} fires again`, async () => {
        const last = await streams.getMessage(STREAM, { last_by_subj: `${STREAM}.fired.${number}` });
        return last !== null && last.time.getTime() > endMs;
      });
    }
    await crew.untilTrue("every single schedule has fired", async () => {
      const { state } = await streams.info(STREAM, { subjects_filter: `${STREAM}.plan.*` });
      return Object.keys(state.subjects ?? {}).length === REPEATING;
    });
    const firings = this.#atMs.map((): Firing[] => []);
    await readStream(crew.bed, STREAM, (message) => {
      const { subject, seq: sequence, headers, timestampNanos } = message;
      const number = numberOf(message.string());
      if (number === undefined) return crew.expect(false, `${STREAM} ${sequence} was changed`);
      if (subject !== `${STREAM}.fired.${number}`) return;
      const next = headers?.get("Nats-Schedule-Next") ?? "";
      firings[number].push({ sequence, timeMs: Number(timestampNanos / 1_000_000n), next });
    });
    for (const [number, atMs] of this.#atMs.entries()) {
      const fault = firings[number].length === 0 ? "never fired" : faultOfFirings({ atMs }, firings[number]);
      crew.expect(!fault, `schedule ${number} ${fault}`);
      crew.count(atMs ? "single firings" : "repeated firings", firings[number].length);
    }
  }
}
