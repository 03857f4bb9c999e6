/** Why a connection is closed, with the text of its `-ERR`. Where that is empty, nats-server says nothing either. */
export const VIOLATIONS = {
  unknownOperation: "Unknown Protocol Operation",
  payloadTooLarge: "Maximum Payload Violation",
  controlLineTooLong: "maximum control line exceeded",
  unauthorized: "Authorization Violation",
  authenticationTimeout: "Authentication Timeout",
  stale: "Stale Connection",
  unknownProtocol: "invalid client protocol",
  noRespondersWithoutHeaders: "no responders requires headers support",
  tooManyConnections: "maximum connections exceeded",
  malformedArguments: "",
  malformedConnect: "",
  headersNotNegotiated: "",
  clientError: "",
} as const;

export type Violation = keyof typeof VIOLATIONS;
