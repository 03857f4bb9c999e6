import { JetStreamApiError, JetStreamError } from "@nats-io/jetstream";
import { errors } from "@nats-io/transport-node";

/** Its message is a sentence for the user. */
export class ClientFailure extends Error {}

export function hasNoResponders(error: unknown): boolean {
  return error instanceof errors.NoRespondersError || (error instanceof Error && hasNoResponders(error.cause));
}

export function explainConnectFailure(servers: readonly string[], error: Error): string {
  const where = servers.join(", ");
  if (!(error instanceof errors.AuthorizationError)) return `Cannot connect to ${where}: ${error.message}.`;
  return `The broker at ${where} refused the login; check NATS_USER and NATS_PASSWORD, or NATS_TOKEN.`;
}

/** Undefined for an error that is neither the broker's refusal, the network's failure nor the user's mistake. */
export function explainFailure(error: unknown): string | undefined {
  if (error instanceof ClientFailure) return error.message;
  if (error instanceof errors.TimeoutError) return "The broker did not answer in time; see --timeout.";
  if (error instanceof JetStreamApiError) return `The broker refused: ${error.message} (${error.code}).`;
  if (hasNoResponders(error)) return "The broker does not serve JetStream.";
  const isExpected = error instanceof JetStreamError || Object.values(errors).some((kind) => error instanceof kind);
  return isExpected ? `${(error as Error).message}.` : undefined;
}
