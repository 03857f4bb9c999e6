import { createHash, timingSafeEqual } from "node:crypto";

/** Compares digests, so that the time taken reveals neither the content nor the length of what is expected. */
export function sameSecret(offered: string | Buffer, expected: string | Buffer): boolean {
  return timingSafeEqual(digestOf(offered), digestOf(expected));
}

function digestOf(secret: string | Buffer): Buffer {
  return createHash("sha256").update(secret).digest();
}
