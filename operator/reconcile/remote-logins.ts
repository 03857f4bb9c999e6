import type { StreamDraft } from "../../broker/model/stream-config.ts";
import type { RemoteSpec } from "../../crds/origins.ts";
import { secretNamesOf, UnfitSecret, withLogins, type RemoteSecret } from "../../crds/remote-secret.ts";
import type { KubeApi } from "../kube/api.ts";
import { BUILT_IN } from "../kube/object-types.ts";
import { Blocked, reconciling, stalled } from "../plan/verdict.ts";
import type { Live } from "../resources.ts";

/**
 * Completes a draft from its remotes' Secrets, which are read at every step since they are not watched.
 * `namespace` is the resource's own, wherever its cluster is.
 */
export async function fetchLogins(
  api: Pick<KubeApi, "find">,
  namespace: string,
  draft: StreamDraft,
  remotes: readonly RemoteSpec[],
): Promise<{ draft: StreamDraft; secretVersions: string | undefined }> {
  const secrets: Live<RemoteSecret>[] = [];
  for (const name of secretNamesOf(remotes)) {
    const secret = await api.find<Live<RemoteSecret>>(BUILT_IN.Secret, { namespace, name });
    if (!secret) throw new Blocked(reconciling("WaitingForSecret", `This namespace has no Secret ${name}.`));
    secrets.push(secret);
  }
  try {
    const secretVersions = secrets.map(({ metadata }) => metadata.resourceVersion).join() || undefined;
    return { draft: withLogins(draft, remotes, secrets), secretVersions };
  } catch (error) {
    throw error instanceof UnfitSecret ? new Blocked(stalled("UnfitSecret", error.message)) : error;
  }
}
