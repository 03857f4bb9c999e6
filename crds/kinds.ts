import { ACCOUNT } from "./account.ts";
import { BROKER_CLUSTER } from "./broker-cluster.ts";
import { CONSUMER } from "./consumer.ts";
import { EXCHANGE } from "./exchange.ts";
import { KEY_VALUE } from "./key-value.ts";
import type { Kind } from "./kind.ts";
import { OBJECT_STORE } from "./object-store.ts";
import { QUEUE } from "./queue.ts";
import type { StoredKind } from "./stored.ts";
import { STREAM } from "./stream.ts";

export const STORED_KINDS: readonly StoredKind[] = [STREAM, KEY_VALUE, OBJECT_STORE];

export const KINDS: readonly Kind[] = [
  STREAM,
  CONSUMER,
  KEY_VALUE,
  OBJECT_STORE,
  EXCHANGE,
  QUEUE,
  ACCOUNT,
  BROKER_CLUSTER,
];
