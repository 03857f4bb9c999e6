import { expect, test } from "vitest";
import { listLastingConsumers } from "../../../broker/model/origin-reports.ts";

const LIMIT = 256;

test.for([0, 255, 256, 260, 512])(
  "all %i consumers are listed, also where a page gives its length as the total",
  async (count) => {
    const all = Array.from({ length: count }, (_, at) => ({ name: `c${at}`, config: { durable_name: `c${at}` } }));
    for (const truthful of [true, false]) {
      const listed = await listLastingConsumers(async (offset) => {
        const consumers = all.slice(offset, offset + LIMIT);
        return { total: truthful ? count : consumers.length, limit: LIMIT, consumers };
      });
      expect(listed).toEqual(all);
    }
  },
);
