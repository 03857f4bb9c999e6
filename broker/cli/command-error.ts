/** A command failed for a reason that one sentence tells the user. */
export class CommandError extends Error {}
