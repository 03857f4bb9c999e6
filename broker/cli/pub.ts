import { InvalidArgumentError, type Command } from "commander";
import type { Header } from "../client/client.ts";
import { clientCommand, withClient, type ConnectionFlags } from "./client-options.ts";
import { CommandError } from "./command-error.ts";
import { escapeLine, print } from "./terminal.ts";

interface PubFlags extends ConnectionFlags {
  header?: Header[];
  ack?: boolean;
}

export function pubCommand(): Command {
  return clientCommand("pub")
    .description("publish a message")
    .argument("<subject>")
    .argument("[body]", "read from standard input when left out")
    .option("-H, --header <name:value>", "add a header; repeatable", addHeader)
    .option("--ack", "wait until a stream has stored the message")
    .action(publish);
}

function addHeader(text: string, earlier: Header[] = []): Header[] {
  const colon = text.indexOf(":");
  if (colon < 1) throw new InvalidArgumentError("It must be NAME:VALUE.");
  return [...earlier, [text.slice(0, colon), text.slice(colon + 1).trim()]];
}

function publish(subject: string, text: string | undefined, flags: PubFlags): Promise<void> {
  return withClient(flags, async (client) => {
    const body = text === undefined ? await readInput(client.maxPayloadBytes) : Buffer.from(text);
    const message = { subject, headers: flags.header ?? [], body };
    if (!flags.ack) {
      await client.publish(message);
      return print(`Published ${body.length} bytes to ${escapeLine(subject)}\n`);
    }
    const { stream, seq, duplicate } = await client.store(message);
    return print(`${duplicate ? "Already stored" : "Stored"} in ${escapeLine(stream)} as sequence ${seq}\n`);
  });
}

async function readInput(limitBytes: number): Promise<Buffer> {
  if (process.stdin.isTTY) process.stderr.write("Type the body, then Ctrl-D.\n");
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    length += chunk.length;
    if (length > limitBytes)
      throw new CommandError(`The input is larger than the broker's max_payload, ${limitBytes}.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
