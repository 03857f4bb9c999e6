import { setFlagsFromString } from "node:v8";

/**
 * V8 counts buffers against the growth of its heap. A broker has a small heap and passes buffers through by the gigabyte,
 * so by default it collects everything after each 8 MiB, which takes a fifth of its time.
 */
const HEAP_GROWTH_PERCENT = 400;

/** After the start, because Node's compiled code for its own modules is valid only under the original flags. */
export function tuneEngine(): void {
  setFlagsFromString(`--heap-growing-percent=${HEAP_GROWTH_PERCENT}`);
}
