import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { formatAddress } from "../../../broker/model/address.ts";
import { ADMIN_TOKEN, eventually, startTestBroker } from "../../support/brokers.ts";
import { TestAuthority } from "../../support/certificates.ts";
import { builtProgram } from "../../support/program.ts";
import { scratchDirectory } from "../../support/scratch.ts";
import { launch, ON_ANY_PORT, serving } from "../cli/running.ts";

const program = builtProgram();
const authority = await TestAuthority.create();
const { ca } = authority;

test("watch_config follows certificates and includes, and a wrong file changes nothing", async () => {
  const next = await TestAuthority.create("Next CA");
  const [first, second] = [await authority.issue(), await next.issue()];
  const cwd = await scratchDirectory({
    "js.conf": "watch_config: true, http_port: -1, tls { cert_file: cert.pem, key_file: key.pem }\ninclude more.conf",
    "more.conf": "authorization { token: one }",
    "cert.pem": first.cert,
    "key.pem": first.key,
  });
  const { child, connect } = await serving([program.natsServer, "-c", "js.conf", ...ON_ANY_PORT], { cwd });
  const early = await connect({ token: "one", tls: { ca } });

  await writeFile(join(cwd, "cert.pem"), second.cert);
  await child.printed(/Failed to reload.*is not the key/);
  await connect({ token: "one", tls: { ca } });
  await writeFile(join(cwd, "key.pem"), second.key);
  await eventually(() => connect({ token: "one", tls: { ca: next.ca } }));
  await early.flush();

  await writeFile(join(cwd, "more.conf"), "authorization { token: two }");
  await eventually(() => connect({ token: "two", tls: { ca: next.ca } }));

  // Under this name, launchers read it without a token.
  const [, admin] = await child.printed(/Starting http monitor on (\S+)/);
  expect(await (await fetch(`http://${admin}/varz`)).json()).toMatchObject({ auth_required: true, tls_required: true });
});

test("the commands connect over TLS, or say what is missing", async () => {
  const tls = await authority.tlsConfig({ verify: true }, { hosts: ["127.0.0.1"] });
  const server = await startTestBroker({
    clients: { tls: { ...tls, required: true, firstWaitMs: 0 } },
    admin: { tls: await authority.tlsConfig() },
  });
  const cwd = await scratchDirectory({ ca, ...(await authority.issue()) });
  const NATS_URL = server.url.replace("nats:", "tls:");
  const run = (args: string, env = {}) =>
    launch([program.millrace, ...args.split(" ")], { cwd, env: { NATS_URL, ...env } }).ended;
  const refusal = (advice: string) => ({ code: 1, stderr: expect.stringContaining(advice) });
  const admin = `--admin https://${formatAddress(server.broker.adminAddress!)} --admin-token ${ADMIN_TOKEN}`;

  expect(
    await Promise.all([
      run("pub a b --tlscert cert --tlskey key", { NATS_CA: "ca" }),
      run("pub a b"),
      run("pub a b --tlsca ca --timeout 1s"),
      run("pub a b --tlsca ca --tlsfirst"),
      run(`backup create saved ${admin}`, { NODE_EXTRA_CA_CERTS: "ca" }),
      run(`backup create other ${admin} --tlsca ca`),
      run(`backup create other ${admin} --tlsca missing`),
      run(`cluster status ${admin}`, { NATS_CA: "ca" }),
      run(`cluster status ${admin}`),
    ]),
  ).toMatchObject([
    { code: 0 },
    refusal("--tlsca"),
    refusal("--tlscert"),
    refusal("leave out --tlsfirst"),
    { code: 0 },
    { code: 0 },
    refusal("millrace: --tlsca: cannot read missing"),
    { code: 0, stdout: expect.stringContaining("is healthy") },
    refusal("--tlsca"),
  ]);
});
