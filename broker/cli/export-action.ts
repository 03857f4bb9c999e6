import { exportManifests, type Inventory } from "../../crds/export/export.ts";
import { checkClusterFlag } from "../../crds/resource-check.ts";
import type { Client } from "../client/client.ts";
import { JetStreamAssets } from "../client/jetstream-assets.ts";
import { STREAM_PREFIX, streamNameOf } from "../model/amqp/queue.ts";
import { BACKUP_PATHS, type CatalogList } from "../model/backup-contract.ts";
import { BrokerError } from "../model/errors.ts";
import type { StreamConfig } from "../model/stream-config.ts";
import { AccountAdmin } from "./account-admin.ts";
import type { AdminFlags } from "./admin-options.ts";
import { withClient, type ConnectionFlags } from "./client-options.ts";
import { CommandError } from "./command-error.ts";
import { Progress } from "./progress.ts";
import { print, remark } from "./terminal.ts";

export type ExportFlags = ConnectionFlags & AdminFlags & { cluster?: string };

type Amqp = Omit<Inventory, "streams">;

const NO_AMQP: Amqp = { queues: [], exchanges: [], bindings: [] };

export async function exportStreams(chosen: readonly string[], flags: ExportFlags): Promise<void> {
  checkClusterFlag(flags.cluster);
  await withClient(flags, async (client) => {
    const all = await readStreams(new JetStreamAssets(client), chosen);
    const queues = new Set(all.flatMap(({ config }) => (isQueue(client, config) ? [config.name] : [])));
    const wantsAmqp = queues.size > 0 || (chosen.length === 0 && client.server.isMillrace && flags.adminToken);
    const amqp = wantsAmqp ? await readAmqp(client, flags, queues, chosen.length === 0) : NO_AMQP;
    const streams = all.filter(({ config }) => !queues.has(config.name));
    const { yaml, notices } = exportManifests({ streams, ...amqp }, flags.cluster);
    notices.forEach(remark);
    if (yaml === "") remark("There is nothing to export.");
    await print(yaml);
  });
}

/** The JetStream API does not say so, but no other stream lacks both subjects and something to copy under this prefix. */
function isQueue(client: Client, { name, subjects, mirror, retention, sources }: StreamConfig): boolean {
  const copies = mirror !== undefined || (sources !== undefined && retention !== "workqueue");
  return client.server.isMillrace && name.startsWith(STREAM_PREFIX) && subjects.length === 0 && !copies;
}

async function readStreams(assets: JetStreamAssets, chosen: readonly string[]): Promise<Inventory["streams"]> {
  const names = [...new Set(chosen.length > 0 ? chosen : await assets.streamNames())].sort();
  const streams: Inventory["streams"] = [];
  const progress = new Progress();
  progress.follow(() => `Read ${streams.length} of ${names.length} streams`);
  try {
    for (const name of names) {
      const found = await assets.findStream(name);
      if (found) streams.push({ ...found, consumers: await assets.consumers(name) });
      else if (chosen.length > 0) throw new CommandError(`There is no stream ${name}; millrace stream ls lists them.`);
    }
    return streams;
  } finally {
    progress.end();
  }
}

/** Without `whole`, only the queues that are kept in these streams, and their bindings. */
async function readAmqp(
  client: Client,
  flags: AdminFlags,
  streams: ReadonlySet<string>,
  whole: boolean,
): Promise<Amqp> {
  let account: string;
  let catalog: CatalogList;
  try {
    const admin = await AccountAdmin.open(client, flags);
    account = admin.account;
    catalog = await admin.call("GET", BACKUP_PATHS.catalog);
  } catch (error) {
    if (!(error instanceof CommandError || error instanceof BrokerError)) throw error;
    remark(`Skipped the queues (${streams.size}) and any exchanges. ${error.message}`);
    return NO_AMQP;
  }
  const own = <Item extends { account: string }>(items: Item[] = []): Item[] =>
    items.filter((item) => item.account === account);
  const queues = own(catalog.streams).flatMap(({ config }) =>
    config.queue && streams.has(config.name) ? [{ ...config, queue: config.queue }] : [],
  );
  const kept = new Set(queues.map(({ name }) => name));
  for (const name of streams) if (!kept.has(name)) remark(`stream ${name}: skipped, since it is no lasting queue.`);
  return {
    queues,
    exchanges: whole ? own(catalog.topology?.exchanges).map(({ exchange }) => exchange) : [],
    bindings: own(catalog.topology?.bindings)
      .map(({ binding }) => binding)
      .filter(({ to, destination }) => (to === "queue" ? kept.has(streamNameOf(destination)) : whole)),
  };
}
