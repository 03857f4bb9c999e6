import { Endpoint } from "../../../broker/bench/endpoint.ts";
import { Wire, type Talker } from "../../../broker/bench/wire.ts";
import { LOOPBACK } from "../../support/ports.ts";

const BODY = "x".repeat(128);
const IN_FLIGHT = 1024;
const PULL_BATCH = IN_FLIGHT / 2;
const SILENCE_LIMIT_MS = 20_000;

async function converse(port: number, inbox: string, talker: Talker): Promise<void> {
  const wire = new Wire(new Endpoint({ server: `${LOOPBACK}:${port}`, timeoutMs: SILENCE_LIMIT_MS }), [inbox]);
  await wire.opened;
  await wire.run(talker);
}

/** Publishes as fast as acks come, on a raw socket. It ends only by failing, as it does at the first refusal. */
export function fill(port: number, stream: string): Promise<void> {
  const inbox = `acks.${stream}`;
  const frame = Buffer.from(`PUB ${stream} ${inbox} ${BODY.length}\r\n${BODY}\r\n`);
  const frames = Buffer.alloc(IN_FLIGHT * frame.length, frame);
  const ackStart = Buffer.from('{"stream"');
  let room = IN_FLIGHT;
  return converse(port, inbox, {
    speak(socket) {
      if (room > 0) socket.write(frames.subarray(0, room * frame.length));
      room = 0;
      return true;
    },
    hear({ bytes, bodyStart, bodyEnd }) {
      room++;
      if (ackStart.compare(bytes, bodyStart, bodyStart + ackStart.length) === 0) return;
      throw new Error(`a publish was answered with ${bytes.toString("utf8", bodyStart, bodyEnd)}`);
    },
  });
}

/** Pulls and acks in the same way. A status, such as that of a change of leader, ends it. */
export function drain(port: number, stream: string, consumer: string): Promise<void> {
  const inbox = `pulled.${stream}`;
  const request = JSON.stringify({ batch: PULL_BATCH });
  const pull = `PUB $JS.API.CONSUMER.MSG.NEXT.${stream}.${consumer} ${inbox} ${request.length}\r\n${request}\r\n`;
  let room = IN_FLIGHT;
  let output = "";
  return converse(port, inbox, {
    speak(socket) {
      for (; room >= PULL_BATCH; room -= PULL_BATCH) output += pull;
      if (output !== "") socket.write(output, "latin1");
      output = "";
      return true;
    },
    hear({ bytes, replyStart, replyEnd }) {
      room++;
      output += `PUB ${bytes.toString("latin1", replyStart, replyEnd)} 0\r\n\r\n`;
    },
  });
}
