/** `@awebai/turn-record/project-aweb`. */

import { project, projectCommLog, projectInteractionLog } from "../aweb.js";
import type { Turn } from "../types.js";

export {
  project as projectSignedRow,
  unproject as unprojectRow,
  unprojectCommLog as unprojectCommLogEntry,
} from "../aweb.js";

export function projectLegacyRow(row: object): Turn {
  return project(row, "mail");
}

export function projectCommLogEntry(entry: object, { selfName }: { selfName: string }): Turn {
  return projectCommLog(entry, selfName);
}

export function projectInteractionLogEntry(
  entry: object,
  { selfName, workspace }: { selfName: string; workspace?: string },
): Turn {
  return projectInteractionLog(entry, selfName, workspace);
}
