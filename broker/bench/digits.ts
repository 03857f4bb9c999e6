/** Messages are numbered from 1, in fields of fixed width, so that a prepared frame is only patched. */
export const NUMBER_DIGITS = 12;
export const KEY_DIGITS = 8;

const ZERO = 0x30;
const FOUR_DIGITS = Int32Array.from({ length: 10_000 }, (_, number) =>
  Buffer.from(String(number).padStart(4, "0")).readInt32LE(),
);

export function writeKey(view: DataView, at: number, key: number): void {
  const high = (key / 10_000) | 0;
  view.setInt32(at, FOUR_DIGITS[high], true);
  view.setInt32(at + 4, FOUR_DIGITS[key - high * 10_000], true);
}

export function writeNumber(view: DataView, at: number, number: number): void {
  const high = (number / 10_000) | 0;
  writeKey(view, at, high);
  view.setInt32(at + 8, FOUR_DIGITS[(number - high * 10_000) | 0], true);
}

/** Gives -1 if there is anything but digits. */
export function readNumber(bytes: Buffer, start: number, end: number): number {
  let number = 0;
  for (let at = start; at < end; at++) {
    const digit = bytes[at] - ZERO;
    if (digit < 0 || digit > 9) return -1;
    number = number * 10 + digit;
  }
  return number;
}

/** Where the run of digits that ends at `end` begins. */
export function digitsStart(bytes: Buffer, end: number): number {
  let start = end;
  while (bytes[start - 1] >= ZERO && bytes[start - 1] <= ZERO + 9) start--;
  return start;
}
