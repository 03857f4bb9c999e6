import type { ByteString } from "../model/bytes.ts";
import type { QueueLine } from "../service/queues.ts";
import { asAmqpError } from "./errors.ts";
import { Lease, type LeaseOwner } from "./lease.ts";
import type { Tenant } from "./tenant.ts";

/** The queues that one channel has used. */
export class Leases {
  readonly #tenant: Tenant;
  readonly #owner: LeaseOwner;
  readonly #byName = new Map<ByteString, Lease>();

  constructor(tenant: Tenant, published: LeaseOwner["published"]) {
    this.#tenant = tenant;
    this.#owner = {
      published,
      ended: (lease) => this.#byName.get(lease.settings.name) === lease && this.#byName.delete(lease.settings.name),
    };
  }

  find(name: ByteString): Lease | undefined {
    const known = this.#byName.get(name);
    if (known && !known.line.closed) return known;
    const line = this.#tenant.queues.find(name);
    return line && this.of(line, name);
  }

  of(line: QueueLine, name: ByteString): Lease {
    const known = this.#byName.get(name);
    const lease = known?.line === line ? known : new Lease(this.#tenant, line, this.#owner);
    this.#byName.set(name, lease);
    return lease;
  }

  /** Resolves when each queue has its messages back, has gone, or has no leader to take them yet. */
  async release(): Promise<void> {
    const leases = [...this.#byName.values()];
    this.#byName.clear();
    const failures = await Promise.all(leases.map((lease) => lease.release().catch((error: unknown) => error)));
    const bug = failures.find((error) => error && !asAmqpError(error));
    if (bug) this.#tenant.logger.error({ err: bug }, "Releasing a queue hit a bug");
  }
}
