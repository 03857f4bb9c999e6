/** The first position from 0 to `count` at which `reached` holds. It must hold from there on. */
export function firstReaching(count: number, reached: (position: number) => boolean): number {
  let low = 0;
  let high = count;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (reached(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}
