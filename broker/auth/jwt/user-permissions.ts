import { DEFAULT_RESPONSE_RULES, isValidRule, type Permissions, type SubjectRules } from "../../model/permissions.ts";
import { isPublishable } from "../../model/subjects.ts";
import { limitOf, type AccountClaims, type UserClaims, type UserTerms } from "./claims.ts";
import { ClaimError } from "./decode.ts";

/** That one rule of a template may turn into. */
const MAX_EXPANSIONS = 1024;

type Claimed = Pick<UserTerms, "pub" | "sub" | "resp">;
/** The rules that one stands for. */
export type Expansion = (rule: string) => string[];

/** Undefined where the claims say nothing. */
export function permissionsOf(
  { pub, sub, resp }: Claimed,
  expand: Expansion = (rule) => [rule],
): Permissions | undefined {
  if (!resp && [pub, sub].every(({ allow, deny }) => allow.length + deny.length === 0)) return undefined;
  return {
    publish: rulesOf(pub, "publish", expand),
    subscribe: rulesOf(sub, "subscribe", expand),
    responses: resp && {
      maxMessages: limitOf(resp.max) || DEFAULT_RESPONSE_RULES.maxMessages,
      expiresMs: limitOf(resp.ttl) / 1e6 || DEFAULT_RESPONSE_RULES.expiresMs,
    },
  };
}

/** Fills in `{{name()}}`, `{{tag(team)}}` and their kin. A tag that is missing leaves no rule. */
export function templateExpansion(user: UserClaims, account: AccountClaims): Expansion {
  return (rule) =>
    rule.split(/\{\{([^}]*)\}\}/).reduce(
      (heads, part, position) => {
        const tails = position % 2 === 0 ? [part] : valuesOf(part.trim().toLowerCase(), user, account);
        if (heads.length * tails.length > MAX_EXPANSIONS) throw new ClaimError("has too many tags for its scope");
        return heads.flatMap((head) => tails.map((tail) => head + tail));
      },
      [""],
    );
}

function valuesOf(call: string, user: UserClaims, account: AccountClaims): string[] {
  const [, ofAccount, field, tag] = /^(account-)?(name|subject|tag)\((.*)\)$/.exec(call) ?? [];
  if (!field) throw new ClaimError("has a scope whose template calls an unknown function");
  const { name, sub, nats } = ofAccount ? account : user;
  const tagged = nats.tags.filter((each) => each.startsWith(`${tag}:`)).map((each) => each.slice(tag.length + 1));
  const values = field === "tag" ? tagged : [field === "name" ? name : sub];
  // Whoever holds a scoped key chooses these, and must not widen the scope with them.
  if (values.some((value) => !isPublishable(value))) {
    throw new ClaimError(`has a ${field} that cannot be part of a subject`);
  }
  return values;
}

function rulesOf({ allow, deny }: Claimed["pub"], action: "publish" | "subscribe", expand: Expansion): SubjectRules {
  const [allowed, denied] = [allow.flatMap(expand), deny.map(expand)];
  if (denied.some((rules) => rules.length === 0)) throw new ClaimError("lacks a tag that a denial of its scope needs");
  if (![...allowed, ...denied.flat()].every((rule) => isValidRule(rule, action))) {
    throw new ClaimError(`has a ${action} permission that is not a subject`);
  }
  return { allow: allow.length > 0 ? allowed : undefined, deny: denied.flat() };
}
