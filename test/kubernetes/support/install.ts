import { mkdtemp, readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createRestrictedNamespace, OPERATOR_NAMESPACE, RELEASE, run, TEST_LABEL } from "./programs.ts";

/** Runs `helm install` or `helm upgrade` on the packaged chart, with the image under test. */
export async function helmChart(verb: "install" | "upgrade", ...flags: string[]): Promise<string> {
  const [, repository, tag] = /^(.+):([^/:]+)$/.exec(process.env.MILLRACE_IMAGE ?? "") ?? [];
  if (!tag) throw new Error("MILLRACE_IMAGE must be REPOSITORY:TAG. `npm run test:kubernetes` builds one.");
  const image = `image.repository=${repository},image.tag=${tag}`;
  const directory = await mkdtemp(join(tmpdir(), "millrace-chart-"));
  try {
    const chart = await packChart(directory);
    return await run("helm", [
      verb,
      RELEASE,
      chart,
      "--namespace",
      OPERATOR_NAMESPACE,
      "--set-string",
      image,
      ...flags,
    ]);
  } finally {
    await rm(directory, { recursive: true });
  }
}

/** Resolves to the archive that `helm package` leaves in an empty directory. */
export async function packChart(directory: string): Promise<string> {
  await run("helm", ["package", "./helm", "--destination", directory]);
  const [archive] = await readdir(directory);
  return join(directory, archive);
}

/** For tests that wait for drift to be noticed. */
export async function installQuickOperator(): Promise<void> {
  await helmChart("upgrade", "--install", "--set-string", "operator.resync=3s", "--wait");
}

/** Makes the operator's namespace, and resolves to the removal of all that the tests leave. */
export async function setup(): Promise<() => Promise<void>> {
  await createRestrictedNamespace(OPERATOR_NAMESPACE);
  return async () => {
    if (process.env.MILLRACE_THROWAWAY_CLUSTER) return;
    // The operator goes last, since it releases the finalizers.
    const others = `metadata.name!=${OPERATOR_NAMESPACE}`;
    await run("kubectl", ["delete", "namespace", "-l", TEST_LABEL, "--field-selector", others]);
    await run("helm", ["uninstall", RELEASE, "--namespace", OPERATOR_NAMESPACE, "--ignore-not-found"]);
    await run("kubectl", ["delete", "namespace", OPERATOR_NAMESPACE]);
    await deleteOwnDefinitions();
  };
}

/** Helm keeps a release's CRDs, and no other release could be installed over them. */
async function deleteOwnDefinitions(): Promise<void> {
  const { items } = JSON.parse(await run("kubectl", ["get", "crds", "-o", "json"]));
  const own = items.filter(({ metadata }) => metadata.annotations?.["meta.helm.sh/release-name"] === RELEASE);
  if (own.length > 0) await run("kubectl", ["delete", "crds", ...own.map(({ metadata }) => metadata.name)]);
}
