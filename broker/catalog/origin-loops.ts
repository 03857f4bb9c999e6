import { isLocal, mappingsOf, originsOf } from "../model/origins.ts";
import type { StreamConfig, SubjectMapping } from "../model/stream-config.ts";
import { destinationsOf } from "../model/subject-transform.ts";
import { filterContains, filtersOverlap } from "../model/subjects.ts";

/** Streams whose routes take more steps than this to follow are taken to loop. */
const MAX_STEPS = 100_000;

/** Into a stream, from the one that it is listed under. */
interface Hop {
  to: StreamConfig;
  mapping: SubjectMapping;
}

/** Messages in a stream, on subjects that the filter matches. */
interface Flow {
  stream: string;
  filter: string;
}

/**
 * Whether a message could be copied round and round through this stream. Streams may source from each other, if their
 * filters and transforms end every way.
 */
export function mayLoop(start: StreamConfig, find: (name: string) => StreamConfig | undefined): boolean {
  const hops = hopsTowards(start, find);
  const visits = new Map<string, "open" | "done">();
  const path: { key: string; next: Flow[] }[] = [{ key: "", next: [{ stream: start.name, filter: ">" }] }];
  for (let steps = 0; path.length > 0;) {
    const { key: last, next } = path[path.length - 1];
    const flow = next.pop();
    if (!flow) {
      visits.set(last, "done");
      path.pop();
      continue;
    }
    const key = `${flow.stream} ${flow.filter}`;
    if (visits.get(key) === "open") return true;
    if (visits.has(key)) continue;
    const ways = hops.get(flow.stream) ?? [];
    if ((steps += ways.length) > MAX_STEPS) return true;
    visits.set(key, "open");
    path.push({ key, next: ways.flatMap((hop) => flowsAfter(flow.filter, hop)) });
  }
  return false;
}

/** By the stream that they leave. */
function hopsTowards(start: StreamConfig, find: (name: string) => StreamConfig | undefined): Map<string, Hop[]> {
  const hops = new Map<string, Hop[]>();
  const reached = new Set([start]);
  for (const to of reached) {
    for (const origin of originsOf(to).filter(isLocal)) {
      const from = find(origin.name);
      if (!from) continue;
      reached.add(from);
      const ways = hops.get(origin.name) ?? [];
      hops.set(origin.name, ways);
      for (const mapping of mappingsOf(origin)) ways.push({ to, mapping });
    }
  }
  return hops;
}

function flowsAfter(filter: string, { to, mapping }: Hop): Flow[] {
  const copied = mapped(filter, mapping);
  if (copied === undefined) return [];
  const own = to.subjectTransform;
  const renamed = own && mapped(copied, own);
  const allRenamed = own !== undefined && filterContains(own.source || ">", copied);
  return [...(renamed ? [renamed] : []), ...(allRenamed ? [] : [copied])].map((each) => ({
    stream: to.name,
    filter: each,
  }));
}

/** A filter for all that the mapping makes of these subjects, if it takes any. */
function mapped(filter: string, mapping: SubjectMapping): string | undefined {
  const source = mapping.source || ">";
  if (!filtersOverlap(filter, source)) return undefined;
  if (mapping.destination !== "" && mapping.destination !== source) return destinationsOf(mapping);
  return filterContains(source, filter) ? filter : source;
}
