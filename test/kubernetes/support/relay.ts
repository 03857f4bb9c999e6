import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, type AddressInfo } from "node:net";
import { run, TEST_LABEL } from "./programs.ts";

const PIPE = `
  const socket = require("net").connect(Number(process.argv[2]), process.argv[1]);
  socket.on("error", () => {}).on("close", () => process.exit());
  process.stdin.pipe(socket).pipe(process.stdout);`;

/**
 * For tests that run outside the cluster's network: a local port whose connections go to the Service from within a pod.
 * `kubectl port-forward` would tie itself to one broker, and end with it.
 */
export async function startRelay(namespace: string, service: URL): Promise<string> {
  const kubectl = ["--namespace", namespace];
  const container = {
    name: "relay",
    image: process.env.MILLRACE_IMAGE,
    command: ["sleep", "3600"],
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } },
  };
  const securityContext = { runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" } };
  const spec = { containers: [container], securityContext, terminationGracePeriodSeconds: 0 };
  const pod = { apiVersion: "v1", kind: "Pod", metadata: { name: "relay", labels: { [TEST_LABEL]: "true" } }, spec };
  await run("kubectl", [...kubectl, "apply", "-f", "-"], JSON.stringify(pod));
  await run("kubectl", [...kubectl, "wait", "--for=condition=Ready", "pod/relay", "--timeout=2m"]);

  const server = createServer((socket) => {
    const command = ["exec", "-i", "relay", "--", "node", "-e", PIPE, service.hostname, service.port];
    const pipe = spawn("kubectl", [...kubectl, ...command], { stdio: ["pipe", "pipe", "ignore"] });
    pipe.stdin.on("error", () => socket.destroy());
    socket.on("error", () => {}).on("close", () => pipe.kill());
    socket.pipe(pipe.stdin);
    pipe.stdout.pipe(socket);
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}
