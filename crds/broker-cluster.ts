import { z } from "zod";
import { backupFields, backupRules, backupStatusFields } from "./backup.ts";
import * as field from "./fields.ts";
import { API_GROUP, type Kind } from "./kind.ts";
import { podOverrides, serviceOverrides } from "./overrides.ts";
import { orElse, withRules, type Validation } from "./rules.ts";
import { columnsWith, commonStatus } from "./status.ts";
import { tlsSettings } from "./tls.ts";
import { sizeBytes } from "./units.ts";

/** Its value names the pods, with commas between them, that idle with their volumes mounted. */
export const MAINTENANCE_ANNOTATION = `${API_GROUP}/maintenance`;
/** Its value is the id of a loss that the status reports. */
export const ACCEPT_LOSS_ANNOTATION = `${API_GROUP}/accept-loss`;
/** Each new value asks for a new CA and new secrets. */
export const ROTATE_ANNOTATION = `${API_GROUP}/rotate`;

const brokerCount = z.int().min(1).max(99);

const amounts = z.strictObject({
  cpu: field.cpu.optional().describe("A broker is one event loop, and gains little from more than 2."),
  memory: field.size.optional().describe("For caches, buffers and memory streams."),
  "ephemeral-storage": field.size.optional().describe("For the container's log."),
});

/** What a broker would refuse to reload is refused here, since a broker that restarted would not start with it. */
const MAX_PAYLOAD = "64Mi";

const messageSize = field.size
  .refine((size) => sizeBytes(size) <= sizeBytes(MAX_PAYLOAD), `must be at most ${MAX_PAYLOAD}`)
  .meta({
    "x-kubernetes-validations": [
      {
        rule: `!quantity(string(self)).isGreaterThan(quantity("${MAX_PAYLOAD}"))`,
        message: `must be at most ${MAX_PAYLOAD}`,
      },
    ],
  });

const HOST_RULE_PATTERN = /^(\*|(\*\.)?[-\w]+(\.[-\w]+)*|\[[0-9a-fA-F:]+\])(:[1-9][0-9]{0,4})?$/;

const config = z.strictObject({
  maxPayload: messageSize
    .optional()
    .describe(`The largest message that a client may publish. 1Mi by default, and at most ${MAX_PAYLOAD}.`),
  logLevel: z.enum(["trace", "debug", "info", "warn", "error"]).optional().describe("info by default."),
  maxConnections: z.int().min(1).optional().describe("Of clients. 65536 by default."),
  maxSubscriptions: z.int().min(1).optional().describe("Of one connection. No limit by default."),
  openMonitoring: z
    .enum(["totals", "metrics"])
    .optional()
    .describe(
      "What /metrics shows to anyone who reaches port 8222: sums, or also the names of accounts, streams and consumers. metrics where the chart has its PodMonitor, and otherwise totals.",
    ),
  maxFileStore: field.size.optional().describe("Disk for file streams. 90% of the volume by default."),
  maxMemoryStore: field.size
    .optional()
    .describe("Memory for memory streams. A quarter of the memory limit by default, or of the request. Restarts."),
  remotes: z
    .array(
      field.text("host", HOST_RULE_PATTERN, 260, "must be HOST or HOST:PORT, where HOST may be * or begin with *."),
    )
    .optional()
    .describe(
      "Where mirrors and sources may connect: HOST or HOST:PORT, with *.SUFFIX or * for many. Nowhere by default.",
    ),
  cacheSize: field.size
    .optional()
    .describe("Memory for messages read from disk. A sixteenth of the memory limit by default. Restarts."),
});

const amqp = z.strictObject({
  enabled: field.flag("Open the port 5672, with the clients' TLS and logins. An edit restarts the brokers."),
  maxMessageSize: messageSize
    .optional()
    .describe(`The largest message that an AMQP client may publish. 16Mi by default, and at most ${MAX_PAYLOAD}.`),
});

/** The fields that the chart's values give defaults to. */
export const clusterSettings = z.strictObject({
  minBrokers: brokerCount.optional().describe("The fewest brokers that it runs. `kubectl scale` sets it."),
  maxBrokers: brokerCount.optional().describe("The most brokers that it grows to for its streams."),
  image: z.string().min(1).optional().describe("The brokers' image. An edit restarts them, one at a time."),
  allowAnonymous: field.flag("Admit clients that have no credentials."),
  storage: z
    .strictObject({
      size: field.size
        .optional()
        .describe("The size of each claim. A larger one grows the claims in place; they cannot shrink."),
      storageClassName: z.string().max(253).optional().describe("The class of each claim."),
    })
    .optional()
    .describe("Each broker's volume."),
  resources: z
    .strictObject({
      requests: amounts.optional().describe("What each broker is guaranteed."),
      limits: amounts.optional().describe("What each broker may use."),
    })
    .optional()
    .describe("Each broker's resources. When set, it replaces the chart's as a whole."),
  config: config.optional().describe("Each broker's settings. An edit needs no restart, unless the field says so."),
  healAfter: field.duration
    .optional()
    .describe(
      "How long a broker may be away before its replicas are rebuilt elsewhere, and its pod, if stuck, is replaced. 5m by default, 0 for never. An edit restarts the brokers.",
    ),
  tls: tlsSettings.optional().describe("How clients connect. An edit needs no restart."),
  amqp: amqp.optional().describe("AMQP 0-9-1. Off by default."),
  pod: podOverrides.optional().describe("Added to the brokers' pods. An edit restarts them."),
  service: serviceOverrides.optional().describe("The clients' Service."),
});

