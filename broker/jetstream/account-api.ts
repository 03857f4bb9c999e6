import { API_LEVEL } from "../model/compatibility.ts";
import type { ApiRequest, Endpoint } from "./endpoint.ts";

export const ACCOUNT_API: Endpoint[] = [{ subject: "INFO", type: "account_info", answer: accountInfo }];

/** Only the brokers' own memory and storage limit an account. */
const NO_LIMITS = {
  max_memory: -1,
  max_storage: -1,
  max_streams: -1,
  max_consumers: -1,
  max_ack_pending: -1,
  memory_max_stream_bytes: -1,
  storage_max_stream_bytes: -1,
  max_bytes_required: false,
};

async function accountInfo({ streams, options, counts }: ApiRequest): Promise<object> {
  const usage = await streams.usage();
  return {
    memory: usage.memoryBytes,
    storage: usage.storageBytes,
    reserved_memory: usage.reservedMemoryBytes,
    reserved_storage: usage.reservedStorageBytes,
    streams: usage.streams,
    consumers: usage.consumers,
    limits: NO_LIMITS,
    domain: options.domain || undefined,
    api: { level: API_LEVEL, total: counts.total, errors: counts.errors },
  };
}
