import { Slice, type ByteString } from "../model/bytes.ts";
import { SubjectTree } from "../model/subject-tree.ts";
import { Interest, QueueGroup } from "./interest.ts";

/** One account's interests, by subject and by exact filter. An interest lasts for as long as somebody holds it. */
export class InterestTable {
  readonly #tree: SubjectTree<Interest>;
  readonly #byKey = new Map<string, Interest>();
  readonly #groupsByName = new Map<ByteString, QueueGroup>();
  readonly #groupsById = new Map<number, QueueGroup>();
  #lastGroupId = 0;

  constructor(seed: number) {
    this.#tree = new SubjectTree(seed);
  }

  match(subject: Slice, into: Interest[]): number {
    return this.#tree.match(subject, into);
  }

  all(): Iterable<Interest> {
    return this.#byKey.values();
  }

  group(id: number): QueueGroup | undefined {
    return this.#groupsById.get(id);
  }

  find(filter: ByteString, queue: ByteString): Interest | undefined {
    return this.#byKey.get(keyOf(filter, queue));
  }

  findOrAdd(filter: ByteString, queue: ByteString): Interest {
    const known = this.find(filter, queue);
    if (known) return known;
    const interest = new Interest(filter, queue === "" ? undefined : this.#useGroup(queue));
    this.#byKey.set(keyOf(filter, queue), interest);
    this.#tree.insert(Slice.ofByteString(filter), interest);
    return interest;
  }

  removeIfUnused(interest: Interest): void {
    if (interest.listened || interest.services.length > 0) return;
    const { filter, queue } = interest;
    this.#byKey.delete(keyOf(filter, queue?.name ?? ""));
    this.#tree.remove(Slice.ofByteString(filter), interest);
    if (!queue || --queue.uses > 0) return;
    this.#groupsByName.delete(queue.name);
    this.#groupsById.delete(queue.id);
  }

  #useGroup(name: ByteString): QueueGroup {
    let group = this.#groupsByName.get(name);
    if (!group) {
      group = new QueueGroup(name, ++this.#lastGroupId);
      this.#groupsByName.set(name, group);
      this.#groupsById.set(group.id, group);
    }
    group.uses++;
    return group;
  }
}

/** Filters hold no spaces, so keys cannot collide. */
function keyOf(filter: ByteString, queue: ByteString): string {
  return queue === "" ? filter : `${filter} ${queue}`;
}
