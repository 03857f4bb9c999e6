import fc from "fast-check";
import { expect, test } from "vitest";
import { AckSubjectWriter, readAckSubject } from "../../../broker/jetstream/ack-subject.ts";
import { headerName, HeaderWriter } from "../../../broker/jetstream/header-writer.ts";
import { Slice } from "../../../broker/model/bytes.ts";
import { Message, StoredMessage } from "../../../broker/model/message.ts";
import { Delivery } from "../../../broker/model/outputs.ts";
import { Acknowledgement } from "../../../broker/model/requests.ts";
import { formatTimeMicros } from "../../../broker/model/time-text.ts";

const positive = fc.oneof(fc.integer({ min: 1, max: 2000 }), fc.integer({ min: 1, max: 2 ** 52 }));

test("an ack subject has the predicted length, and reads back", () => {
  const writer = new AckSubjectWriter("Bücher");
  const delivery = new Delivery();
  delivery.consumer.pointAt(Slice.ofText("C"));
  fc.assert(
    fc.property(positive, positive, positive, positive, (deliveries, sequence, consumerSequence, timeMicros) => {
      Object.assign(delivery, { deliveries, consumerSequence });
      Object.assign(delivery.message, { sequence, timeMicros });
      const [subject, stream, ack] = [new Slice(), new Slice(), new Acknowledgement()];
      writer.write(delivery, subject);
      expect(subject.text()).toBe(`$JS.ACK.Bücher.C.${deliveries}.${sequence}.${consumerSequence}.${timeMicros}000.0`);
      expect(writer.lengthOf(delivery)).toBe(subject.length);
      expect(readAckSubject(subject, stream, ack)).toBe(true);
      expect([stream.text(), ack.consumer.text()]).toEqual(["Bücher", "C"]);
      expect(ack).toMatchObject({ deliveries, streamSequence: sequence, consumerSequence });
    }),
  );
});

test.each(["S.C.1.2.3.4", "S.C.1.2.3.4.5.6", "S.C.1.-2.3.4.5", "S.C.1.0.3.4.5", `S.C.1.${"9".repeat(20)}.3.4.5`])(
  "$JS.ACK.%s is no ack subject",
  (rest) => expect(readAckSubject(Slice.ofText(`$JS.ACK.${rest}`), new Slice(), new Acknowledgement())).toBe(false),
);

test("a time header is written as the API writes times", () => {
  const writer = new HeaderWriter();
  const times = fc.tuple(fc.nat(2 ** 31 - 1), fc.constantFrom(0, 1, 10, 500_000, 999_999));
  fc.assert(
    fc.property(times, ([seconds, fraction]) => {
      const [stored, message, micros] = [new StoredMessage(), new Message(), seconds * 1e6 + fraction];
      writer.begin(stored);
      writer.time(headerName("At"), micros);
      writer.finish(stored, true, message);
      expect(message.payload.text()).toBe(`NATS/1.0\r\nAt: ${formatTimeMicros(micros)}\r\n\r\n`);
    }),
  );
});
