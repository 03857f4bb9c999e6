import { Slice } from "../../model/bytes.ts";
import { textMessage, type Message } from "../../model/message.ts";
import type { Line } from "../../model/remote-contract.ts";
import type { AccountSpace } from "../../routing/account-space.ts";
import type { Publisher } from "../../routing/subject-space.ts";

const NO_RESPONDERS = "NATS/1.0 503\r\n\r\n";

/** Acts as a client of the stream's own account, which reaches other accounts through its imports. */
export function accountLine(space: AccountSpace): Line {
  const owner: Publisher = { waitFor() {} };
  const endings = new Set<() => void>();
  return {
    subscribe(subject, handler) {
      const unsubscribe = space.listen(subject, handler, owner);
      const end = (): void => {
        if (endings.delete(end)) unsubscribe();
      };
      endings.add(end);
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
  const message = textMessage(Slice.ofText(subject), headers + body, reply);
  message.headerLength = headers.length;
  return message;
}
