import { chmod, copyFile, mkdtemp, rm, symlink } from "node:fs/promises";
import { execFile } from "node:child_process";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import type { TestProject } from "vitest/node";

declare module "vitest" {
  interface ProvidedContext {
    /** Paths of the one executable under its two names. */
    program: { millrace: string; natsServer: string };
  }
}

/** Compiles the current source once for each run, so that tests neither need `dist/` nor meet a stale one. */
export default async function setup(project: TestProject): Promise<() => Promise<void>> {
  const { root } = project.config;
  const directory = await mkdtemp(join(tmpdir(), "millrace-build-"));
  const program = {
    millrace: join(directory, "dist/broker/cli/millrace.cjs"),
    natsServer: join(directory, "nats-server"),
  };
  async function compile(): Promise<void> {
    const flags = ["-p", root, "--noCheck", "--outDir", join(directory, "dist")];
    await promisify(execFile)(join(root, "node_modules/.bin/tsc"), flags).catch(({ stdout, stderr }) => {
      throw new Error(`the build failed:\n${stdout}${stderr}`);
    });
    await chmod(program.millrace, 0o755);
  }

  await compile();
  await copyFile(join(root, "package.json"), join(directory, "package.json"));
  await symlink(join(root, "node_modules"), join(directory, "node_modules"));
  await symlink(program.millrace, program.natsServer);
  project.provide("program", program);
  project.onTestsRerun(compile);
  return () => rm(directory, { recursive: true, force: true });
}
