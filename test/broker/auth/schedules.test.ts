import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { eventually } from "../../support/brokers.ts";
import { startConfigured } from "./configured.ts";

const ACCOUNTS = `accounts {
  home {
    jetstream: true
    users: [
      { user: root, password: p }
      { user: ann, password: p, permissions { publish: ["s.open.>"], subscribe: ["_INBOX.>", "s.seen"] } }
    ]
    exports: [{ service: "s.open.>" }]
    imports: [{ stream: { account: away, subject: "s.news" } }]
  }
  away {
    users: [{ user: guest, password: p }]
    exports: [{ stream: "s.news" }]
    imports: [{ service: { account: home, subject: "s.open.>" } }]
  }
}`;

async function start() {
  const broker = await startConfigured(ACCOUNTS, { streams: {} });
  const [root, ann, guest] = await Promise.all(
    ["root", "ann", "guest"].map((user) => broker.connect({ user, pass: "p" })),
  );
  const { streams } = await jetstreamManager(root);
  await streams.add({ name: "S", subjects: ["s.>"], allow_msg_schedules: true });
  const count = async () => (await streams.info("S")).state.messages;
  return { root: jetstream(root), ann: jetstream(ann), guest: jetstream(guest), count };
}

const daily = (target: string, source?: string) => ({ schedule: { specification: "@daily", target, source } });
const cancel = (scheduleSubject: string) => ({ cancelSchedule: { scheduleSubject } });

test("a schedule publishes, reads and cancels only where its user may", async () => {
  const { root, ann, count } = await start();
  await root.publish("s.theirs", "", daily("s.closed"));
  for (const [options, refusal] of [
    [daily("s.closed"), "names s.closed needs the permission to publish"],
    [daily("s.open.out", "s.secret"), "source s.secret needs the permission to subscribe"],
    [cancel("s.theirs"), "names s.theirs needs the permission to publish"],
  ] as const) {
    await expect(ann.publish("s.open.timer", "", options)).rejects.toThrow(refusal);
  }
  expect(await count()).toBe(1);
  await ann.publish("s.open.timer", "", daily("s.open.out", "s.seen"));
  await ann.publish("s.open.stop", "", cancel("s.open.timer"));
  expect(await count()).toBe(2);
});

test("an import gives another account no schedule", async () => {
  const { guest, count } = await start();
  await expect(guest.publish("s.open.timer", "", daily("s.closed"))).rejects.toThrow("of the stream's own account");
  // A stream import carries no answer back.
  for (const options of [daily("s.closed"), {}])
    await guest.publish("s.news", "", { ...options, timeout: 50 }).catch(() => {});
  await guest.publish("s.open.plain");
  await eventually(async () => expect(await count()).toBe(2));
});
