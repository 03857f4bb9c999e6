import type { Binding } from "./amqp/topology.ts";
import type { Failure } from "./errors.ts";

/**
 * The API through which the operator reaches brokers. Bodies are the model's own types as JSON, and every request
 * carries the bearer token. An operator may be a release away from its brokers, so within a version things are only added.
 *
 * | Path                                           | Method           | Request        | Reply           |
 * | ---------------------------------------------- | ---------------- | -------------- | --------------- |
 * | /cluster                                       | GET              |                | `ClusterStatus` |
 * | /config                                        | GET              |                | `ConfigStatus`  |
 * | /accounts/:account/streams                     | GET              |                | `NameList`      |
 * | /accounts/:account/streams/:stream             | GET, PUT, DELETE | StreamDraft    | `StreamInfo`    |
 * | /accounts/:account/streams/:stream/consumers   | GET              |                | `NameList`      |
 * | …/streams/:stream/consumers/:consumer          | GET, PUT, DELETE | ConsumerDraft  | `ConsumerInfo`  |
 * | /accounts/:account/exchanges/:exchange         | GET, PUT, DELETE | Exchange       | `Exchange`      |
 * | /accounts/:account/bindings/:to/:destination   | GET              |                | `BindingList`   |
 * | /accounts/:account/bind, …/unbind              | POST             | Binding        |                 |
 *
 * A queue is a stream whose draft has `queue`. AMQP's names have one character for each byte, in paths too.
 */
export const ADMIN_PREFIX = "/admin/v1";

export const ADMIN_PATHS = {
  cluster: `${ADMIN_PREFIX}/cluster`,
  config: `${ADMIN_PREFIX}/config`,
  streams: `${ADMIN_PREFIX}/accounts/:account/streams`,
  stream: `${ADMIN_PREFIX}/accounts/:account/streams/:stream`,
  consumers: `${ADMIN_PREFIX}/accounts/:account/streams/:stream/consumers`,
  consumer: `${ADMIN_PREFIX}/accounts/:account/streams/:stream/consumers/:consumer`,
  exchange: `${ADMIN_PREFIX}/accounts/:account/exchanges/:exchange`,
  bindings: `${ADMIN_PREFIX}/accounts/:account/bindings/:to/:destination`,
  bind: `${ADMIN_PREFIX}/accounts/:account/bind`,
  unbind: `${ADMIN_PREFIX}/accounts/:account/unbind`,
} as const;

export const LIVENESS_PATH = "/healthz";
export const READINESS_PATH = "/readyz";
export const METRICS_PATH = "/metrics";

/** Room for the largest metadata (128 KiB), escaped, and a long list of subjects. */
export const MAX_ADMIN_BODY_BYTES = 1024 * 1024;

/** What an idle broker gives as its reason for not being ready. */
export const IN_MAINTENANCE = "the broker is idle for maintenance";

/** Of the broker that answers. */
export interface ConfigStatus {
  revision?: string;
  /** Why the last reload changed nothing, if so. */
  reloadFailure?: string;
}

export interface BindingList {
  bindings: Binding[];
}

export interface NameList {
  names: string[];
}

/** The body of every answer with a status of 400 or more. `refusal` is there when a `BrokerError` caused it. */
export interface AdminErrorBody {
  message: string;
  refusal?: { failure: Failure; detail: string };
}

/** Fills in a path's `:names`. */
export function adminPath(pattern: string, parameters: Readonly<Record<string, string>>): string {
  return pattern.replace(/:(\w+)/g, (_, name: string) => encodeURIComponent(parameters[name]));
}
