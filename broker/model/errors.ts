/** Each failure with its HTTP-like status, its JetStream code and its text. `{}` stands for the detail. */
const FAILURES = {
  accountFull: [400, 10002, "resource limits exceeded for account"],
  accountNotFound: [503, 10035, "account not found"],
  jetStreamDisabled: [503, 10039, "JetStream not enabled for account"],
  tooManyStreams: [400, 10027, "maximum number of streams reached"],
  maxBytesRequired: [400, 10113, "account requires a stream config to have max bytes set"],
  noLimitsForTier: [400, 10120, "no JetStream default or applicable tiered limit present"],
  maxBytesTooHigh: [400, 10122, "stream max bytes exceeds account limit max stream bytes"],
  forbidden: [403, 10003, "permissions violation: {}"],
  badRequest: [400, 10003, "bad request"],
  exchangeNotFound: [404, 10003, "no exchange {}"],
  queueLocked: [400, 10003, "the broker of the queue's owner is still there"],
  exchangeInUse: [400, 10003, "the exchange has bindings"],
  declaredOtherwise: [400, 10003, "{}"],
  topologyFull: [400, 10003, "an account may have at most {}"],
  partitioned: [400, 10003, "{}"],
  noPlacement: [400, 10005, "{}"],
  unavailable: [503, 10008, "JetStream system temporarily unavailable"],
  notClustered: [503, 10010, "JetStream clustering support required"],
  consumerInvalid: [500, 10012, "{}"],
  consumerNameInUse: [400, 10013, "consumer name already in use"],
  consumerNotFound: [404, 10014, "consumer not found"],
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
  remoteNotAllowed: [500, 10052, "{}"],
  messageTooLarge: [400, 10054, "message size exceeds maximum allowed"],
  streamNameMismatch: [400, 10056, "stream name in subject does not match request"],
  deleteFailed: [500, 10057, "{}"],
  streamNameInUse: [400, 10058, "stream name already in use with a different configuration"],
  streamNotFound: [404, 10059, "stream not found"],
  wrongStream: [400, 10060, "expected stream does not match"],
  peerNotMember: [400, 10040, "peer not a member"],
  serverNotMember: [400, 10044, "server is not a member of the cluster"],
  notPermitted: [409, 10003, "{}"],
  serverOnline: [400, 10003, "{} is online: move its streams and stop it first"],
  peerRemapFailed: [503, 10075, "peer remap failed"],
  snapshotSubjectInvalid: [400, 10015, "deliver subject not valid"],
  snapshotFailed: [500, 10064, "snapshot failed: {}"],
  restoreFailed: [500, 10062, "restore failed: {}"],
  restoreNameInUse: [400, 10130, "stream name already in use, cannot restore"],
  subjectsOverlap: [400, 10065, "subjects overlap with an existing stream"],
  wrongLastMessageId: [400, 10070, "wrong last msg ID: {}"],
  wrongLastSequence: [400, 10071, "wrong last sequence: {}"],
  replicasNeedCluster: [500, 10074, "replicas > 1 not supported in non-clustered mode"],
  storeRefused: [503, 10077, "{}"],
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
  delayInvalid: [400, 10003, "Millrace-Delay must be a duration such as 90s, or an RFC 3339 time"],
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
  schedulePatternInvalid: [400, 10189, "message schedules pattern is invalid"],
  scheduleTargetInvalid: [400, 10190, "message schedules target is invalid"],
  scheduleTtlInvalid: [400, 10191, "message schedules invalid per-message TTL"],
  scheduleRollupInvalid: [400, 10192, "message schedules invalid rollup"],
  scheduleSourceInvalid: [400, 10203, "message schedules source is invalid"],
  schedulerInvalid: [400, 10212, "message schedules invalid scheduler"],
  scheduleTimeZoneInvalid: [400, 10223, "message schedules time zone is invalid"],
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
  externalApiOverlaps: [400, 10021, "stream external api prefix {} must not overlap with $JS.API"],
  externalDeliverInvalid: [400, 10024, "stream external delivery prefix {} must not contain wildcards"],
  mirrorFailed: [500, 10029, "{}"],
  mirrorMessageSizeTooSmall: [400, 10030, "stream mirror must have max message size >= source"],
  mirrorWithSources: [400, 10031, "stream mirrors can not also contain other sources"],
  mirrorWithSubjects: [400, 10034, "stream mirrors can not contain subjects"],
  mirrorNotUpdatable: [400, 10055, "stream mirror configuration can not be updated"],
  mirrorNameInvalid: [400, 10142, "mirrored stream name is invalid"],
  mirrorWithFirstSequence: [400, 10143, "stream mirrors can not have first sequence configured"],
  mirrorFiltersGivenTwice: [
    400,
    10150,
    "mirror with multiple subject transforms cannot also have a single subject filter",
  ],
  mirrorFilterInvalid: [400, 10151, "mirror transform source: {}"],
  mirrorFiltersOverlap: [400, 10152, "mirror subject filters can not overlap"],
  mirrorTransformInvalid: [400, 10154, "mirror transform: {}"],
  mirrorWithCounters: [400, 10173, "stream mirrors can not also calculate counters"],
  mirrorWithSchedules: [400, 10186, "stream mirrors can not also schedule messages"],
  mirrorWithAtomicBatches: [400, 10198, "stream mirrors can not also use atomic publishing"],
  mirrorWithFastBatches: [400, 10209, "stream mirrors can not also use batch publishing"],
  mirrorConsumerInvalid: [400, 10213, "stream mirror consumer config is invalid"],
  sourceFailed: [500, 10045, "{}"],
  sourceMessageSizeTooSmall: [400, 10046, "stream source must have max message size >= target"],
  sourceDuplicate: [400, 10140, "duplicate source configuration detected"],
  sourceNameInvalid: [400, 10141, "sourced stream name is invalid"],
  sourceFiltersGivenTwice: [
    400,
    10144,
    "source with multiple subject transforms cannot also have a single subject filter",
  ],
  sourceFilterInvalid: [400, 10145, "source transform source: {}"],
  sourceTransformInvalid: [400, 10146, "source transform: {}"],
  sourceFiltersOverlap: [400, 10147, "source filters can not overlap"],
  sourceWithSchedules: [400, 10187, "stream source can not also schedule messages"],
  sourceConsumerInvalid: [400, 10215, "stream source consumer config is invalid"],
  sourceConsumerDuplicate: [400, 10216, "duplicate stream source consumer detected"],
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

/** The JetStream code by which another server reports the same failure. */
export function codeOf(failure: Failure): number {
  return FAILURES[failure][1];
}

/** Undefined in place of one expected refusal: this broker's own, or another server's by its JetStream code. */
export async function unless<Result>(failure: Failure, answer: Promise<Result>): Promise<Result | undefined> {
  try {
    return await answer;
  } catch (error) {
    if (reports(error, failure)) return undefined;
    throw error;
  }
}

/** Several failures share a code, so a `BrokerError` is told by its name. */
export function reports(error: unknown, failure: Failure): boolean {
  if (error instanceof BrokerError) return error.failure === failure;
  return error instanceof Error && "code" in error && error.code === codeOf(failure);
}

export function refuseIf(wrong: boolean, failure: Failure, detail?: string | number): void {
  if (wrong) throw new BrokerError(failure, detail);
}

/** For a stream's config, whose mistakes mostly share one code. */
export function invalidIf(wrong: boolean, reason: string): void {
  refuseIf(wrong, "streamInvalid", reason);
}

/** For a `catch` after which a refusal is simply tried again later. Anything else is a bug, and is thrown on. */
export function ignoreRefusal(error: unknown): void {
  if (!(error instanceof BrokerError)) throw error;
}

/** The broker cannot start, for a reason that one sentence tells the user. */
export class StartupError extends Error {}
