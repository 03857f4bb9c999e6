import { titleOf, type RabbitPolicy } from "./definitions.ts";

/** What JavaScript would read otherwise than Erlang does, without refusing it. */
const FOREIGN_SYNTAX = /\\[AaEeGHhKNPpQRVvXZz]|\[:\^?[a-z]+:\]/;

/** The policies of a file. As in RabbitMQ, only the matching one with the highest priority applies to anything. */
export class Policies {
  readonly #ranked: { policy: RabbitPolicy; pattern: RegExp | undefined }[];
  readonly #used = new Set<RabbitPolicy>();

  constructor(policies: readonly RabbitPolicy[]) {
    this.#ranked = policies
      .toSorted((left, right) => right.priority - left.priority)
      .map((policy) => ({ policy, pattern: compile(policy.pattern) }));
  }

  /** `targets` are the values of `apply-to` that take it in, beside `all`. */
  find(vhost: string, name: string, targets: readonly string[]): RabbitPolicy | undefined {
    const found = this.#ranked.find(
      ({ policy, pattern }) =>
        policy.vhost === vhost && ["all", ...targets].includes(policy["apply-to"]) && pattern?.test(name),
    )?.policy;
    if (found) this.#used.add(found);
    return found;
  }

  /** After everything has been looked up. */
  notices(): string[] {
    return this.#ranked.map(({ policy, pattern }) => {
      const title = titleOf("policy", policy.name, policy.vhost);
      if (!pattern) return `${title}: left out, since its pattern cannot be read; check what it should match`;
      if (!this.#used.has(policy)) return `${title}: left out, since it applies to nothing that is imported`;
      return `${title}: folded into what it matches now, and will not apply to what is declared later`;
    });
  }
}

function compile(pattern: string): RegExp | undefined {
  if (FOREIGN_SYNTAX.test(pattern.replaceAll("\\\\", ""))) return undefined;
  try {
    return new RegExp(pattern);
  } catch {
    return undefined;
  }
}
