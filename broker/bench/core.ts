import { Echo, Sender, Subscriber } from "./core-talkers.ts";
import { KEY_DIGITS } from "./digits.ts";
import { Lead } from "./lead.ts";
import { KEY, numberedBody, Outbox } from "./outbox.ts";
import { Keys, Payload } from "./payload.ts";
import { Requester, type Judge } from "./requester.ts";
import { newInbox, type Session } from "./session.ts";
import type { Run, Traffic } from "./workload.ts";

export interface Broadcasting extends Traffic {
  subscribers: number;
  /** Gives each subscriber this many filters with wildcards, of which one matches each message. */
  filters?: number;
}

/** Publishes without JetStream, and counts deliveries. `inFlight` is the lead over the slowest subscriber. */
export async function broadcasting(session: Session, subject: string, options: Broadcasting): Promise<Run> {
  const { subscribers, inFlight, messages = Infinity } = options;
  const keys = options.filters ? new Keys(options.filters) : undefined;
  const filters = keys ? Array.from({ length: keys.count }, (_, key) => wildcardFilter(subject, key)) : [subject];
  const payload = new Payload(options.bodyBytes);
  const template = { subject: keys ? `${subject}.a.${KEY}.b` : subject, body: numberedBody(payload), keys };
  const readers = await session.connectMany(subscribers, () => session.connect(session.entrance(), filters));
  const writer = await session.connect(session.entrance(), []);
  return async (meter) => {
    const lead = new Lead(meter, inFlight, subscribers, () => writer.turn());
    const sender = new Sender(new Outbox(template, inFlight), lead, meter, messages);
    meter.start(messages * subscribers);
    const received = readers.map((wire, position) =>
      wire.run(new Subscriber({ position, lead, meter, payload, keys })),
    );
    const sent = writer.run(sender).then(() => {
      lead.end();
      for (const wire of readers) wire.turn();
    });
    await session.conclude([...readers, writer], [...received, sent]);
  };
}

function wildcardFilter(subject: string, key: number): string {
  const token = String(key).padStart(KEY_DIGITS, "0");
  return `${subject}.${[`*.${token}.b`, `a.${token}.*`, `*.${token}.>`][key % 3]}`;
}

/** Sends requests to a responder on another connection. */
export async function requesting(session: Session, subject: string, traffic: Traffic): Promise<Run> {
  const { inFlight, messages } = traffic;
  const payload = new Payload(traffic.bodyBytes);
  const template = { subject, body: numberedBody(payload) };
  const judge: Judge = { isRight: (reply, number) => payload.numberIn(reply) === number };
  const inbox = newInbox();
  const responder = await session.connect(session.entrance(), [subject]);
  const asker = await session.connect(session.entrance(), [`${inbox}.*`]);
  return async (meter) => {
    const echo = new Echo(payload);
    const requester = new Requester({ template, inbox, judge, meter, inFlight, messages });
    meter.start(messages);
    const echoed = responder.run(echo);
    const asked = asker.run(requester).then(() => {
      echo.isNeeded = false;
      responder.turn();
    });
    await session.conclude([responder, asker], [echoed, asked]);
  };
}
