import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { expect, onTestFinished, test } from "vitest";
import { headersOf } from "../jetstream/fixture.ts";
import { eventually } from "../support/brokers.ts";
import { Servers } from "../support/processes.ts";
import { Browsing, rowsOf, screenshot } from "./browser.ts";

const browsing = new Browsing();

async function start(brokers: number, login?: { user: string; pass: string }) {
  const args = login ? ["--user", login.user, "--pass", login.pass] : [];
  const servers = await Servers.start([browsing.program.millrace, "serve"], brokers, { monitored: true, args });
  const nc = await connect({ servers: servers.urls[0], ignoreClusterUpdates: true, ...login });
  onTestFinished(async () => {
    await nc.close();
    await servers.remove();
  });
  const [js, jsm] = [jetstream(nc), await eventually(() => jetstreamManager(nc))];
  const addStream = (name: string, config = {}) =>
    eventually(() =>
      jsm.streams.add({ name, subjects: [`${name.toLowerCase()}.>`], num_replicas: brokers, ...config }),
    );
  const addConsumer = async (stream: string, name: string, config = {}) => {
    await jsm.consumers.add(stream, { durable_name: name, ack_policy: "explicit", ...config });
    return js.consumers.get(stream, name);
  };
  return { servers, nc, js, jsm, addStream, addConsumer, url: (await servers.all[0].monitor("/")).url };
}

test("it ranks and explains consumers, follows traffic, and says which brokers a stream lacks", async () => {
  const { servers, nc, js, addStream, addConsumer, url } = await start(3);
  for (const name of ["ORDERS", "PAYMENTS"]) await addStream(name);
  await addConsumer("ORDERS", "invoices");
  await addConsumer("ORDERS", "audit", { filter_subject: "order.created" });
  const shipping = await (await addConsumer("ORDERS", "shipping")).consume({ callback: (message) => message.ack() });
  const ledger = await addConsumer("PAYMENTS", "ledger", { max_ack_pending: 1 });
  await Promise.all(Array.from({ length: 40 }, (_, id) => js.publish("payments.card", JSON.stringify({ id }))));
  for (let attempt = 0; attempt < 5; attempt++) (await ledger.next())!.nak();
  await ledger.next();
  let id = 0;
  const traffic = setInterval(() => {
    for (let left = 12 + 8 * Math.sin(id / 700); left > 0; left--)
      nc.publish("orders.created", JSON.stringify({ id: id++ }));
  }, 50);
  onTestFinished(() => clearInterval(traffic));

  const page = await browsing.open(url);
  await eventually(async () => {
    const rows = await rowsOf(page, "Consumers");
    const why = Object.fromEntries(rows.map(([name, , , , state, text]) => [name, `${state}: ${text}`]));
    expect(rows[0][0]).toBe("invoices");
    expect(why).toEqual({
      invoices: expect.stringMatching(/^stuck: .*no client has been pulling/),
      ledger: expect.stringMatching(/^stuck: Message 1 has been delivered 6 times/),
      audit: expect.stringMatching(/^stuck: Its filter order.created can match nothing/),
      shipping: expect.stringMatching(/^(moving|caught up)/),
    });
    const [orders, payments] = await rowsOf(page, "Streams");
    expect(Math.min(Number(orders[1]), Number(orders[2]))).toBeGreaterThan(0);
    expect(payments.slice(1, 5)).toEqual(["0", "0", "", "40"]);
    expect(payments[7].match(/leader|current/g)?.sort()).toEqual(["current", "current", "leader"]);
    const points = await page.getByRole("img", { name: "Bytes" }).first().locator("polyline").getAttribute("points");
    expect(points?.split(" ").length).toBeGreaterThan(5);
  });
  await screenshot(page, "dashboard");

  await page.getByRole("searchbox").fill("LEDG");
  await eventually(async () => expect((await rowsOf(page, "Consumers")).map(([name]) => name)).toEqual(["ledger"]));
  await page.getByRole("searchbox").fill("");
  await page.getByRole("region", { name: "Streams" }).getByRole("link", { name: "ORDERS" }).click();
  const chart = page.getByRole("figure", { name: "Size" });
  await eventually(async () => {
    const box = (await chart.locator(".u-over").boundingBox())!;
    await page.mouse.move(box.x + box.width - 2 - Math.random(), box.y + 20);
    expect(await chart.innerText()).toMatch(/size\s*[\d.]+ KiB/);
  });
  await page.getByText("orders.created").first().waitFor();
  await screenshot(page, "stream");

  clearInterval(traffic);
  await shipping.close();
  await page.getByRole("link", { name: "Overview" }).click();
  await Promise.all(servers.all.slice(1).map(({ child }) => child.kill()));
  await eventually(async () => {
    const quorum = "it needs 2 of its 3 brokers, and s0 cannot reach s1, s2";
    expect((await rowsOf(page, "Consumers")).map((row) => row[5])).toEqual(
      Array(4).fill(expect.stringContaining(quorum)),
    );
    expect((await rowsOf(page, "Streams"))[0][7]).toMatch(/^s0 waiting\s*s1 offline\s*s2 offline/);
    expect(await page.getByRole("region", { name: "Brokers" }).getByText("offline").count()).toBe(2);
  });
  await screenshot(page, "no-quorum");
  await page.setViewportSize({ width: 360, height: 740 });
  await screenshot(page, "phone");
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(360);
  const why = (await page.locator(".why").first().boundingBox())!;
  expect(why.x + why.width).toBeLessThanOrEqual(360);
  await servers.all[0].child.kill();
  await page.getByText("The broker does not answer. What you see is out of date.").waitFor();
});

