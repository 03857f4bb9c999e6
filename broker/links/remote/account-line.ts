import { bytesOfText, Slice } from "../../model/bytes.ts";
import { Message } from "../../model/message.ts";
import type { Line } from "../../model/remote-contract.ts";
import type { AccountSpace } from "../../routing/account-space.ts";
import { Gate } from "../../routing/gate.ts";
import type { Subscriber } from "../../routing/recipients.ts";
import type { Publisher } from "../../routing/subject-space.ts";

const NO_RESPONDERS = "NATS/1.0 503\r\n\r\n";

/** Acts as a client of the stream's own account, which reaches other accounts through its imports. */
export function accountLine(space: AccountSpace): Line {
  const owner: Publisher = { waitFor() {} };
  const endings = new Set<() => void>();
  return {
    subscribe(subject, handler) {
      const filter = bytesOfText(subject);
      const subscriber: Subscriber = { owner, gate: new Gate(), receive: handler };
      const end = (): void => {
        if (endings.delete(end)) space.unsubscribe(filter, "", subscriber);
      };
      endings.add(end);
      space.subscribe(filter, "", subscriber);
      return end;
    },
    publish(subject, { body = "", reply = "", headers = {} }) {
      const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
      const block = lines.length > 0 ? `NATS/1.0\r\n${lines.join("")}\r\n` : "";
      if (space.publishFrom(owner, messageOf(subject, reply, block, body), false) || reply === "") return;
      space.deliver(Slice.ofText(reply), messageOf(reply, "", NO_RESPONDERS, ""));
    },
    close: () => endings.forEach((end) => end()),
  };
}

function messageOf(subject: string, reply: string, headers: string, body: string): Message {
  const texts = { subject: Slice.ofText(subject), reply: Slice.ofText(reply), payload: Slice.ofText(headers + body) };
  return Object.assign(new Message(), texts, { headerLength: headers.length });
}
