import { Brokers } from "../backup/brokers.ts";
import { BackupError } from "../backup/failures.ts";
import type { Client } from "../client/client.ts";
import { explainFailure } from "../client/failures.ts";
import { AdminManager } from "../model/admin-manager.ts";
import { BrokerError } from "../model/errors.ts";
import { adminAccess } from "./admin-access.ts";
import type { AdminFlags } from "./admin-options.ts";
import { CommandError } from "./command-error.ts";

const USER_INFO = "$SYS.REQ.USER.INFO";

/** The admin API, for the cluster and the account that a client is logged in to. */
export class AccountAdmin extends AdminManager {
  readonly account: string;
  readonly #brokers: Brokers;

  private constructor(brokers: Brokers, account: string) {
    super();
    this.#brokers = brokers;
    this.account = account;
  }

  static async open(client: Client, flags: AdminFlags): Promise<AccountAdmin> {
    if (!client.server.isMillrace) throw new CommandError(`${client.address} is no Millrace broker, so it has none.`);
    const access = await adminAccess(flags);
    if (!access)
      throw new CommandError("They need the admin API; give --admin-token or MILLRACE_ADMIN_TOKEN, and --admin.");
    const opened = new AccountAdmin(new Brokers(access), await accountOf(client));
    // The two addresses are given apart, and the default of one may lead to another cluster.
    const { brokers } = await opened.cluster();
    if (brokers.some(({ name }) => name === client.server.name)) return opened;
    throw new CommandError(`--admin leads to another cluster than that of ${client.address}.`);
  }

  async call<Reply>(method: string, pattern: string, names: object = {}, body?: object): Promise<Reply> {
    try {
      return await this.#brokers.call(method, pattern, { account: this.account, ...names }, body);
    } catch (error) {
      if (!(error instanceof BackupError)) throw error;
      throw error.cause instanceof BrokerError ? error.cause : new CommandError(error.message);
    }
  }
}

async function accountOf(client: Client): Promise<string> {
  try {
    return (await client.request<{ data: { account: string } }>(USER_INFO)).data.account;
  } catch (error) {
    const explanation = explainFailure(error);
    if (explanation === undefined) throw error;
    throw new CommandError(`The login's account is unknown, since a request to ${USER_INFO} failed. ${explanation}`);
  }
}
