/** Each failure with its HTTP-like status, its JetStream code and its text. `{}` stands for the detail. */
const FAILURES = {
  badRequest: [400, 10003, "bad request"],
  noPlacement: [400, 10005, "{}"],
  unavailable: [503, 10008, "JetStream system temporarily unavailable"],
  notClustered: [503, 10010, "JetStream clustering support required"],
  consumerInvalid: [500, 10012, "{}"],
  consumerNotFound: [404, 10014, "consumer not found"],
  tooManyConsumers: [400, 10026, "maximum consumers limit reached"],
  insufficientMemory: [500, 10028, "insufficient memory resources available"],
  messageNotFound: [404, 10037, "no message found"],
  sequenceNotFound: [400, 10043, "sequence {} not found"],
  insufficientStorage: [500, 10047, "insufficient storage resources available"],
  streamFailed: [500, 10051, "{}"],
  streamInvalid: [500, 10052, "{}"],
  messageTooLarge: [400, 10054, "message size exceeds maximum allowed"],
  deleteFailed: [500, 10057, "{}"],
  streamNameInUse: [400, 10058, "stream name already in use with a different configuration"],
  streamNotFound: [404, 10059, "stream not found"],
  wrongStream: [400, 10060, "expected stream does not match"],
  subjectsOverlap: [400, 10065, "subjects overlap with an existing stream"],
  wrongLastMessageId: [400, 10070, "wrong last msg ID: {}"],
  wrongLastSequence: [400, 10071, "wrong last sequence: {}"],
  replicasNeedCluster: [500, 10074, "replicas > 1 not supported in non-clustered mode"],
  storeRefused: [503, 10077, "{}"],
  headersTooLarge: [400, 10097, "header size exceeds maximum allowed of 64k"],
  streamSealed: [400, 10109, "invalid operation on sealed stream"],
  purgeFailed: [500, 10110, "{}"],
  rollupFailed: [500, 10111, "{}"],
  streamOffline: [500, 10118, "stream is offline"],
  consumerExists: [400, 10148, "consumer already exists"],
  consumerMissing: [400, 10149, "consumer does not exist"],
  unknownPriorityGroup: [400, 10160, "Provided priority group does not exist for this consumer"],
  ttlInvalid: [400, 10165, "invalid per-message TTL"],
  ttlDisabled: [400, 10166, "per-message TTL is disabled"],
  tooManyRequests: [429, 10167, "too many requests"],
  countersDisabled: [400, 10168, "message counters is disabled"],
  incrementMissing: [400, 10169, "message counter increment is missing"],
  counterHasPayload: [400, 10170, "message counter has payload"],
  incrementInvalid: [400, 10171, "message counter increment is invalid"],
  counterBroken: [400, 10172, "message counter is broken"],
  atomicDisabled: [400, 10174, "atomic publish is disabled"],
  atomicSequenceMissing: [400, 10175, "atomic publish sequence is missing"],
  atomicIncomplete: [400, 10176, "atomic publish batch is incomplete"],
  atomicUnsupportedHeader: [400, 10177, "atomic publish unsupported header used: {}"],
  atomicIdInvalid: [400, 10179, "atomic publish batch ID is invalid"],
  apiLevelTooLow: [412, 10185, "JetStream minimum api level required"],
  expectedSequenceMissing: [400, 10193, "missing sequence for expected last sequence per subject"],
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
