import { jetstream, type JsMsg } from "@nats-io/jetstream";
import type { Server } from "../../support/processes.ts";
import { REQUEST_TIMEOUT_MS, type TestBed } from "./test-bed.ts";

/** Reads a stream in order, up to what is its last message now. A `server` is made to serve it from its own files. */
export async function readStream(
  bed: TestBed,
  stream: string,
  take: (message: JsMsg) => void,
  server?: Server,
): Promise<void> {
  const connection = await bed.connect(server);
  const lead = async (): Promise<void> => server && bed.moveLeader(stream, server);
  await lead();
  const newest = await bed.until(`${stream} answers`, () =>
    bed.manager.streams.getMessage(stream, { last_by_subj: ">" }),
  );
  const last = newest?.seq ?? 0;
  let read = 0;
  while (read < last) {
    await bed.until(`${server?.name ?? "the leader"} serves sequence ${read + 1} of ${stream}`, async () => {
      const before = read;
      await lead();
      const reader = await jetstream(connection).consumers.get(stream, { opt_start_seq: read + 1 });
      const messages = await reader.consume({ max_messages: 2000 });
      const silence = setTimeout(() => messages.stop(), 5 * REQUEST_TIMEOUT_MS);
      for await (const message of messages) {
        silence.refresh();
        take(message);
        read = message.seq;
        if (read >= last) break;
      }
      clearTimeout(silence);
      if (read === before) throw new Error("nothing was delivered");
    });
  }
  await connection.close();
}
