import type { BrokerView } from "../../admin/monitoring/view.ts";
import type { Host } from "../../host/host.ts";
import { Slice } from "../../model/bytes.ts";
import { bodyTextOf, type Message } from "../../model/message.ts";
import type { Member } from "../../routing/account-registry.ts";
import type { AccountSpace } from "../../routing/account-space.ts";
import type { Router } from "../../routing/router.ts";
import type { Publisher } from "../../routing/subject-space.ts";
import { messageOf, timeOf, writeClient, writeClientTraffic, writePermissions, writeServer } from "./messages.ts";
import { isAddressed, refusal, serverRequests, type ServerRequest } from "./requests.ts";

const USER_INFO = "$SYS.REQ.USER.INFO";

export interface SystemOptions {
  router: Router;
  host: Pick<Host, "clock" | "random">;
  brokerId: string;
  view(): BrokerView;
}

/** The `$SYS` subjects: events and requests in the system account, and in every account a user's question who it is. */
export class SystemAccount {
  readonly #options: SystemOptions;
  /** By account, how to stop answering its users. */
  readonly #userInfos = new Map<string, () => void>();
  #space: AccountSpace | undefined;
  #stops: (() => void)[] = [];
  #sequence = 0;

  /** Follows the accounts from their next change on. */
  constructor(options: SystemOptions) {
    this.#options = options;
    options.router.accounts.observe({
      changed: () => this.#follow(),
      joined: (account, member) => this.#announce(account, member, "connect"),
      left: (account, member) => this.#announce(account, member, "disconnect"),
    });
  }

  #follow(): void {
    const { router } = this.#options;
    const { accounts } = router;
    for (const [account, stop] of this.#userInfos) {
      if (accounts.find(account)) continue;
      stop();
      this.#userInfos.delete(account);
    }
    for (const { name } of accounts.definitions()) {
      if (this.#userInfos.has(name)) continue;
      const space = router.space(name);
      const stop = space.serve(USER_INFO, (message, publisher) => this.#tellUser(space, message, publisher));
      this.#userInfos.set(name, stop);
    }
    const name = accounts.systemAccount;
    const space = name !== undefined && accounts.find(name) ? router.space(name) : undefined;
    if (space === this.#space) return;
    for (const stop of this.#stops) stop();
    this.#space = space;
    this.#stops = space ? this.#subscribe(space) : [];
  }

  /** As a client does and no service can, so that requests come from every broker. */
  #subscribe(space: AccountSpace): (() => void)[] {
    return Object.entries(serverRequests(this.#options.brokerId)).map(([topic, answer]) =>
      space.listen(`$SYS.REQ.SERVER.${topic}`, (message) => this.#answer(space, message, answer)),
    );
  }

  #answer(space: AccountSpace, message: Message, answer: (request: ServerRequest) => object): void {
    const { router, host } = this.#options;
    if (message.reply.length === 0) return;
    const view = this.#options.view();
    const body = readBody(message);
    if (body && !isAddressed(view, body)) return;
    const reply = message.reply.clone();
    const server = this.#server();
    const fields = body
      ? answer({ view, accounts: router.accounts, server, body, nowMs: host.clock.nowMs() })
      : refusal(server, 400, "the request is not a JSON object");
    space.deliver(reply, messageOf(reply, fields));
  }

  #tellUser(space: AccountSpace, { reply }: Message, publisher: Publisher | undefined): void {
    const member = publisher as Member;
    if (reply.length === 0 || !this.#options.router.accounts.membersOf(space.account).has(member)) return;
    const { user, account } = member.report();
    const permissions = member.permissions && writePermissions(member.permissions.rules);
    space.deliver(reply, messageOf(reply, { server: this.#server(), data: { user, account, permissions } }));
  }

  #announce(account: string, member: Member, change: "connect" | "disconnect"): void {
    if (!this.#space) return;
    const { clock, random } = this.#options.host;
    const client = member.report();
    const event = {
      type: `io.nats.server.advisory.v1.client_${change}`,
      id: random.id(),
      timestamp: timeOf(clock.nowMs()),
      server: this.#server(),
      client: writeClient(client),
      ...(change === "disconnect" && { ...writeClientTraffic(client.traffic), reason: client.closed?.reason }),
    };
    this.#space.publish(messageOf(Slice.ofText(`$SYS.ACCOUNT.${account}.${change.toUpperCase()}`), event));
  }

  #server(): object {
    return writeServer(this.#options.view(), ++this.#sequence, this.#options.host.clock.nowMs());
  }
}

function readBody(message: Message): Record<string, unknown> | undefined {
  const text = bodyTextOf(message).trim();
  try {
    const body: unknown = JSON.parse(text || "{}");
    return typeof body === "object" && !Array.isArray(body) ? { ...body } : undefined;
  } catch {
    return undefined;
  }
}
