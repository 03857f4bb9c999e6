import { randomInt } from "node:crypto";
import { bytesOfText, Slice, type ByteString } from "../model/bytes.ts";
import { ruleParts, type Permissions, type SubjectRules } from "../model/permissions.ts";
import { SubjectTree } from "../model/subject-tree.ts";
import { filterContains, filtersOverlap } from "../model/subjects.ts";

interface Rule {
  allows: boolean;
  filter: ByteString;
  /** Undefined holds in every queue group and outside them. */
  queues: ByteString | undefined;
}

/** Rules by subject. Without an `allow` list it has a rule for `>`, so a malformed subject is never allowed. */
class RuleSet {
  readonly rules: Rule[];
  /** Valid up to the count that `match` returned. */
  readonly matches: Rule[] = [];
  readonly #tree = new SubjectTree<Rule>(randomInt(2 ** 32));

  constructor({ allow = [">"], deny = [] }: SubjectRules) {
    this.rules = [...allow.map((text) => ruleOf(text, true)), ...deny.map((text) => ruleOf(text, false))];
    for (const rule of this.rules) this.#tree.insert(Slice.ofByteString(rule.filter), rule);
  }

  match(subject: Slice): number {
    return this.#tree.match(subject, this.matches);
  }

  allows(subject: Slice): boolean {
    const count = this.match(subject);
    let allowed = false;
    for (let position = 0; position < count; position++) {
      const { allows, queues } = this.matches[position];
      if (queues !== undefined) continue;
      if (!allows) return false;
      allowed = true;
    }
    return allowed;
  }

  allowsAll(filter: ByteString): boolean {
    const plain = this.rules.filter((rule) => rule.queues === undefined);
    return (
      plain.some((rule) => rule.allows && filterContains(rule.filter, filter)) &&
      !plain.some((rule) => !rule.allows && filtersOverlap(rule.filter, filter))
    );
  }
}

/** Whether a message on the subject must be kept from a subscription. */
export type Screen = (subject: Slice) => boolean;

/** A user's permissions, ready to be asked. Questions about one subject allocate nothing. */
export class Policy {
  readonly rules: Permissions;
  readonly #publish: RuleSet;
  readonly #subscribe: RuleSet;

  private constructor(rules: Permissions) {
    const { publish, subscribe = {}, responses } = rules;
    this.rules = rules;
    this.#publish = new RuleSet({ ...publish, allow: publish?.allow ?? (responses && []) });
    this.#subscribe = new RuleSet(subscribe);
  }

  /** Undefined when nothing is restricted. The rules must be valid. */
  static of(rules: Permissions | undefined): Policy | undefined {
    const restricts = (each: SubjectRules | undefined): boolean => each?.allow !== undefined || !!each?.deny?.length;
    if (!rules || !(restricts(rules.publish) || restricts(rules.subscribe) || rules.responses)) return undefined;
    return new Policy(rules);
  }

  mayPublish(subject: Slice): boolean {
    return this.#publish.allows(subject);
  }

  mayPublishAll(filter: string): boolean {
    return this.#publish.allowsAll(bytesOfText(filter));
  }

  maySubscribe(filter: string): boolean {
    return this.#subscribe.allowsAll(bytesOfText(filter));
  }

  /** A user must not make others write where it may itself neither read nor write. */
  mayAskForReply(subject: Slice): boolean {
    return this.#subscribe.allows(subject) || this.#publish.allows(subject);
  }

  /** A filter that is denied only in part is admitted, and gets a `screenFor`. */
  admitsSubscription(filter: ByteString, queue: ByteString): boolean {
    const rules = this.#subscribe;
    const count = rules.match(Slice.ofByteString(filter));
    const matches = rules.matches.slice(0, count);
    if (matches.some((rule) => !rule.allows && holdsIn(queue, rule))) return false;
    // To the tree, a `>` in the filter is one token, which a rule's `*` would cover.
    const allowing = matches.filter((rule) => rule.allows && filterContains(rule.filter, filter));
    // As in nats-server, naming queue groups for a subject rules out the other groups.
    const named = queue === "" ? [] : allowing.filter((rule) => rule.queues !== undefined);
    return (named.length > 0 ? named : allowing).some((rule) => holdsIn(queue, rule));
  }

  /** Undefined when nothing that the filter matches is denied. */
  screenFor(filter: ByteString, queue: ByteString): Screen | undefined {
    const rules = this.#subscribe;
    const denials = new Set(rules.rules.filter((rule) => !rule.allows && holdsIn(queue, rule)));
    if (![...denials].some((rule) => filtersOverlap(rule.filter, filter))) return undefined;
    return (subject) => {
      const count = rules.match(subject);
      for (let position = 0; position < count; position++) if (denials.has(rules.matches[position])) return true;
      return false;
    };
  }
}

function holdsIn(queue: ByteString, { queues }: Rule): boolean {
  return queues === undefined || (queue !== "" && filterContains(queues, queue));
}

function ruleOf(text: string, allows: boolean): Rule {
  const parts = ruleParts(bytesOfText(text));
  return { allows, filter: parts[0], queues: parts.at(1) };
}
