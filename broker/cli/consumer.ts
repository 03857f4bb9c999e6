import { Command } from "commander";
import { clientCommand, positiveCount, withClient, type ConnectionFlags } from "./client-options.ts";
import { CommandError } from "./command-error.ts";
import { printMessage, RAW_HELP } from "./print-message.ts";

interface NextFlags extends ConnectionFlags {
  count: number;
  ack: boolean;
  raw?: boolean;
}

export function consumerCommand(): Command {
  const next = clientCommand("next")
    .description("take a pull consumer's next message, print it and acknowledge it")
    .argument("<stream>")
    .argument("<consumer>")
    .option("--count <number>", "take up to this many", positiveCount, 1)
    .option("--no-ack", "leave them to be delivered again")
    .option("--raw", RAW_HELP)
    .action(takeNext);
  return new Command("consumer").description("read through consumers").addCommand(next);
}

function takeNext(stream: string, consumer: string, flags: NextFlags): Promise<void> {
  return withClient(flags, async (client) => {
    let taken = 0;
    for await (const delivery of client.pull(stream, consumer, flags.count)) {
      const attempt = delivery.deliveryCount > 1 ? `, delivery ${delivery.deliveryCount}` : "";
      await printMessage(`sequence ${delivery.sequence}${attempt}`, delivery, flags.raw);
      if (flags.ack) await delivery.acknowledge();
      taken++;
    }
    if (taken === 0) throw new CommandError(`No message arrived for ${consumer} within ${flags.timeout}.`);
  });
}
