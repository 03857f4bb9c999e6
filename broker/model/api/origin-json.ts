import type { StreamInfo } from "../info.ts";
import { msToNanos } from "../nanos.ts";
import { originsOf } from "../origins.ts";
import type { StreamOrigin } from "../stream-config.ts";
import { filled, list, text, time, unsigned, type Codec } from "../api/codec.ts";

const TRANSFORMS = list(
  filled({ source: ["src", text, "always"], destination: ["dest", text, "always"] }, { source: "", destination: "" }),
);

const EXTERNAL = filled(
  { apiPrefix: ["api", text, "always"], deliverPrefix: ["deliver", text, "always"] },
  { apiPrefix: "", deliverPrefix: "" },
);

export const ORIGIN: Codec<StreamOrigin> = filled<StreamOrigin>(
  {
    name: ["name", text, "always"],
    startSequence: ["opt_start_seq", unsigned],
    startTime: ["opt_start_time", time],
    filter: ["filter_subject", text],
    transforms: ["subject_transforms", TRANSFORMS],
    external: ["external", EXTERNAL],
    consumer: [
      "consumer",
      filled({ name: ["name", text], deliverSubject: ["deliver_subject", text] }, { name: "", deliverSubject: "" }),
    ],
  },
  { name: "", startSequence: 0, startTime: "", filter: "", transforms: [] },
);

/** The fields `mirror` and `sources` of a stream's info. */
export function writeOriginStatuses({ config, origins }: StreamInfo): object {
  if (!origins) return {};
  const statuses = originsOf(config).map(({ name, external, filter, transforms }, position) => {
    const { lag, silentMs, error } = origins[position];
    return {
      name,
      external: external && EXTERNAL.write(external),
      lag,
      active: silentMs < 0 ? -1 : msToNanos(silentMs),
      error: error && { code: error.status, err_code: error.code, description: error.message },
      filter_subject: filter || undefined,
      subject_transforms: transforms.length > 0 ? TRANSFORMS.write(transforms) : undefined,
    };
  });
  return config.mirror ? { mirror: statuses[0] } : { sources: statuses };
}
