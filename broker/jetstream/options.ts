import type { Logger } from "pino";
import type { Clock, Random } from "../host/host.ts";

export interface JetStreamOptions {
  clock: Clock;
  random: Random;
  logger: Logger;
  serverName: string;
  /** Empty on a lone broker. */
  clusterName: string;
  /** Empty for none. */
  domain: string;
}
