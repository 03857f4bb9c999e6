// Loaded into a broker before its own code, with the rule's name as the query of its URL.
import { BROKEN_FEATURE_RULES } from "../../simulator/features/broken-rules.ts";

BROKEN_FEATURE_RULES[new URL(import.meta.url).search.slice(1)]();
