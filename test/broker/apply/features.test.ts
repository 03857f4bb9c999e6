import { jetstream } from "@nats-io/jetstream";
import { Kvm } from "@nats-io/kv";
import { Agent } from "node:http";
import { join } from "node:path";
import { expect, test } from "vitest";
import { applyDesired, targetOf } from "../../../broker/apply/apply-desired.ts";
import { capReplicas } from "../../../broker/apply/desired.ts";
import { readManifests } from "../../../crds/manifests.ts";
import { AdminClient } from "../../../operator/brokers/admin-client.ts";
import { ADMIN_TOKEN, eventually, startTestBroker } from "../../support/brokers.ts";
import { REPOSITORY } from "../../support/program.ts";

const example = (name: string): string => join(REPOSITORY, `examples/${name}.yaml`);

test("through the admin API the examples work, and applying them again changes nothing", async () => {
  const broker = await startTestBroker();
  const admin = new AdminClient([broker.broker.adminAddress!], { token: ADMIN_TOKEN, agent: new Agent() });
  const read = await readManifests(["dead-letter", "schedules", "partitions", "mirrors"].map(example));
  const { desired } = capReplicas(read.desired, 1);
  for (const kind of ["created", "none"]) {
    for (const item of desired)
      expect((await applyDesired(targetOf(admin), item)).change, item.origin).toEqual({ kind });
  }

  const connection = await broker.connect();
  const client = jetstream(connection);
  const subjectIn = async (stream: string) => (await (await client.consumers.get(stream)).next())?.subject;
  await client.publish("jobs.a");
  (await (await client.consumers.get("jobs", "workers")).next())!.term();
  expect(await subjectIn("dead")).toBe("dead.jobs");

  await client.publish("reminders.plan.1", "", {
    schedule: { specification: { at: new Date() }, target: "reminders.due" },
  });
  expect((await (await client.consumers.get("reminders", "mailer")).next())?.subject).toBe("reminders.due");

  expect((await client.publish("clicks.ada.home")).stream).toMatch(/^clicks-[0-3]$/);
  expect(await admin.findConsumer("clicks", "sessions")).toMatchObject({ pending: 1 });

  await client.publish("sales.paid.7");
  expect([await subjectIn("sales-archive"), await subjectIn("ledger")]).toEqual(["sales.paid.7", "ledger.sale.7"]);
  await (await new Kvm(connection).open("prices")).put("tea", "3");
  const storefront = await new Kvm(connection).open("storefront");
  await eventually(async () => expect((await storefront.get("tea"))?.string()).toBe("3"));
});
