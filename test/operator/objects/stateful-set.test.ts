import { expect, test } from "vitest";
import { buildMembership } from "../../../operator/objects/membership.ts";
import { buildStatefulSet, storageOf } from "../../../operator/objects/stateful-set.ts";
import { resolveSettings } from "../../../operator/plan/settings.ts";
import type { BrokerCluster } from "../../../operator/resources.ts";
import { clusterOf, DEFAULTS, metadataOf } from "../fixtures.ts";

const FOUNDED = clusterOf({ status: { clusterId: "id" } });

function build(cluster: BrokerCluster, brokers: number) {
  const settings = resolveSettings(cluster.spec, DEFAULTS);
  return buildStatefulSet(cluster, { settings, brokers, credentialsDigest: "digest" });
}

test("founding and growing change the ConfigMap and leave the pod template alone", () => {
  const route = (ordinal: number) => `nats://millrace-events-${ordinal}.millrace-events-headless.shop.svc:6222`;
  expect(buildMembership(clusterOf(), 1).data).toEqual({ MILLRACE_ROUTES: route(0), MILLRACE_MAY_FOUND: "true" });
  expect(buildMembership(FOUNDED, 2).data).toEqual({
    MILLRACE_ROUTES: `${route(0)},${route(1)}`,
    MILLRACE_MAY_FOUND: "false",
  });
  expect(build(FOUNDED, 5).spec.template).toEqual(build(clusterOf(), 1).spec.template);
});

test("the claims' size and class can be read back", () => {
  const storage = { size: "50Gi", storageClassName: "fast" };
  const built = build(clusterOf({ spec: { deletionPolicy: "Retain", storage } }), 1);
  expect(storageOf({ ...built, metadata: metadataOf("millrace-events") })).toEqual(storage);
});
