import { Readable } from "node:stream";
import { jetstreamManager } from "@nats-io/jetstream";
import { describe, expect, onTestFinished, test } from "vitest";
import { formatTable } from "../../../broker/cli/format.ts";
import { startPeer } from "../../differential/peer.ts";
import { eventually } from "../../support/brokers.ts";
import { brokerWithCommands, commandsFor, run } from "./in-process.ts";

test("commands that were written for the nats tool give the configs that they ask for", async () => {
  const { succeed, json } = await brokerWithCommands();
  await succeed(
    "stream add COURSES --subjects COURSES.* --storage file --retention limits --discard=old --max-msgs=-1 --max-msgs-per-subject=-1 --max-bytes=-1 --max-age=1y --max-msg-size=-1 --dupe-window=2m0s --allow-rollup --deny-delete --deny-purge --replicas=1",
  );
  await succeed(
    "consumer add COURSES beijing-region --filter COURSES.created --deliver all --ack explicit --replay=instant --max-deliver=-1 --max-pending=0 --headers-only --target beijing.course.created",
  );
  expect((await json("stream info COURSES")).config).toMatchObject({
    subjects: ["COURSES.*"],
    storage: "file",
    retention: "limits",
    discard: "old",
    max_msgs: -1,
    max_msgs_per_subject: -1,
    max_bytes: -1,
    max_age: 365 * 86_400e9,
    max_msg_size: -1,
    duplicate_window: 120e9,
    allow_rollup_hdrs: true,
    deny_delete: true,
    deny_purge: true,
    num_replicas: 1,
  });
  expect((await json("consumer info COURSES beijing-region")).config).toMatchObject({
    durable_name: "beijing-region",
    filter_subject: "COURSES.created",
    deliver_policy: "all",
    ack_policy: "explicit",
    replay_policy: "instant",
    max_deliver: -1,
    max_ack_pending: 1000,
    headers_only: true,
    deliver_subject: "beijing.course.created",
  });
});

test("streams and consumers are managed on nats-server too, which is given none of Millrace's own keys", async () => {
  const peer = await startPeer();
  onTestFinished(() => peer.stop());
  const { millrace, succeed, json } = commandsFor(peer.url);
  await succeed("stream add S --subjects s.* --max-age 1y");
  await succeed("pub s.{{Count}} m{{Count}} --count 3 --ack");
  expect((await json("stream edit S --max-msgs 5 -f")).config).toMatchObject({ max_msgs: 5, max_age: 365 * 86_400e9 });
  expect(await succeed("stream view S --id 2 --raw")).toBe("m2\nm3\n");

  await succeed("consumer add S c --filter s.2");
  expect((await millrace("consumer add S c --filter s.2 --wait 1h")).failure).toContain("millrace consumer edit");
  const edited = await json("consumer edit S c --max-deliver 4 -f");
  expect(edited.config).toMatchObject({ filter_subject: "s.2", max_deliver: 4 });
  expect(await succeed("consumer next S c --raw")).toBe("m2\n");
  expect(await json("consumer ls")).toMatchObject([{ name: "c", num_pending: 0, num_ack_pending: 0 }]);
  await succeed("consumer rm S c -f");

  const login = "--metadata millrace.remote.origin.token=t";
  for (const line of ["consumer add S d --order-by subject", `stream edit S ${login} -f`, `kv add B ${login}`]) {
    expect((await millrace(line)).failure).toContain("needs Millrace");
  }
  expect(await json("stream purge S --seq 1 -f")).toMatchObject({ purged: 0, state: { messages: 3 } });
  expect(await json("stream purge S --keep 1 -f")).toMatchObject({ purged: 2, state: { messages: 1 } });
  await succeed("stream rm S -f");
  expect(await json("stream ls")).toEqual([]);
});

