import type { Credentials } from "../auth/authenticator.ts";
import { DEFAULT_ACCOUNT } from "../model/account.ts";
import { flag, flagOf, readTable, tableOf, text, textOf, type FieldTable } from "../model/amqp/field-table.ts";
import { WireReader, WireWriter } from "../model/amqp/wire.ts";
import { bytesOfText, textOfBytes, type ByteString } from "../model/bytes.ts";
import { AmqpError } from "./errors.ts";
import { MIN_FRAME_BYTES } from "./frames.ts";
import type { Method } from "./methods.ts";

export const OFFERED_TUNING: Method<"connection.tune"> = {
  name: "connection.tune",
  channelMax: 2047,
  frameMax: 128 * 1024,
  heartbeat: 60,
};

const CAPABILITIES = [
  "publisher_confirms",
  "exchange_exchange_bindings",
  "basic.nack",
  "consumer_cancel_notify",
  "connection.blocked",
  "consumer_priorities",
  "authentication_failure_close",
  "per_consumer_qos",
  "direct_reply_to",
];

/** What a client said of itself. */
export interface Introduction {
  credentials: Credentials;
  name: string;
  product: string;
  version: string;
  takesCancels: boolean;
  takesBlocks: boolean;
}

export function startOf(version: string, clusterName: string, takesCertificates: boolean): Method {
  const properties = tableOf({
    product: text("Millrace"),
    version: text(version),
    platform: text("Node.js"),
    cluster_name: text(bytesOfText(clusterName)),
    capabilities: { type: "F", table: new Map(CAPABILITIES.map((name) => [name, flag(true)])) },
  });
  const mechanisms = `PLAIN AMQPLAIN${takesCertificates ? " EXTERNAL" : ""}`;
  return { name: "connection.start", major: 0, minor: 9, properties, mechanisms, locales: "en_US" };
}

export function introductionOf({ properties, mechanism, response }: Method<"connection.start-ok">): Introduction {
  const capabilities = properties.get("capabilities");
  const can = (name: string): boolean => capabilities?.type === "F" && flagOf(capabilities.table.get(name)) === true;
  const [user, password] = loginOf(mechanism, response);
  return {
    credentials: credentialsOf(asText(user), asText(password)),
    name: asText(textOf(properties.get("connection_name"))),
    product: asText(textOf(properties.get("product"))),
    version: asText(textOf(properties.get("version"))),
    takesCancels: can("consumer_cancel_notify"),
    takesBlocks: can("connection.blocked"),
  };
}

/** A token or a bearer JWT comes as the password of no user. */
export function credentialsOf(user: string, password: string): Credentials {
  const secret = user === "" ? password : "";
  return { user, password: user === "" ? "" : password, token: secret, jwt: secret, nkey: "", signature: "" };
}

function loginOf(mechanism: ByteString, response: ByteString): (ByteString | undefined)[] {
  if (mechanism === "PLAIN") return response.split("\0").slice(1);
  if (mechanism === "EXTERNAL") return [];
  if (mechanism !== "AMQPLAIN")
    throw new AmqpError("COMMAND_INVALID", `unknown authentication mechanism '${mechanism}'`);
  // It is a table without its length.
  const writer = new WireWriter();
  writer.longString(response);
  const table: FieldTable = readTable(new WireReader(writer.output.take()));
  return [textOf(table.get("LOGIN")), textOf(table.get("PASSWORD"))];
}

/** A client's 0 leaves a limit to the broker. */
export function settleTuning({ channelMax, frameMax }: Method<"connection.tune-ok">): {
  channelMax: number;
  frameMax: number;
} {
  const tuning = { channelMax: channelMax || OFFERED_TUNING.channelMax, frameMax: frameMax || OFFERED_TUNING.frameMax };
  if (tuning.channelMax > OFFERED_TUNING.channelMax)
    throw new AmqpError(
      "NOT_ALLOWED",
      `negotiated channel_max = ${channelMax} is higher than ${OFFERED_TUNING.channelMax}`,
    );
  if (tuning.frameMax < MIN_FRAME_BYTES || tuning.frameMax > OFFERED_TUNING.frameMax)
    throw new AmqpError(
      "NOT_ALLOWED",
      `negotiated frame_max = ${frameMax} is not from ${MIN_FRAME_BYTES} to ${OFFERED_TUNING.frameMax}`,
    );
  return tuning;
}

export function vhostOf(account: string): ByteString {
  return account === DEFAULT_ACCOUNT ? "/" : bytesOfText(account);
}

export function asText(bytes: ByteString = ""): string {
  return textOfBytes(bytes);
}
