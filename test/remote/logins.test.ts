import { expect, test } from "vitest";
import { api, optionsOf, user } from "../broker/accounts/tenants.ts";
import { TestAuthority } from "../support/certificates.ts";
import { FILES, GUARDS, startGuarded } from "./guarded-origins.ts";
import { remoteKeys, Site, startMillrace } from "./sites.ts";

const guard = (name: string) => GUARDS.find((each) => each.name === name)!;

test.for(GUARDS)("a mirror copies from a remote with $name, and shows no secret", async (each) => {
  const [far, [near, broker]] = await Promise.all([startGuarded(each), startMillrace()]);
  await near.addMirror(far, each.fields);
  await near.expectLast(5);
  expect(await near.contents()).toEqual(await far.contents());
  const shown = [await near.info(), broker.log, await broker.monitor("/jsz?streams=true&config=true")];
  expect(JSON.stringify(shown)).not.toMatch(new RegExp(`hush-hush|PRIVATE KEY|${FILES.seed}`));
});

const { key: otherKey } = await (await TestAuthority.create()).issue();

test.for([
  ["a token", { token: "wrong" }, "the login was refused"],
  ["an nkey", { nkey: `SU${"A".repeat(56)}` }, "nkey is not a valid seed"],
  ["creds", { creds: FILES.seed }, "creds does not hold a user's JWT and seed"],
  ["a client certificate", { key: otherKey }, "key values mismatch"],
  ["TLS first", { cert: FILES.cert, key: otherKey }, "key values mismatch"],
  ["a domain", { domain: "west" }, "nothing answers $JS.west.API.STREAM.INFO.S"],
] as const)("a mirror says what is wrong with %s", async ([name, wrong, text]) => {
  const [far, [near]] = await Promise.all([startGuarded(guard(name)), startMillrace()]);
  await near.addMirror(far, { ...guard(name).fields, ...wrong });
  await near.expectError(text);
  expect((await near.info()).state.messages).toBe(0);
});

test("a user who may not read an account's stream cannot turn a remote into it by dropping the keys", async () => {
  const narrow = user("narrow", { publish: ["$JS.API.INFO", "$JS.API.STREAM.*.S"], subscribe: "_INBOX.>" });
  const options = await optionsOf(`authorization { users: [${user("wide")}, ${narrow}] }`);
  const [[far], [near]] = await Promise.all([startMillrace(), startMillrace(options, { user: "wide", pass: "p" })]);
  await far.addStream();
  await near.addMirror(far);
  const { nc } = await Site.at(near.url, { user: "narrow", pass: "p" });
  const { config } = await near.info();

  expect((await api(nc, "STREAM.UPDATE.S", { ...config, max_msgs: 9 })).config.max_msgs).toBe(9);
  expect((await api(nc, "STREAM.UPDATE.S", { ...config, metadata: {} })).error.description).toContain(
    "needs the permission to publish to $JS.far.API.CONSUMER.CREATE.S",
  );
  expect((await near.info()).config.metadata).toMatchObject(remoteKeys("far", { url: far.url }));
  await far.publish(1);
  await near.expectLast(1);
  expect((await api(near.nc, "STREAM.UPDATE.S", { ...config, metadata: {} })).error).toBeUndefined();
});
