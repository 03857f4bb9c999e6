import type { LinkPosition } from "../model/link-contract.ts";
import { logJson, RecordType, type Journal } from "../model/records.ts";

/** Without a position, the link is forgotten. */
export type PositionChange = [link: string, position?: LinkPosition];

/** How far each link that leads into a stream has come. Only records change it. */
export class LinkPositions {
  readonly byLink: Map<string, LinkPosition> = new Map();

  numberOf(link: string, origin: string): number {
    const position = this.byLink.get(link);
    return position?.origin === origin ? position.number : 0;
  }

  apply([link, position]: PositionChange): void {
    // The link that moved last comes last.
    this.byLink.delete(link);
    if (position) this.byLink.set(link, position);
  }
}

export function writePosition(journal: Journal, ...change: PositionChange): void {
  logJson(journal, RecordType.linkPosition, change);
}
