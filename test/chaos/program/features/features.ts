import { HISTORY } from "../workload.ts";
import { Copies } from "./copies.ts";
import type { Crew, Scenario } from "./crew.ts";
import { DeadLetters } from "./dead-letters.ts";
import { HeldBack, PARTITIONS } from "./held-back.ts";
import { Queues } from "./queues.ts";
import { Schedules } from "./schedules.ts";

/** They start and finish in this order, so a stream is at rest before its copy is judged. */
export function scenariosOf(crew: Crew): Scenario[] {
  return [
    new DeadLetters(crew),
    new Schedules(crew),
    new HeldBack(crew),
    new Queues(crew),
    new Copies(crew, HISTORY, PARTITIONS),
  ];
}
