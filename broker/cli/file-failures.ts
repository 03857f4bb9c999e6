import { BackupError } from "../backup/failures.ts";
import { CommandError } from "./command-error.ts";

/** Makes the file system's refusal a sentence, which ends in the advice. Other errors pass. */
export function explainFileFailure(advice: string): (error: unknown) => never {
  return (error) => {
    if (error instanceof BackupError) throw new CommandError(`${error.message} ${advice}`);
    throw error instanceof Error && "syscall" in error ? new CommandError(`${error.message}. ${advice}`) : error;
  };
}
