import type { ByteString } from "../bytes.ts";
import { headerTextOf, type Content } from "../message.ts";
import { flagOf, numberOf, text, textOf, type FieldTable } from "./field-table.ts";
import type { Properties } from "./properties.ts";
import { MAX_SHORT_STRING } from "./wire.ts";

const CONTENT_TYPE = "Content-Type";
const HEADER_NAME = /^[!-9;-~]+$/;

/** Only what can be written as one line of text. */
export function natsHeadersOf({ contentType, headers = new Map() }: Properties): ByteString {
  const values = [...headers].map(
    ([name, field]) => [name, textOf(field) ?? numberOf(field) ?? flagOf(field)] as const,
  );
  const lines = [[CONTENT_TYPE, contentType] as const, ...values]
    .filter(([name, value]) => value !== undefined && HEADER_NAME.test(name) && !/[\r\n]/.test(String(value)))
    .map(([name, value]) => `${name}: ${value}\r\n`);
  return lines.length === 0 ? "" : `NATS/1.0\r\n${lines.join("")}\r\n`;
}

/** A header that is given several times becomes an array. */
export function propertiesOf(message: Content): Properties {
  const block = headerTextOf(message);
  const headers: FieldTable = new Map();
  let contentType: ByteString | undefined;
  for (const line of block.split("\r\n").slice(1)) {
    const colon = line.indexOf(":");
    if (colon <= 0 || colon > MAX_SHORT_STRING) continue;
    const [name, value] = [line.slice(0, colon), line.slice(colon + 1).replace(/^[ \t]+/, "")];
    const earlier = headers.get(name);
    if (name === CONTENT_TYPE && value.length <= MAX_SHORT_STRING) contentType = value;
    else if (earlier?.type === "A") earlier.items.push(text(value));
    else headers.set(name, earlier ? { type: "A", items: [earlier, text(value)] } : text(value));
  }
  return { contentType, headers: headers.size > 0 ? headers : undefined };
}
