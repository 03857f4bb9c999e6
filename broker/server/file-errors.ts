import { DamageError, FormatError } from "../log/file-header.ts";
import { StartupError } from "../model/errors.ts";

/** What is wrong with the files is told in one sentence, as opposed to a bug. */
export function explainFiles(error: unknown): never {
  throw error instanceof DamageError || error instanceof FormatError ? new StartupError(`${error.message}.`) : error;
}
