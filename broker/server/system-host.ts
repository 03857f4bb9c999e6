import type { Host } from "../host/host.ts";
import { systemClock } from "../host/system-clock.ts";
import { systemDisk } from "../host/system-disk.ts";
import { systemNetwork } from "../host/system-network.ts";
import { systemRandom } from "../host/system-random.ts";

export const systemHost: Host = { clock: systemClock, random: systemRandom, disk: systemDisk, network: systemNetwork };
