/** How many waiting messages a consumer with per-key order lists in memory. The others go to its `Overflow`. */
export const MAX_LISTED_PER_KEY = 1024;
export const MAX_LISTED = 1_000_000;

/** Once its keys take this much, it looks no further than the next delayed message that has a new key. */
export const MAX_KEY_BYTES: number = 32 * 1024 * 1024;
