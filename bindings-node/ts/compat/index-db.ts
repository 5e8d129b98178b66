/** `@awebai/turn-record/index-db`. */

import { options, perform } from "../call.js";
import type { Counts, Hit, SearchFilters, Turn } from "../types.js";
import type { RecordStore, TurnsById } from "./store.js";

export { extractCcText as extractSessionText } from "./formats.js";

export class RecordIndex {
  readonly store: RecordStore;

  constructor(store: RecordStore) {
    this.store = store;
  }

  /** Searches are always fresh; this only moves the work earlier. */
  update(): void {
    perform(this.store.native(), { name: "update_index" });
  }

  rebuild(): void {
    perform(this.store.native(), { name: "reindex" });
  }

  search(query: string, filters?: SearchFilters): Hit[] {
    return perform(this.store.native(), {
      name: "search",
      subject: String(query),
      input: options(filters),
    });
  }

  counts(): Counts {
    return perform(this.store.native(), { name: "counts" });
  }

  /** Nothing stays open between calls, so there is nothing to release. */
  close(): void {}
}

export function dropIndex(store: RecordStore): void {
  perform(store.native(), { name: "drop_index" });
}

export function resolveTurn(
  store: RecordStore,
  _index: RecordIndex | null,
  id: string,
  byId: TurnsById | null = null,
): Turn | null {
  return byId?.get(id)?.turn ?? perform(store.native(), { name: "get", subject: id });
}
