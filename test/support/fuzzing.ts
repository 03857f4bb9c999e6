import fc from "fast-check";

/** Fixed, so that a run fails only for a change in the code. `FUZZ_SEED` and `FUZZ_TIMES` explore further. */
export function fuzzRuns(runs: number): { seed: number; numRuns: number } {
  return { seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: runs * Number(process.env.FUZZ_TIMES ?? 1) };
}

/** Valid input with a few stretches replaced by nothing, by any bytes, or by words that mean something to the parser. */
export function mutated(valid: fc.Arbitrary<Buffer>, words: readonly (string | Buffer)[]): fc.Arbitrary<Buffer> {
  const insertion = fc.oneof(
    fc.uint8Array({ maxLength: 3 }),
    fc.constantFrom(...words.map((word) => Buffer.from(word))),
  );
  const edit = fc.record({ place: fc.noBias(fc.nat()), removed: fc.nat(4), insertion });
  return fc.tuple(valid, fc.array(edit, { minLength: 1, maxLength: 3 })).map(([original, edits]) =>
    edits.reduce((bytes, { place, removed, insertion }) => {
      const at = place % (bytes.length + 1);
      return Buffer.concat([bytes.subarray(0, at), insertion, bytes.subarray(at + removed)]);
    }, original),
  );
}
