import { createRequire } from "node:module";

export const MILLRACE_VERSION: string = (createRequire(import.meta.url)("#package") as { version: string }).version;
