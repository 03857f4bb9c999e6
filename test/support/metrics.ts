import { ADMIN_TOKEN, type TestBroker } from "./brokers.ts";

/** Millrace's own series with their labels as written, and without the prefix. */
export function samplesOf(exposition: string): Record<string, number> {
  const samples = exposition.matchAll(/^millrace_(.*) (\S+)$/gm);
  return Object.fromEntries(Array.from(samples, ([, series, value]) => [series, Number(value)]));
}

export async function metricsOf({ adminUrl }: TestBroker): Promise<Record<string, number>> {
  const headers = { connection: "close", authorization: `Bearer ${ADMIN_TOKEN}` };
  return samplesOf(await (await fetch(`${adminUrl}/metrics`, { headers })).text());
}
