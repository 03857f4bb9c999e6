/** The account of every client that names no other. */
export const DEFAULT_ACCOUNT = "$G";

export interface AccountUsage {
  memoryBytes: number;
  storageBytes: number;
  /** The sums of the streams' `maxBytes`. */
  reservedMemoryBytes: number;
  reservedStorageBytes: number;
  streams: number;
  consumers: number;
}
