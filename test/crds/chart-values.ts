import { z } from "zod";
import { duration, sharedCluster } from "../../crds/fields.ts";
import { podOverrides } from "../../crds/overrides.ts";
import { networkSources } from "../../operator/objects/network-policies.ts";
import { clusterDefaults } from "../../operator/plan/settings.ts";

const { imagePullPolicy } = clusterDefaults.shape;

const shipped = z.strictObject({ enabled: z.boolean(), labels: z.record(z.string(), z.string()) });

const monitoring = z.strictObject({
  podMonitor: shipped.extend({ interval: z.string().regex(/^(\d+m)?(\d+s)?$/) }).partial(),
  alerts: shipped.extend({ runbook: z.string().regex(/^[^#\s]+$/), without: z.array(z.string()) }).partial(),
  grafana: shipped.partial(),
});

const values = z.strictObject({
  global: z.unknown().optional().describe("Helm passes this to every subchart."),
  image: z.strictObject({
    repository: z.string().min(1),
    tag: z.union([z.string().min(1), z.int()]),
    pullPolicy: imagePullPolicy,
  }),
  installCRDs: z.boolean().optional(),
  namespaces: z.array(z.string().regex(/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/)),
  createDefaultCluster: z.boolean().optional(),
  sharedCluster: z.union([z.literal(""), sharedCluster]).optional(),
  networkPolicies: networkSources.omit({ operator: true }).extend({ enabled: z.boolean() }).optional(),
  monitoring: monitoring.partial().optional(),
  clusterDefaults: clusterDefaults.partial({ image: true, imagePullPolicy: true }),
  operator: z.strictObject({
    replicas: z.int().min(0),
    resync: duration,
    logLevel: z.enum(["debug", "info", "warn", "error"]),
    resources: z.record(z.string(), z.unknown()).optional(),
    pod: podOverrides.describe("Added to the operator's pods.").optional(),
  }),
});

/** Helm checks values against it, with none of the keywords that are for the API server or the reference. */
export function chartValuesSchema(): object {
  return z.toJSONSchema(values, {
    target: "draft-7",
    io: "input",
    override({ jsonSchema }) {
      for (const keyword of Object.keys(jsonSchema)) {
        if (keyword === "typeName" || keyword.startsWith("x-kubernetes-")) delete jsonSchema[keyword];
      }
    },
  });
}