test("it needs the clients' login, and then shows messages as text", async () => {
  const { js, addStream, url } = await start(1, { user: "ann", pass: "pä:ss" });
  const markup = `<img src=x onerror="document.title='ran'"><b>`;
  const stream = `<i&"'#?=`;
  await addStream(stream, { subjects: ["in.>"] });
  await Promise.all(Array.from({ length: 30 }, () => js.publish("in.plain", "filler")));
  await js.publish("in.<u>", markup, { headers: headersOf({ Note: markup }) });
  await js.publish("in.control", "a\u202eb\x1b[2J");
  await js.publish("in.binary", Buffer.from([0xff, 0, 1]));

  const page = await browsing.open(url);
  const logIn = async (password: string) => {
    await page.getByLabel("User").fill("ann");
    await page.getByLabel("Password or token").fill(password);
    await page.getByLabel("Password or token").press("Enter");
  };
  await logIn("wrong");
  await page.getByText("That login was refused.").waitFor();
  await screenshot(page, "login");
  await logIn("pä:ss");
  await page.getByRole("link", { name: stream }).click();
  const messages = async () =>
    (await rowsOf(page, "Messages")).map(([sequence, , subject, , content]) => [sequence, subject, content]);
  await eventually(async () => {
    expect((await messages()).slice(-3)).toEqual([
      ["31", "in.<u>", markup],
      ["32", "in.control", "a\\u202eb\\x1b[2J"],
      ["33", "in.binary", "ff 00 01"],
    ]);
  });
  await page.locator("summary", { hasText: "onerror" }).click();
  await page.getByText(`Note: ${markup}`).waitFor();
  expect([await page.locator("main :is(img, b, u, i)").count(), await page.title()]).toEqual([0, "Millrace"]);
  await page.emulateMedia({ colorScheme: "dark" });
  await screenshot(page, "messages");

  await page.getByRole("button", { name: "Older" }).click();
  await eventually(async () => expect((await messages())[0][0]).toBe("1"));
  expect(await messages()).toHaveLength(8);
  await page.getByRole("button", { name: "Newer" }).press("Enter");
  await eventually(async () => expect((await messages())[0][0]).toBe("9"));
  await page.getByLabel("Subject").fill("*.binary");
  await page.getByRole("button", { name: "Show" }).click();
  await eventually(async () => expect(await messages()).toEqual([["33", "in.binary", "ff 00 01"]]));

  await page.getByRole("button", { name: "Log out" }).click();
  await page.getByLabel("Password or token").waitFor();
  expect(await page.content()).not.toContain("in.binary");
});

test("it redrives chosen dead letters, and after a confirmation all of one consumer", async () => {
  const { js, jsm, addStream, addConsumer, url } = await start(1);
  await addStream("JOBS", { retention: "workqueue", metadata: { "millrace.dead_letter.subject": "dead.jobs" } });
  for (const [name, count] of [
    ["mail", 2],
    ["resize", 60],
  ] as const) {
    const consumer = await addConsumer("JOBS", name, { filter_subject: `jobs.${name}` });
    await Promise.all(Array.from({ length: count }, (_, id) => js.publish(`jobs.${name}`, JSON.stringify({ id }))));
    for await (const message of await consumer.fetch({ max_messages: count })) message.term();
  }
  const expectPending = (mail: number, resize: number) =>
    eventually(async () => {
      const consumers = await jsm.consumers.list("JOBS").next();
      expect(consumers.map(({ num_pending: pending }) => pending)).toEqual([mail, resize]);
    });

  const page = await browsing.open(url);
  await page.getByRole("link", { name: "Dead letters" }).click();
  await page.getByText("JOBS: Dead letters cannot leave (62 waiting)").waitFor();
  await addStream("DEAD");
  await page.getByRole("link", { name: "DEAD (62)" }).waitFor();
  await page.getByLabel("Select 1", { exact: true }).check();
  expect((await rowsOf(page, "Dead letters"))[0].slice(3)).toEqual([
    "rejected",
    "JOBS",
    "mail",
    "jobs.mail",
    "1",
    '{"id":0}',
  ]);
  await screenshot(page, "dead-letters");
  await page.getByRole("button", { name: "Redrive selected" }).click();
  await page.getByText("Sent back 1.").waitFor();
  await expectPending(1, 0);

  page.once("dialog", (dialog) => void dialog.dismiss());
  await page.getByRole("button", { name: "Redrive all of mail on JOBS" }).click();
  page.once("dialog", async (dialog) => {
    // One that dies while the question is open was not asked about.
    await js.publish("jobs.resize", "late");
    (await (await js.consumers.get("JOBS", "resize")).next())!.term();
    await eventually(async () => expect((await jsm.streams.info("DEAD")).state.last_seq).toBe(63));
    await dialog.accept();
  });
  await page.getByRole("button", { name: "Redrive all of resize on JOBS" }).click();
  await page.getByText("Sent back 60.").waitFor();
  await expectPending(1, 60);
  await eventually(async () => expect((await rowsOf(page, "Dead letters")).map((row) => row[1])).toEqual(["2", "63"]));

  // Where anybody gets in, a login may still show more.
  await page.getByRole("button", { name: "Log in" }).click();
  await page.getByLabel("Password or token").waitFor();
});
