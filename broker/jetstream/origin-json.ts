import type { StreamOrigin } from "../model/stream-config.ts";
import { filled, list, text, time, unsigned, type Codec } from "./codec.ts";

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
