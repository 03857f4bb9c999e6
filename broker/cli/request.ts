import type { Command } from "commander";
import { clientCommand, withClient, type ConnectionFlags } from "./client-options.ts";
import { CommandError } from "./command-error.ts";
import { positiveCount } from "./flag-values.ts";
import { BODY_HELP, HEADER_FLAG, readBody, type HeaderFlag } from "./message-input.ts";
import { printMessage, RAW_FLAG } from "./print-message.ts";
import { remark } from "./terminal.ts";

interface ReplyFlags extends ConnectionFlags, HeaderFlag {
  echo?: boolean;
  queue: string;
  count?: number;
}

export function requestCommand(): Command {
  return clientCommand("request")
    .alias("req")
    .description("send a request and print the first reply")
    .argument("<subject>")
    .argument("[body]", BODY_HELP)
    .option(...HEADER_FLAG)
    .option(...RAW_FLAG)
    .action(request);
}

export function replyCommand(): Command {
  return clientCommand("reply")
    .description("print the requests on a subject, and answer them")
    .argument("<subject>", "may have the wildcards * and >")
    .argument("[body]", "left out with --echo")
    .option("--echo", "answer with the request's own body and headers")
    .option(...HEADER_FLAG)
    .option("-q, --queue <group>", "share the requests with this queue group", "millrace-reply")
    .option("--count <number>", "exit after this many", positiveCount)
    .action(answer);
}

function request(
  subject: string,
  text: string | undefined,
  flags: ConnectionFlags & HeaderFlag & { raw?: boolean },
): Promise<void> {
  return withClient(flags, async (client) => {
    const body = await readBody(text, client.maxPayloadBytes);
    const startMs = performance.now();
    const reply = await client.call({ subject, headers: flags.header ?? [], body });
    await printMessage(`reply after ${(performance.now() - startMs).toFixed(1)} ms`, { ...reply, subject }, flags.raw);
  });
}

async function answer(subject: string, text: string | undefined, flags: ReplyFlags): Promise<void> {
  if ((text === undefined) === !flags.echo) throw new CommandError("Give either a body or --echo.");
  await withClient(flags, async (client) => {
    const requests = await client.subscribe(subject, { queue: flags.queue, max: flags.count });
    remark(`Answering on ${subject}`);
    let received = 0;
    for await (const message of requests) {
      await printMessage(`#${++received}`, message, false);
      if (!message.reply) continue;
      const { body, headers } = text === undefined ? message : { body: Buffer.from(text), headers: [] };
      // A request that cannot be answered must not end the service.
      await client
        .publish({ subject: message.reply, headers: [...headers, ...(flags.header ?? [])], body })
        .catch((error: Error) => remark(`Not answered: ${error.message}`));
    }
  });
}
