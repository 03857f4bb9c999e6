// A job that its worker rejects waits in a queue with a TTL, and comes back with its history.
import { connect } from "amqplib";

const connection = await connect(process.env.AMQP_URL ?? "amqp://127.0.0.1:5672");
const channel = await connection.createConfirmChannel();

await channel.assertQueue("jobs", { deadLetterExchange: "", deadLetterRoutingKey: "retry" });
await channel.assertQueue("retry", { deadLetterExchange: "", deadLetterRoutingKey: "jobs", messageTtl: 200 });
channel.sendToQueue("jobs", Buffer.from("send the invoice"));
await channel.waitForConfirms();

await channel.consume("jobs", (job) => {
  const failures = job.properties.headers["x-death"]?.[0].count ?? 0;
  console.log(`${job.content.toString()}, after ${failures} failures`);
  if (failures < 2) return channel.reject(job, false);
  channel.ack(job);
  void channel.close().then(() => connection.close());
});

// Output:
// send the invoice, after 0 failures
// send the invoice, after 1 failures
// send the invoice, after 2 failures
