import { EMPTY_REGION, type Region, type Slice } from "./bytes.ts";

/** Reads what `ByteWriter` wrote. Reading past the end throws a RangeError. */
export class ByteReader {
  region: Region = EMPTY_REGION;
  position = 0;
  end = 0;

  static of(slice: Slice): ByteReader {
    return new ByteReader().open(slice.region, slice.start, slice.end);
  }

  open(region: Region, start: number, end: number): this {
    this.region = region;
    this.position = start;
    this.end = end;
    return this;
  }

  get done(): boolean {
    return this.position >= this.end;
  }

  /** Passes over `count` bytes and returns where they start. */
  skip(count: number): number {
    const at = this.position;
    if (at + count > this.end) throw new RangeError("the data ends in the middle of a field");
    this.position = at + count;
    return at;
  }

  u8(): number {
    return this.region.view.getUint8(this.skip(1));
  }

  u32(): number {
    return this.region.view.getUint32(this.skip(4), true);
  }

  f64(): number {
    return this.region.view.getFloat64(this.skip(8), true);
  }

  slice(length: number, into: Slice): Slice {
    const at = this.skip(length);
    return into.set(this.region, at, at + length);
  }

  sized(into: Slice): Slice {
    return this.slice(this.u32(), into);
  }

  sizedText(): string {
    const at = this.skip(this.u32());
    return this.region.bytes.toString("utf8", at, this.position);
  }
}