const fields = clusterSettings.extend({
  deletionPolicy: field.deletionPolicy("the brokers' volume claims"),
  ...backupFields,
});

export type ClusterSettings = z.infer<typeof clusterSettings>;
export type BrokerClusterSpec = z.infer<typeof fields>;

const classOf = (spec: string): string =>
  `(has(${spec}.storage) ? ${orElse(`${spec}.storage.storageClassName`, '""')} : "")`;

const spec = withRules(fields, [
  {
    field: "storage",
    message: "cannot change its storageClassName",
    cel: `${classOf("self")} == ${classOf("oldSelf")}`,
  },
  {
    field: "maxBrokers",
    message: "must be at least minBrokers",
    cel: "!has(self.maxBrokers) || self.maxBrokers >= self.?minBrokers.orValue(1)",
    holds: (self) => self.maxBrokers === undefined || self.maxBrokers >= (self.minBrokers ?? 1),
  },
  ...backupRules,
]);

const status = commonStatus.extend({
  clusterId: z.string().optional().describe("Recorded once the brokers have founded their cluster."),
  brokers: z.int().optional().describe("How many pods it has."),
  readyBrokers: z.int().optional().describe("How many of them have joined and caught up."),
  volumeBytes: z.int().optional().describe("The size of its smallest claim."),
  selector: z.string().optional().describe("The label of its pods."),
  leader: z.string().optional().describe("The broker that leads the catalog."),
  image: z.string().optional().describe("What all brokers last ran."),
  nextImage: z.string().optional().describe("What they are being restarted with."),
  authorityExpires: z.string().optional().describe("When the operator's CA ends. It is replaced well before."),
  certificateExpires: z.string().optional().describe("When the brokers' certificate ends. It is renewed well before."),
  rotated: z.string().optional().describe("The last value of millrace.dev/rotate that has been carried out."),
  url: z.string().optional().describe("Where clients connect."),
  clientSecret: z.string().optional().describe("The Secret with the clients' credentials."),
  unmanaged: z
    .array(z.string())
    .optional()
    .describe("Streams, and durable consumers as STREAM/NAME, that no resource names. At most 100 are listed."),
  ...backupStatusFields,
});

export type BrokerClusterStatus = z.infer<typeof status>;

const sizeIn = (object: string): string => `quantity(string(${object}.spec.storage.size))`;

/** Against the claims and not the old spec, so that a growth which Kubernetes refused can be reverted. */
const NO_SHRINKING: Validation = {
  fieldPath: ".spec.storage.size",
  message: "cannot be less than the claims have",
  rule: [
    "!self.?spec.storage.size.hasValue()",
    "!oldSelf.?status.volumeBytes.hasValue()",
    `(oldSelf.?spec.storage.size.hasValue() && !${sizeIn("self")}.isLessThan(${sizeIn("oldSelf")}))`,
    `${sizeIn("self")}.sub(oldSelf.status.volumeBytes).asApproximateFloat() >= 0.0`,
  ].join(" || "),
};

export const BROKER_CLUSTER: Kind<BrokerClusterSpec> = {
  kind: "BrokerCluster",
  plural: "brokerclusters",
  shortName: "mcluster",
  description: "A set of brokers. What its spec leaves unset comes from the chart's values.",
  naming: { pattern: field.CLUSTER_NAME_PATTERN, message: field.CLUSTER_NAME_RULE },
  spec,
  status,
  validations: [NO_SHRINKING],
  scale: {
    specReplicasPath: ".spec.minBrokers",
    statusReplicasPath: ".status.brokers",
    labelSelectorPath: ".status.selector",
  },
  columns: columnsWith([
    { name: "Brokers", type: "integer", jsonPath: ".status.brokers" },
    { name: "Available", type: "integer", jsonPath: ".status.readyBrokers" },
    { name: "Leader", type: "string", jsonPath: ".status.leader" },
    { name: "Image", type: "string", jsonPath: ".status.image", priority: 1 },
    { name: "URL", type: "string", jsonPath: ".status.url" },
  ]),
};
