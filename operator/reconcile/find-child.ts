import type { Child } from "../objects/child.ts";
import { BUILT_IN } from "../kube/object-types.ts";
import { objectionTo } from "../plan/ownership.ts";
import { Blocked } from "../plan/verdict.ts";
import type { BrokerCluster, Live } from "../resources.ts";
import type { Context } from "./context.ts";

/** The live object of a child's name. Throws `Blocked` when it is someone else's. */
export async function findChild<Shape = object>(
  context: Context,
  cluster: BrokerCluster,
  child: Child,
): Promise<Live<Shape> | undefined> {
  const live = await context.api.find<Live<Shape>>(BUILT_IN[child.kind], child.metadata);
  const objection = live && objectionTo(child.kind, live, cluster);
  if (objection) throw new Blocked(objection);
  return live;
}
