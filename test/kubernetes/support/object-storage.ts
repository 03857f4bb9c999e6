import { Client } from "minio";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, vi } from "vitest";
import { Child } from "../../support/processes.ts";
import { NODE_ADDRESS } from "./node-address.ts";

const PORT = 8333;
export const BUCKET = "backups";
export const ENDPOINT = `http://${NODE_ADDRESS}:${PORT}`;
export const KEYS = { accessKey: "test-access-key", secretKey: "test-secret-key" };

/** SeaweedFS beside the cluster, with an empty bucket, for the tests of one suite. */
export function useObjectStorage(): void {
  let directory: string;
  let server: Child | undefined;
  beforeAll(async () => {
    directory = await mkdtemp(join(tmpdir(), "millrace-s3-"));
    const identities = [{ name: "test", credentials: [KEYS], actions: ["Admin", "Read", "Write", "List"] }];
    await writeFile(join(directory, "s3.json"), JSON.stringify({ identities }));
    const flags = {
      dir: directory,
      ip: NODE_ADDRESS,
      "master.telemetry": false,
      "master.volumeSizeLimitMB": 64,
      "volume.minFreeSpace": "100MiB",
      "volume.port": 8380,
      s3: true,
      "s3.port": PORT,
      "s3.port.iceberg": 0,
      "s3.config": join(directory, "s3.json"),
      "s3.localSocket": join(directory, "s3.sock"),
      "filer.localSocket": join(directory, "filer.sock"),
    };
    const args = Object.entries(flags).map(([name, value]) => `-${name}=${value}`);
    server = new Child(["weed", "server", ...args], { cwd: directory });
    await server.printed(/Start Seaweed S3 API Server/);
    const client = new Client({ endPoint: NODE_ADDRESS!, port: PORT, useSSL: false, region: "us-east-1", ...KEYS });
    await vi.waitFor(() => client.makeBucket(BUCKET), { timeout: 30_000, interval: 250 });
  });
  afterAll(async () => {
    await server?.kill();
    await rm(directory, { recursive: true, force: true });
  });
}
