import { RESTORE_MARKER } from "../model/backup-contract.ts";
import type { ConsumerConfig } from "../model/consumer-config.ts";
import { ignoreRefusal } from "../model/errors.ts";
import { holderOf, isLocal, originsOf } from "../model/origins.ts";
import type { Lead } from "./lead.ts";

const SWEEP_MS = 1000;

/** Deletes the consumers that keep this stream's messages for a mirror or source which is gone. */
export function sweepHolders(lead: Lead): void {
  const { consumers, watchers } = lead.leader.context;
  let sweeping = false;
  const sweep = async (): Promise<void> => {
    // Only a stream that has holders looks, and only into this broker's own catalog.
    for (sweeping = true; !lead.ended && consumers.holders.size > 0; await lead.pause(SWEEP_MS)) {
      await deleteOrphans(lead).catch(ignoreRefusal);
    }
    sweeping = false;
  };
  const start = (): void => {
    if (!sweeping) lead.run(sweep);
  };
  watchers.holders.push(start);
  start();
}

async function deleteOrphans(lead: Lead): Promise<void> {
  const orphans = (): ConsumerConfig[] =>
    [...lead.leader.context.consumers.holders].map(({ config }) => config).filter((config) => !isWanted(lead, config));
  const suspects = orphans();
  if (suspects.length === 0) return;
  // This broker's catalog may be older than the stream that copies.
  await lead.around.seat.request({ kind: "barrier" });
  for (const holder of orphans())
    if (suspects.includes(holder)) await lead.call("deleteConsumer", { consumer: holder.name });
}

function isWanted({ around, account, stream }: Lead, holder: ConsumerConfig): boolean {
  const { catalog } = around.seat;
  // The stream that copies may be restored after this one.
  if (catalog.find(RESTORE_MARKER.account, RESTORE_MARKER.stream) || catalog.streams.get(stream.id)?.restoring)
    return true;
  const { name, retention } = stream.definition.config;
  const copier = catalog.find(account, holder.copier as string)?.definition.config;
  if (!copier || retention === "limits") return false;
  return originsOf(copier).some(
    (origin) => origin.name === name && isLocal(origin) && holderOf(copier, origin) === holder.name,
  );
}
