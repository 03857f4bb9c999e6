import { isDeepStrictEqual } from "node:util";
import { checkTokenCount, findPair, isValidName } from "./asset-rules.ts";
import { BrokerError, refuseIf, type Failure } from "./errors.ts";
import { filtersOf, labelsOf, originKey, originsOf } from "./origins.ts";
import type { StreamConfig, StreamOrigin } from "./stream-config.ts";
import { compileTransform } from "./subject-transform.ts";
import { filterContains, filtersOverlap, isPublishable, isValidFilter, tokensOverlap } from "./subjects.ts";
import { parseTimeMicros } from "./time-text.ts";

/** Each has a batch in memory while it catches up. */
const MAX_SOURCES = 1024;
const API_PREFIX = "$JS.API";

type Faults = Record<"name" | "consumer" | "twoFilters" | "filter" | "transform" | "overlap", Failure>;

const MIRROR_FAULTS: Faults = {
  name: "mirrorNameInvalid",
  consumer: "mirrorConsumerInvalid",
  twoFilters: "mirrorFiltersGivenTwice",
  filter: "mirrorFilterInvalid",
  transform: "mirrorTransformInvalid",
  overlap: "mirrorFiltersOverlap",
};

const SOURCE_FAULTS: Faults = {
  name: "sourceNameInvalid",
  consumer: "sourceConsumerInvalid",
  twoFilters: "sourceFiltersGivenTwice",
  filter: "sourceFilterInvalid",
  transform: "sourceTransformInvalid",
  overlap: "sourceFiltersOverlap",
};

/** Checks a stream's mirror or sources, as far as that needs no other stream. */
export function settleOrigins(config: StreamConfig): void {
  if (config.sources?.length === 0) delete config.sources;
  if (config.mirror) checkMirror(config, config.mirror);
  if (config.sources) checkSources(config.sources);
  checkTokenCount(originsOf(config).flatMap(filtersOf), "the filters of a stream's mirror or sources");
}

/** A mirror can only be removed, which makes it an ordinary stream. */
export function checkOriginsUpdate(current: StreamConfig, next: StreamConfig): void {
  refuseIf(next.mirror !== undefined && !isDeepStrictEqual(next.mirror, current.mirror), "mirrorNotUpdatable");
}

function checkMirror(config: StreamConfig, mirror: StreamOrigin): void {
  refuseIf(config.firstSequence > 0, "mirrorWithFirstSequence");
  refuseIf(config.subjects.length > 0, "mirrorWithSubjects");
  refuseIf(config.sources !== undefined, "mirrorWithSources");
  refuseIf(config.allowCounters, "mirrorWithCounters");
  refuseIf(config.allowAtomicBatches, "mirrorWithAtomicBatches");
  refuseIf(config.allowFastBatches, "mirrorWithFastBatches");
  // A marker would take a sequence that is the origin's to give.
  refuseIf(config.deleteMarkerTtlNs > 0, "streamInvalid", "subject delete markers forbidden on mirrors");
  checkOrigin(mirror, MIRROR_FAULTS);
  const filters = mirror.transforms.map(({ source }) => source || ">");
  refuseIf(findPair(filters, tokensOverlap) !== undefined, MIRROR_FAULTS.overlap);
}

function checkSources(sources: readonly StreamOrigin[]): void {
  refuseIf(sources.length > MAX_SOURCES, "streamInvalid", `a stream may have at most ${MAX_SOURCES} sources`);
  for (const source of sources) {
    checkOrigin(source, SOURCE_FAULTS);
    // Filters that only overlap are allowed here, and the first that matches counts.
    const filters = source.transforms.map((mapping) => mapping.source || ">");
    refuseIf(findPair(filters, eitherContains) !== undefined, SOURCE_FAULTS.overlap);
  }
  refuseIf(hasDuplicates(sources.map(originKey)), "sourceDuplicate");
  const consumers = sources.filter(({ consumer }) => consumer).map((source) => labelsOf(source)[0]);
  refuseIf(hasDuplicates(consumers), "sourceConsumerDuplicate");
}

function checkOrigin(origin: StreamOrigin, faults: Faults): void {
  const { name, filter, transforms, consumer, external, startSequence, startTime } = origin;
  refuseIf(!isValidName(name), faults.name);
  refuseIf(startSequence < 0, "streamInvalid", `the start sequence in ${name} can not be negative`);
  refuseIf(
    startTime !== "" && parseTimeMicros(startTime) === undefined,
    "streamInvalid",
    `the start time in ${name} must be an RFC 3339 time`,
  );
  if (consumer) {
    const selects = startSequence > 0 || startTime !== "" || filter !== "";
    refuseIf(selects || !isValidName(consumer.name) || !isPublishable(consumer.deliverSubject), faults.consumer);
  }
  refuseIf(filter !== "" && transforms.length > 0, faults.twoFilters);
  for (const each of [filter, ...transforms.map(({ source }) => source)])
    refuseIf(each !== "" && !isValidFilter(each), faults.filter, `invalid subject ${each}`);
  try {
    for (const mapping of transforms) compileTransform(mapping);
  } catch (error) {
    throw new BrokerError(faults.transform, (error as Error).message);
  }
  if (external) checkExternal(external);
}

function checkExternal({ apiPrefix, deliverPrefix }: NonNullable<StreamOrigin["external"]>): void {
  refuseIf(deliverPrefix !== "" && !isPublishable(deliverPrefix), "externalDeliverInvalid", deliverPrefix);
  if (apiPrefix === "") return;
  refuseIf(
    !isPublishable(apiPrefix),
    "streamInvalid",
    `stream external api prefix ${JSON.stringify(apiPrefix)} must be a valid subject without wildcards`,
  );
  refuseIf(filtersOverlap(apiPrefix, API_PREFIX), "externalApiOverlaps", apiPrefix);
}

function eitherContains(one: readonly string[], other: readonly string[]): boolean {
  const [left, right] = [one.join("."), other.join(".")];
  return filterContains(left, right) || filterContains(right, left);
}

function hasDuplicates(keys: readonly string[]): boolean {
  return new Set(keys).size < keys.length;
}
