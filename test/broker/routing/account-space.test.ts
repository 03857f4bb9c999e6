import { expect, test, vi } from "vitest";
import { Slice } from "../../../broker/model/bytes.ts";
import { Message } from "../../../broker/model/message.ts";
import { Gate } from "../../../broker/routing/gate.ts";
import { Router } from "../../../broker/routing/router.ts";

const newRouter = () => new Router({ fraction: Math.random });

function messageTo(subject: string): Message {
  const message = new Message();
  message.subject.set(Slice.ofText(subject).region, 0, subject.length);
  return message;
}

function subscriber(receive: (message: Message) => void = () => {}) {
  return { owner: { waitFor() {} }, gate: new Gate(), receive };
}

test("a publish reaches subscribers and then services; a delivery only subscribers, under its own subject", () => {
  const space = newRouter().space("A");
  const seen: string[] = [];
  const end = space.serve("a.>", (message) => seen.push(`service ${message.subject.text()}`));
  space.subscribe(
    "a.*",
    "",
    subscriber((message) => seen.push(`client ${message.subject.text()}`)),
  );
  space.publish(messageTo("a.1"));
  space.deliver(Slice.ofText("a.2"), messageTo("stored"));
  end();
  space.publish(messageTo("a.3"));
  expect(seen).toEqual(["client a.1", "service a.1", "client stored", "client a.3"]);
});

test("of many subscribers to one subject, exactly those that stay get a message", () => {
  const space = newRouter().space("A");
  const reached: number[] = [];
  const crowd = Array.from({ length: 300 }, (_, number) => subscriber(() => reached.push(number)));
  for (const member of crowd) space.subscribe("a", "", member);
  const stays = (number: number) => number % 7 === 0;
  // In an order that is neither that of their arrival nor its reverse, and twice each.
  for (let step = 0; step < 600; step++) {
    const number = (step * 131) % 300;
    if (!stays(number)) space.unsubscribe("a", "", crowd[number]);
  }
  space.publish(messageTo("a"));
  expect(reached.sort((left, right) => left - right)).toEqual([...crowd.keys()].filter(stays));
});

test("accounts share nothing", () => {
  const router = newRouter();
  router.space("A").subscribe(">", "", subscriber());
  expect(["A", "B"].map((account) => router.space(account).hasListener(Slice.ofText("x")))).toEqual([true, false]);
});

test("a recipient may publish and unsubscribe without disturbing the delivery in progress", () => {
  const space = newRouter().space("A");
  const seen: string[] = [];
  const first = subscriber(() => {
    space.unsubscribe("outer", "", first);
    space.publish(messageTo("inner"));
  });
  space.subscribe("outer", "", first);
  for (const filter of ["outer", "inner"]) {
    space.subscribe(
      filter,
      "",
      subscriber((message) => seen.push(message.subject.text())),
    );
  }
  space.publish(messageTo("outer"));
  expect(seen).toEqual(["inner", "outer"]);
});

test("an exact listener is a literal subscription in the named group, and watchers hear of it", () => {
  const space = newRouter().space("A");
  const changed = vi.fn();
  const member = subscriber();
  space.watchExact("push", changed);
  space.subscribe("*", "", subscriber());
  expect([space.hasExactListener("push", ""), changed.mock.calls.length]).toEqual([false, 0]);
  space.subscribe("push", "q", member);
  expect([space.hasExactListener("push", ""), space.hasExactListener("push", "q")]).toEqual([false, true]);
  space.unsubscribe("push", "q", member);
  expect([space.hasExactListener("push", "q"), changed.mock.calls.length]).toEqual([false, 2]);
});

test("a service can take deliveries, and watchers hear of one on exactly their subject", () => {
  const space = newRouter().space("A");
  const target = Slice.ofText("push");
  const exact: boolean[] = [];
  const seen: string[] = [];
  space.watchExact("push", () => exact.push(space.hasExactService("push")));
  expect(space.hasService(target)).toBe(false);
  space.serve("*", (message) => seen.push(message.subject.text()));
  expect([space.hasService(target), space.hasExactService("push")]).toEqual([true, false]);
  space.deliverToAll(target, messageTo("stored"), undefined);
  space.serve("push", () => {})();
  expect({ seen, exact }).toEqual({ seen: ["stored"], exact: [true, false] });
});

test("congestion names the gate of a backlogged subscriber", () => {
  const space = newRouter().space("A");
  const slow = subscriber();
  space.subscribe("inbox.*", "", slow);
  expect(space.congestion(Slice.ofText("inbox.1"))).toBeUndefined();
  slow.gate.close();
  expect(space.congestion(Slice.ofText("inbox.1"))).toBe(slow.gate);
});
