/** Each failure with its HTTP-like status, its JetStream code and its text. `{}` stands for the detail. */
const FAILURES = {
  badRequest: [400, 10003, "bad request"],
  noPlacement: [400, 10005, "{}"],
  unavailable: [503, 10008, "JetStream system temporarily unavailable"],
  notClustered: [503, 10010, "JetStream clustering support required"],
  consumerInvalid: [500, 10012, "{}"],
  consumerNameInUse: [400, 10013, "consumer name already in use"],
  consumerNotFound: [404, 10014, "consumer not found"],
  durableNameNotInSubject: [400, 10016, "consumer expected to be durable but no durable name set in subject"],
  consumerNameMismatch: [400, 10017, "consumer name in subject does not match durable name in request"],
  durableNameMissing: [400, 10018, "consumer expected to be durable but a durable name was not set"],
  durableNameUnexpected: [400, 10020, "consumer expected to be ephemeral but a durable name was set in request"],
  invalidJson: [400, 10025, "invalid JSON: {}"],
  insufficientResources: [503, 10023, "insufficient resources"],
  tooManyConsumers: [400, 10026, "maximum consumers limit reached"],
  insufficientMemory: [500, 10028, "insufficient memory resources available"],
  unsupported: [400, 10036, "{} is not supported by Millrace"],
  messageNotFound: [404, 10037, "no message found"],
  notEmptyRequest: [400, 10038, "expected an empty request payload"],
  sequenceNotFound: [400, 10043, "sequence {} not found"],
  insufficientStorage: [500, 10047, "insufficient storage resources available"],
  streamFailed: [500, 10051, "{}"],
  streamInvalid: [500, 10052, "{}"],
  messageTooLarge: [400, 10054, "message size exceeds maximum allowed"],
  streamNameMismatch: [400, 10056, "stream name in subject does not match request"],
  deleteFailed: [500, 10057, "{}"],
  streamNameInUse: [400, 10058, "stream name already in use with a different configuration"],
  streamNotFound: [404, 10059, "stream not found"],
  wrongStream: [400, 10060, "expected stream does not match"],
  replicasFixed: [400, 10061, "changing a stream's replica count is not supported"],
  subjectsOverlap: [400, 10065, "subjects overlap with an existing stream"],
  wrongLastMessageId: [400, 10070, "wrong last msg ID: {}"],
  wrongLastSequence: [400, 10071, "wrong last sequence: {}"],
  replicasNeedCluster: [500, 10074, "replicas > 1 not supported in non-clustered mode"],
  storeRefused: [503, 10077, "{}"],
  consumerConfigMissing: [400, 10078, "consumer config required"],
  deliverToWildcards: [400, 10079, "consumer deliver subject has wildcards"],
  pushWithMaxWaiting: [400, 10080, "consumer in push mode can not set max waiting"],
  deliverCycle: [400, 10081, "consumer deliver subject forms a cycle"],
  ackPendingNeedsAcks: [400, 10082, "consumer requires ack policy for max ack pending"],
  heartbeatTooShort: [400, 10083, "consumer idle heartbeat needs to be >= 100ms"],
  pullNeedsAcks: [400, 10084, "consumer in pull mode requires explicit ack policy on workqueue stream"],
  pullWithRateLimit: [400, 10086, "consumer in pull mode can not have rate limit set"],
  heartbeatNeedsPush: [400, 10088, "consumer idle heartbeat requires a push based consumer"],
  flowControlNeedsPush: [400, 10089, "consumer flow control requires a push based consumer"],
  deliverPolicyInvalid: [400, 10094, "{}"],
  samplingInvalid: [400, 10095, "failed to parse consumer sampling configuration: {}"],
  headersTooLarge: [400, 10097, "header size exceeds maximum allowed of 64k"],
  workQueueNeedsAcks: [400, 10098, "workqueue stream requires explicit ack"],
  workQueueUnfiltered: [400, 10099, "multiple non-filtered consumers not allowed on workqueue stream"],
  workQueueOverlap: [400, 10100, "filtered consumer not unique on workqueue stream"],
  workQueueNeedsDeliverAll: [400, 10101, "consumer must be deliver all on workqueue stream"],
  consumerNameTooLong: [400, 10102, "consumer name is too long, maximum allowed is {}"],
  consumerDescriptionTooLong: [400, 10107, "consumer description is too long, maximum allowed is {}"],
  flowControlNeedsHeartbeat: [400, 10108, "consumer with flow control also needs heartbeats"],
  streamSealed: [400, 10109, "invalid operation on sealed stream"],
  purgeFailed: [500, 10110, "{}"],
  rollupFailed: [500, 10111, "{}"],
  deliverSubjectInvalid: [400, 10112, "invalid push consumer deliver subject"],
  maxExpiresTooShort: [400, 10115, "consumer max request expires needs to be >= 1ms"],
  backoffTooLong: [400, 10116, "max deliver is required to be > length of backoff values"],
  streamOffline: [500, 10118, "stream is offline"],
  ackPendingTooHigh: [400, 10121, "consumer max ack pending exceeds system limit of {}"],
  consumerReplicasTooMany: [400, 10126, "consumer config replica count exceeds parent stream"],
  consumerNameHasSeparators: [400, 10127, "Consumer name can not contain path separators"],
  streamNameHasSeparators: [400, 10128, "Stream name can not contain path separators"],
  filterMismatch: [400, 10131, "Consumer create request did not match filtered subject from create subject"],
  durableAndNameDiffer: [400, 10132, "Consumer Durable and Name have to be equal if both are provided"],
  replicasNegative: [400, 10133, "replicas count cannot be negative"],
  consumerReplicasDiffer: [400, 10134, "consumer config replicas must match interest retention stream's replicas"],
  consumerMetadataTooLarge: [400, 10135, "consumer metadata exceeds maximum size of {}"],
  filtersGivenTwice: [400, 10136, "consumer cannot have both FilterSubject and FilterSubjects specified"],
  filtersInSubject: [400, 10137, "consumer with multiple subject filters cannot use subject based API"],
  filtersOverlap: [400, 10138, "consumer subject filters cannot overlap"],
  filterEmpty: [400, 10139, "consumer filter in FilterSubjects cannot be empty"],
  consumerExists: [400, 10148, "consumer already exists"],
  consumerMissing: [400, 10149, "consumer does not exist"],
  inactiveThresholdTooHigh: [400, 10153, "consumer inactive threshold exceeds system limit of {}"],
  transformSource: [400, 10155, "stream transform source: {}"],
  transformDestination: [400, 10156, "stream transform: {}"],
  pedantic: [400, 10157, "pedantic mode: {}"],
  priorityNeedsGroup: [400, 10159, "Setting PriorityPolicy requires at least one PriorityGroup to be set"],
  unknownPriorityGroup: [400, 10160, "Provided priority group does not exist for this consumer"],
  priorityGroupEmpty: [400, 10161, "Group name cannot be an empty string"],
  priorityGroupInvalid: [
    400,
    10162,
    "Valid priority group name must match A-Z, a-z, 0-9, -_/=)+ and may not exceed 16 characters",
  ],
  ttlInvalid: [400, 10165, "invalid per-message TTL"],
  ttlDisabled: [400, 10166, "per-message TTL is disabled"],
  tooManyRequests: [429, 10167, "too many requests"],
  countersDisabled: [400, 10168, "message counters is disabled"],
  incrementMissing: [400, 10169, "message counter increment is missing"],
  counterHasPayload: [400, 10170, "message counter has payload"],
  incrementInvalid: [400, 10171, "message counter increment is invalid"],
  counterBroken: [400, 10172, "message counter is broken"],
  wrongLastSequenceInBatch: [400, 10164, "wrong last sequence"],
  schedulesDisabled: [400, 10188, "message schedules is disabled"],
  atomicDisabled: [400, 10174, "atomic publish is disabled"],
  atomicSequenceMissing: [400, 10175, "atomic publish sequence is missing"],
  atomicIncomplete: [400, 10176, "atomic publish batch is incomplete"],
  atomicUnsupportedHeader: [400, 10177, "atomic publish unsupported header used: {}"],
  priorityNeedsPull: [400, 10178, "priority groups can not be used with push consumers"],
  atomicIdInvalid: [400, 10179, "atomic publish batch ID is invalid"],
  ackWaitNegative: [400, 10183, "consumer ack wait needs to be positive"],
  backoffNegative: [400, 10184, "consumer backoff needs to be positive"],
  apiLevelTooLow: [412, 10185, "JetStream minimum api level required"],
  expectedSequenceMissing: [400, 10193, "missing sequence for expected last sequence per subject"],
  groupsNeedPriority: [400, 10196, "consumer can not have priority groups when policy is none"],
  timeoutNeedsPriority: [400, 10197, "PinnedTTL cannot be set when PriorityPolicy is none"],
  atomicTooLarge: [400, 10199, "atomic publish batch is too large: {}"],
  atomicCommitInvalid: [400, 10200, "atomic publish batch commit is invalid"],
  atomicDuplicate: [400, 10201, "atomic publish batch contains duplicate message id"],
  resetInvalid: [400, 10204, "invalid reset: {}"],
  fastBatchDisabled: [400, 10205, "batch publish is disabled"],
  fastBatchPatternInvalid: [400, 10206, "batch publish pattern is invalid"],
  fastBatchIdInvalid: [400, 10207, "batch publish ID is invalid"],
  fastBatchUnknown: [400, 10208, "batch publish ID unknown"],
  atomicTooMany: [429, 10210, "atomic publish too many inflight"],
  fastBatchTooMany: [429, 10211, "batch publish too many inflight"],
  flowAcksNeedPush: [400, 10218, "flow control ack policy requires a push based consumer"],
  flowAcksNeedFlowControl: [400, 10219, "flow control ack policy requires flow control"],
  flowAcksNeedAckPending: [400, 10220, "flow control ack policy requires max ack pending"],
  flowAcksWithAckWait: [400, 10221, "flow control ack policy requires unset ack wait"],
  flowAcksWithMaxDeliver: [400, 10222, "flow control ack policy requires unset max deliver"],
} as const satisfies Record<string, readonly [number, number, string]>;

export type Failure = keyof typeof FAILURES;

/** A refusal that the user should see, as opposed to a bug. `failure` and `detail` are enough to rebuild it. */
export class BrokerError extends Error {
  readonly failure: Failure;
  readonly detail: string;
  readonly status: number;
  readonly code: number;

  constructor(failure: Failure, detail: string | number = "") {
    const [status, code, text] = FAILURES[failure];
    super(text.replace("{}", () => String(detail)));
    this.failure = failure;
    this.detail = String(detail);
    this.status = status;
    this.code = code;
  }
}

export function isFailure(error: unknown, failure: Failure): error is BrokerError {
  return error instanceof BrokerError && error.failure === failure;
}

/** The broker cannot start, for a reason that one sentence tells the user. */
export class StartupError extends Error {}
