/** Merge decisions, with no I/O. */

import type { Reason } from "./errors.js";
import { addon, parsed } from "./native.js";
import type { Turn } from "./types.js";
import { document } from "./values.js";

/** The prefix rule. With "extend", append `foreign.slice(shared)`; with "diverged", merge nothing. */
export function decide(
  local: Turn[],
  foreign: Turn[],
): { action: "equal" | "extend" | "keep" | "diverged"; shared: number } {
  return parsed(() => addon.mergeDecide(document(local), document(foreign)));
}

/** The union of `streams` by id, less what valid tombstones hide. */
export function effective(
  streams: Record<string, Turn[]>,
  recordOwner?: string,
): { visible: Turn[]; hidden: string[]; rejected: Reason[] } {
  return parsed(() => addon.mergeEffective(document(streams), recordOwner));
}
