import { chmod, copyFile, mkdtemp, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll } from "vitest";
import { Child } from "./processes.ts";

export const REPOSITORY = fileURLToPath(new URL("../..", import.meta.url));

export interface Program {
  /** Paths of the one executable under its two names. */
  millrace: string;
  natsServer: string;
}

/** Compiles the current source for this file's tests, so that they neither need `dist/` nor meet a stale one. */
export function builtProgram(): Program {
  const program: Program = { millrace: "", natsServer: "" };
  let directory: string;
  beforeAll(async () => {
    directory = await mkdtemp(join(tmpdir(), "millrace-build-"));
    const compiler = join(REPOSITORY, "node_modules/.bin/tsc");
    const build = await new Child([compiler, "-p", REPOSITORY, "--noCheck", "--outDir", join(directory, "dist")]).ended;
    if (build.code !== 0) throw new Error(`the build failed:\n${build.stdout}${build.stderr}`);
    await copyFile(join(REPOSITORY, "package.json"), join(directory, "package.json"));
    await symlink(join(REPOSITORY, "node_modules"), join(directory, "node_modules"));
    program.millrace = join(directory, "dist/broker/cli/millrace.cjs");
    program.natsServer = join(directory, "nats-server");
    await chmod(program.millrace, 0o755);
    await symlink(program.millrace, program.natsServer);
  });
  afterAll(() => rm(directory, { recursive: true, force: true }));
  return program;
}
