/** The NATS release whose API is served. Clients switch features on by it and by the level. */
export const NATS_VERSION = "2.14.5";
export const API_LEVEL = 4;