describe("streams", () => {
  test("take aliases, lists, sizes, negative values and switches in each spelling", async () => {
    const { json } = await brokerWithCommands();
    const { config } = await json(
      "str create S --subjects a,b --subjects c --storage m --retention work --max-msgs -1 --max-age -1 --max-bytes 1Mi --max-msg-size 1k --no-allow-direct --metadata team=a=b --defaults",
    );
    expect(config).toMatchObject({
      subjects: ["a", "b", "c"],
      storage: "memory",
      retention: "workqueue",
      max_age: 0,
      max_bytes: 2 ** 20,
      max_msg_size: 1000,
      allow_direct: false,
      metadata: { team: "a=b" },
    });
  });

  test.each([
    ["stream add S --max-age 5", "a duration with a unit"],
    ["stream add S --max-bytes lots", "a size such as"],
    ["stream add S --max-msgs -2", "-1 for no limit"],
    ["stream add S --storage tape", "one of file, memory"],
    ["stream edit S --storage memory", "unknown option"],
    ["stream purge S --subject=", "must not be empty"],
    ["stream get S", "either a sequence or --last-for"],
    ["consumer add S c --deliver soon", "all, new, last"],
    ["consumer add S c --pull --target t", "cannot be used with"],
    ["consumer next S c --nak --term", "cannot be used with"],
    ["consumer pause S c 2001-01-01T00:00:00Z", "has passed"],
  ])("%s is refused before a broker is asked", async (line, cause) => {
    expect((await run(`${line} -s 127.0.0.1:1`)).failure).toContain(cause);
  });

  test("an edit shows its change, waits for consent, and leaves the rest exactly as it was", async () => {
    const { millrace, succeed, json } = await brokerWithCommands();
    await succeed("stream add S --max-age 1y1ns --max-bytes 1GiB --allow-rollup --metadata a=1 --metadata b=2");
    const before = (await json("stream info S")).config;
    const edit = "stream edit S --max-msgs 5 --max-bytes 1073741825 --no-allow-rollup --metadata a=";
    const refused = await millrace(edit);
    expect(refused.failure).toBe("This changes the stream S. Add --force to go ahead.");
    expect(refused.stdout.split("\n").map((line) => line.split(/ {2,}/))).toEqual([
      ["SETTING", "NOW", "NEW"],
      ["--max-msgs", "none", "5"],
      ["--max-bytes", "1073741824", "1073741825"],
      ["--allow-rollup", "on", "off"],
      ["--metadata", "a=1 b=2", "b=2"],
      [""],
    ]);
    await succeed(`${edit} --dry-run -f`);
    expect((await json("stream info S")).config).toEqual(before);

    const edited = await succeed(`${edit} -f -j`);
    expect(edited).toContain('"max_age": 31536000000000001');
    const metadata = { ...before.metadata, a: undefined };
    const changes = { max_msgs: 5, max_bytes: 2 ** 30 + 1, allow_rollup_hdrs: false, metadata };
    expect(JSON.parse(edited).config).toEqual({ ...before, ...changes });
    expect(await millrace(edit)).toMatchObject({ failure: undefined, stderr: "Nothing changes in the stream S.\n" });
  });

  test("an edit does not undo one that was made while it asked", async () => {
    const { broker, millrace, succeed, json } = await brokerWithCommands();
    await succeed("stream add S --max-msgs 1");
    const api = await jetstreamManager(await broker.connect());
    async function* slowYes() {
      await api.streams.update("S", { max_msgs: 100 });
      yield "y\n";
    }
    const edit = "stream edit S --description new";
    expect((await millrace(edit, { terminal: true, input: Readable.from(slowYes()) })).failure).toContain("meanwhile");
    await succeed(edit, { terminal: true, input: "y\n" });
    expect((await json("stream info S")).config).toMatchObject({ max_msgs: 100, description: "new" });
  });

  test("an edit shows no secret", async () => {
    const { succeed } = await brokerWithCommands();
    await succeed("stream add S");
    const shown = await succeed("stream edit S --metadata millrace.remote.origin.password=hunter2 --dry-run");
    expect(shown).toMatch(/ millrace.remote.origin.password=\[redacted\]\n$/);
  });

  test("a source that an edit names again keeps its filter", async () => {
    const { broker, json } = await brokerWithCommands();
    const filtered = { name: "A", filter_subject: "a.1" };
    await (
      await jetstreamManager(await broker.connect())
    ).streams.add({ name: "S", sources: [filtered, { name: "B" }] });
    expect((await json("stream edit S --source A,C -f")).config.sources).toEqual([filtered, { name: "C" }]);
  });

  test("are viewed by page, sequence, subject and time, which takes nothing from a work queue", async () => {
    const { millrace, succeed, json } = await brokerWithCommands();
    await succeed("stream add S --subjects s.* --retention workqueue");
    await succeed("pub s.{{Count}} m{{Count}} -H N:{{Count}} --count 5 -J");
    expect(await millrace("stream view S 2 --raw")).toMatchObject({
      stdout: "m1\nm2\n",
      stderr: "There are more; go on with --id 3.\n",
    });
    expect(await succeed("stream view S 3 --raw", { terminal: true, input: "y\n" })).toBe("m1\nm2\nm3\nm4\nm5\n");
    expect(await succeed("stream view S --id 4 --raw")).toBe("m4\nm5\n");
    expect(await succeed("stream view S --subject s.2 --raw")).toBe("m2\n");
    const last = await json("stream get S 5");
    expect(last).toMatchObject({ subject: "s.5", seq: 5, headers: { N: ["5"] }, data: btoa("m5") });
    expect(await succeed(`stream view S --since ${last.time} --raw`)).toBe("m5\n");
    expect(await succeed("stream get S --last-for s.3")).toMatch(/^\[sequence 3 at \S+\] s\.3\nN: 3\nm3\n\n$/);
    expect((await millrace("stream get S 6")).failure).toContain("S has no message with sequence 6.");
    expect((await json("stream info S")).state).toMatchObject({ messages: 5, consumer_count: 0 });
  });

  test("are purged and deleted only with consent", async () => {
    const { millrace, succeed, json } = await brokerWithCommands();
    await succeed("stream add S --subjects s.*");
    await succeed("pub s.{{Count}} m --count 5 --ack");
    expect((await millrace("stream purge S --keep 1")).failure).toBe(
      "S has 5 messages. This deletes all, except the newest 1. Add --force to go ahead.",
    );
    expect((await millrace("stream rm S", { input: "y\n" })).failure).toContain("--force");
    for (const input of ["\n", "no\n", ""]) {
      expect((await millrace("stream rm S", { terminal: true, input })).failure).toBe("Nothing was changed.");
    }
    expect(await succeed("stream purge S --subject s.4 -f")).toBe("Purged 1 message from S.\n");
    expect(await json("stream purge S --seq 3 -f")).toMatchObject({ purged: 2, state: { messages: 2 } });
    expect(await succeed("stream ls --names --subject s.1")).toBe("S\n");
    expect(await json("stream ls --subject other")).toEqual([]);
    await succeed("stream rm S", { terminal: true, input: "y\n" });
    expect(await json("stream ls")).toEqual([]);
  });

  test("cannot drive a terminal through subjects, headers, bodies or descriptions", async () => {
    const { succeed } = await brokerWithCommands();
    const shown = [
      await succeed("stream add S --subjects s.* --description \x1b[2J --metadata k=\x9b", { terminal: true }),
    ];
    await succeed("pub s.\x1b[1m \x1b[2J -H N:\x1b[3m --ack");
    for (const line of ["stream view S", "stream get S 1 --raw", "stream get S 1 -j", "stream info S -j"]) {
      shown.push(await succeed(line, { terminal: true }));
    }
    expect(shown[1]).toContain("s.\\x1b[1m\nN: \\x1b[3m\n\\x1b[2J");
    expect(shown.join("").replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
    expect(await succeed("stream get S 1 --raw")).toBe("\x1b[2J\n");
  });
});

describe("consumers", () => {
  test("begin where --deliver says", async () => {
    const { succeed, json } = await brokerWithCommands();
    await succeed("stream add S");
    await succeed("pub S m{{Count}} --count 3 --ack");
    const pending: number[] = [];
    for (const [name, start] of ["all", "last", "next", "2", "1h"].entries()) {
      pending.push((await json(`consumer add S c${name} --deliver ${start}`)).num_pending);
    }
    expect(pending).toEqual([3, 1, 0, 2, 3]);
  });

  test("make dead letters by hand, with nothing but flags", async () => {
    const { millrace, succeed, json } = await brokerWithCommands();
    await succeed("stream add JOBS");
    const added = await millrace("consumer add JOBS worker --max-deliver 2 --dead-letter-subject dead.jobs");
    expect(added.stdout).toMatch(/^Dead letter subject +dead\.jobs$/m);
    expect(added.stderr).toContain("millrace stream add NAME --subjects dead.jobs");
    await succeed("stream add DEAD --subjects dead.jobs");
    await succeed("pub JOBS m{{Count}} --count 2 --ack");
    await succeed("consumer next JOBS worker --term");
    expect(await succeed("consumer next JOBS worker --nak --count 2 -r")).toBe("m2\nm2\n");
    await eventually(async () =>
      expect(await json("dead-letters ls")).toMatchObject([{ reason: "rejected" }, { reason: "delivery_limit" }]),
    );
  });

  test("are edited, paused, resumed, listed and deleted", async () => {
    const { millrace, succeed, json } = await brokerWithCommands();
    await succeed("stream add S --subjects s.*");
    await succeed("consumer add S c --filter s.1 --wait 1m --order-by subject");
    await succeed("pub s.{{Count}} m --count 3 --ack");
    expect((await millrace("consumer add S c")).failure).toContain("millrace consumer edit");
    expect(await json("consumer edit S c --filter s.1,s.2 -f")).toMatchObject({
      num_pending: 2,
      config: { filter_subjects: ["s.1", "s.2"], ack_wait: 60e9, metadata: { "millrace.order_by": "subject" } },
    });
    await succeed(["consumer", "pause", "S", "c", "2200-01-02 03:04:05"]);
    expect(await succeed("consumer ls")).toMatch(/^c +S +2 +0 +0 +waiting: paused$/m);
    expect(await succeed("consumer info S c")).toMatch(/^State +paused until 2200-01-02T03:04:05Z$/m);
    await succeed("consumer resume S c");
    await succeed("consumer next S c --no-ack");
    expect(await succeed("consumer ls S")).toMatch(/^c +S +1 +1 +0 +(moving|waiting): /m);
    expect((await millrace("consumer ls T")).failure).toContain("stream not found");
    expect((await millrace("consumer add S typo --filter t.1")).stderr).toContain("can match nothing");
    expect(await millrace("consumer ls")).toMatchObject({
      stdout: expect.stringMatching(/^c .*\ntypo +S +0 +0 +0 +stuck: filter matches nothing$/m),
      stderr: "To learn more, run: millrace explain consumer S typo\n",
    });
    await succeed("consumer rm S typo -f");
    expect((await millrace("consumer rm S c")).failure).toContain("--force");
    await succeed("consumer rm S c -f");
    expect(await json("consumer ls S")).toEqual([]);
  });

  test("take an edit whose value is shown as the old one is", async () => {
    const { succeed, json } = await brokerWithCommands();
    await succeed("stream add S");
    await succeed("consumer add S c --max-pending -1");
    expect((await json("consumer edit S c --max-pending 0 -f")).config.max_ack_pending).toBe(1000);
    expect((await json("consumer edit S c --description none -f")).config.description).toBe("none");
    const { metadata } = (await json("consumer edit S c --metadata millrace.ignore_delays=true -f")).config;
    expect(metadata["millrace.ignore_delays"]).toBe("true");
  });

  test("are named in a hint so that it can be pasted into a shell", async () => {
    const { millrace, succeed } = await brokerWithCommands();
    await succeed("stream add S");
    const { stderr } = await millrace("consumer add S c --dead-letter-subject $dead;letters");
    expect(stderr).toContain("--subjects '$dead;letters'");
  });

  test("that take no acks lose no message to --term or --no-ack", async () => {
    const { millrace, succeed } = await brokerWithCommands();
    await succeed("stream add S");
    await succeed("consumer add S c --ack none");
    await succeed("pub S m --ack");
    expect((await millrace("consumer next S c --term")).failure).toContain("takes no acks");
    expect((await millrace("consumer next S c --no-ack")).failure).toContain("takes no acks");
    expect(await succeed("consumer next S c --raw")).toBe("m\n");
  });
});

test("a request gets its reply, or says that nobody listens", async () => {
  const { broker, millrace, succeed } = await brokerWithCommands();
  expect((await millrace("request help hello")).failure).toContain("Nobody listens on help");
  const connection = await broker.connect();
  connection.subscribe("help", {
    callback: (_, request) => void request.respond(request.headers!.get("N") + request.string()),
  });
  await connection.flush();
  expect(await succeed("req help -H N:1 --raw", { input: "piped" })).toBe("1piped\n");
});

test("reply answers as many requests as it was told to", async () => {
  const { broker, succeed } = await brokerWithCommands();
  const connection = await broker.connect();
  const serving = succeed("reply help.* --echo -H By:me --count 1");
  const reply = await eventually(() => connection.request("help.a", "hello"));
  expect([reply.string(), reply.headers?.get("By")]).toEqual(["hello", "me"]);
  expect(await serving).toContain("[#1] help.a");
});

test("a long table's columns line up from its first row to its last", async () => {
  const rows = Array.from({ length: 250 }, (_, row) => [row === 150 ? "the widest" : "a", "b"]);
  const lines = (await formatTable(rows)).trimEnd().split("\n");
  expect(lines.map((line) => line.indexOf("b"))).toEqual(rows.map(() => "the widest  ".length));
});
