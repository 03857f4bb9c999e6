import type { Logger } from "pino";
import { formatAddress, type Address } from "../model/address.ts";
import { StartupError } from "../model/errors.ts";

/** Opens a listener and says so. Launchers made for nats-server read these words, and those of the failure. */
export async function announceListener(
  logger: Logger,
  purpose: "client connections" | "websocket clients" | "AMQP clients" | "route connections",
  wanted: Address,
  listen: () => Promise<Address>,
  scheme: string = "",
): Promise<Address> {
  let bound: Address;
  try {
    bound = await listen();
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const cause = code === "EADDRINUSE" ? "the port is already in use" : message;
    throw new StartupError(`Error listening on port ${formatAddress(wanted)} for ${purpose}: ${cause}.`);
  }
  logger.info(`Listening for ${purpose} on ${scheme}${formatAddress(bound)}`);
  return bound;
}
