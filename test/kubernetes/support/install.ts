import { createRestrictedNamespace, OPERATOR_NAMESPACE, RELEASE, run, TEST_LABEL } from "./programs.ts";

/** Installs the chart for all the tests, and resolves to its removal. */
export default async function install(): Promise<() => Promise<void>> {
  const [, repository, tag] = /^(.+):([^/:]+)$/.exec(process.env.MILLRACE_IMAGE ?? "") ?? [];
  if (!tag) throw new Error("MILLRACE_IMAGE must be REPOSITORY:TAG. `npm run test:kubernetes` builds one.");

  await createRestrictedNamespace(OPERATOR_NAMESPACE);
  const values = `image.repository=${repository},image.tag=${tag},operator.resync=3s`;
  await run("helm", ["install", RELEASE, "./helm", "-n", OPERATOR_NAMESPACE, "--set-string", values, "--wait"]);

  return async () => {
    if (process.env.MILLRACE_THROWAWAY_CLUSTER) return;
    // The operator goes last, since it releases the finalizers.
    const others = `metadata.name!=${OPERATOR_NAMESPACE}`;
    await run("kubectl", ["delete", "namespace", "-l", TEST_LABEL, "--field-selector", others]);
    await run("helm", ["uninstall", RELEASE, "-n", OPERATOR_NAMESPACE]);
    await run("kubectl", ["delete", "namespace", OPERATOR_NAMESPACE]);
  };
}
