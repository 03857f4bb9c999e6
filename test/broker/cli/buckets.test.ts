import { randomBytes } from "node:crypto";
import { mkdir, readdir, readFile, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Readable } from "node:stream";
import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { Kvm } from "@nats-io/kv";
import { Objm } from "@nats-io/obj";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Client } from "../../../broker/client/client.ts";
import { ClientFailure } from "../../../broker/client/failures.ts";
import { scratchDirectory } from "../../support/scratch.ts";
import { brokerWithCommands } from "./in-process.ts";

describe("kv", () => {
  test("keys are set, read, guarded by revision, deleted and purged, as the official client sees them", async () => {
    const { broker, millrace, succeed, json } = await brokerWithCommands();
    await succeed("kv add B --history 3 --ttl 1d --max-value-size 1KiB --marker-ttl 1m");
    const bucket = await new Kvm(await broker.connect()).open("B");
    expect(await bucket.status()).toMatchObject({ history: 3, ttl: 86_400_000, maxValueSize: 1024, markerTTL: 60_000 });

    await succeed("kv create B a.b one --ttl 1d");
    expect((await millrace("kv create B a.b two")).failure).toContain("has a value already");
    expect(await succeed("kv update B a.b two 1")).toBe("Stored a.b as revision 2\n");
    expect((await millrace("kv update B a.b three 1")).failure).toContain("is not at revision 1");
    await succeed("kv put B bytes", { input: Buffer.from([0, 255, 27]) });
    expect([...(await bucket.get("bytes"))!.value]).toEqual([0, 255, 27]);
    expect([...(await millrace("kv get B bytes --raw")).bytes]).toEqual([0, 255, 27]);
    expect(await succeed("kv get B bytes --raw", { terminal: true })).toBe("\\x00\ufffd\\x1b");
    expect(await json("kv get B a.b --revision 1")).toMatchObject({ revision: 1, value: btoa("one") });
    expect(await succeed("kv ls B --names")).toBe("a.b\nbytes\n");
    expect(await json("kv ls B a.*")).toMatchObject([{ key: "a.b", revision: 2, bytes: 3 }]);

    expect((await millrace("kv del B a.b")).failure).toContain("--force");
    await succeed("kv del B a.b -f");
    expect((await millrace("kv get B a.b")).failure).toContain("B has no value for a.b");
    expect(await succeed("kv ls B --names")).toBe("bytes\n");
    expect(await succeed("kv history B a.b")).toMatch(/PUT +one\n.*PUT +two\n.*DEL\n$/);
    await succeed("kv purge B a.b -f");
    expect(await json("kv history B a.b")).toMatchObject([{ operation: "PURGE" }]);
    expect(await json("consumer ls")).toEqual([]);
  });

  test("a wrong name makes no bucket, and an empty or wild key deletes nothing", async () => {
    const { millrace, succeed, json } = await brokerWithCommands();
    expect((await millrace("kv put B k v")).failure).toContain("There is no bucket B.");
    await succeed("kv add B");
    await succeed("kv put B k v");
    expect((await millrace("kv add B --history 2")).failure).toContain("B exists with other settings");
    for (const key of ["", ">", "k..", "a b"]) {
      expect((await millrace(["kv", "del", "B", key, "-f"])).failure).toContain("A key has only");
    }
    expect((await millrace("kv create B other v --ttl 1m")).failure).toContain("--marker-ttl");
    expect((await millrace("kv rm B")).failure).toContain("the whole bucket");
    expect((await json("kv info B")).state.messages).toBe(1);
    await succeed("kv rm B -f");
    expect(await json("kv ls")).toEqual([]);
  });
});

describe("object", () => {
  async function withStore() {
    const commands = await brokerWithCommands();
    await commands.succeed("object add B");
    const connection = await commands.broker.connect();
    return {
      ...commands,
      connection,
      store: await new Objm(connection).open("B"),
      directory: await scratchDirectory(),
    };
  }

  test("files go in and come out whole, and replace others only with consent", async () => {
    const { millrace, succeed, json, store, directory } = await withStore();
    const [file, contents] = [join(directory, "in"), randomBytes(2_500_000)];
    await writeFile(file, contents);
    await succeed(`object put B ${file} --name big -H Kind:noise`);
    expect(contents.equals((await store.getBlob("big"))!)).toBe(true);
    expect(await json("object info B big")).toMatchObject({ size: contents.length, headers: { Kind: ["noise"] } });
    await store.link("alias", (await store.info("big"))!);
    expect(contents.equals((await millrace("object get B alias -O -")).bytes)).toBe(true);

    expect((await millrace("object put B --name big", { input: "" })).failure).toContain("This replaces big");
    await succeed("object put B --name big -f", { input: "" });
    expect((await millrace(`object get B big -O ${file}`)).failure).toContain("This replaces the file");
    expect(contents.equals(await readFile(file))).toBe(true);
    await succeed(`object get B big -O ${file} -f`);
    expect(await readFile(file, "utf8")).toBe("");

    await succeed("object del B big -f");
    expect(await succeed("object ls B --names")).toBe("alias\n");
    expect(await json("consumer ls")).toHaveLength(1); // That of the official client's read.
    expect((await millrace("object get B big")).failure).toContain("B has no object big");
    await succeed("object rm B -f");
    expect(await json("object ls")).toEqual([]);
  });

  test("a name never leads out of the target directory", async () => {
    const { millrace, succeed, store, directory } = await withStore();
    const target = join(directory, "target");
    await mkdir(target);
    await symlink(join(directory, "outside"), join(target, "link"));
    const [taken, refused] = [
      ["../up", `${directory}/absolute`, "..\\back"],
      ["a/..", "a/", "\x1b[2J", "link"],
    ];
    for (const name of [...taken, ...refused]) await store.putBlob({ name }, Buffer.from("x"));
    for (const name of taken) await succeed(`object get B ${name} -O ${target}`);
    for (const name of refused) {
      expect((await millrace(`object get B ${name} -O ${target} -f`)).failure).toContain("--output");
    }
    expect([await readdir(directory), await readdir(target)]).toEqual([["target"], ["absolute", "back", "link", "up"]]);
    expect(await succeed("object ls B --names")).toContain("\\x1b[2J\n");
  });

  test("a name beyond ASCII is stored by its UTF-8, and found too where the JavaScript client puts it", async () => {
    const { millrace, succeed, json, store, connection } = await withStore();
    await succeed("object put B --name 报告", { input: "report" });
    const api = await jetstreamManager(connection);
    const record = await api.streams.getMessage("OBJ_B", { last_by_subj: "$O.B.M.5oql5ZGK" });
    expect(record!.json()).toMatchObject({ name: "报告", size: 6 });
    expect(await succeed("object get B 报告 -O -")).toBe("report");

    await store.putBlob({ name: "café" }, Buffer.from("old"));
    expect((await millrace("object put B --name café")).failure).toContain("This replaces café");
    await succeed("object put B --name café -f", { input: "new" });
    expect(Buffer.from((await store.getBlob("café"))!).toString()).toBe("new");
    for (const name of ["报告", "café"]) await succeed(`object del B ${name} -f`);
    expect([await json("object ls B"), (await json("object info B")).state.messages]).toEqual([[], 2]);
  });

  test("an object stays whole when the last ack of its put is lost, and a put leaves no chunks of the one before", async () => {
    const { millrace, succeed, json, store } = await withStore();
    await succeed("object put B --name x?>", { input: "first" });
    await succeed("object put B --name x?> -f", { input: "second" });
    expect((await json("object info B")).state.messages).toBe(2);

    const spy = vi.spyOn(Client.prototype, "store").mockImplementation(async function (this: Client, message) {
      const ack = await this.jetStream.publish(message.subject, message.body);
      if (message.subject.includes(".M.")) throw new ClientFailure("The ack was lost.");
      return ack;
    });
    onTestFinished(() => spy.mockRestore());
    expect((await millrace("object put B --name x?> -f", { input: "third" })).failure).toBe("The ack was lost.");
    expect(Buffer.from((await store.getBlob("x?>"))!).toString()).toBe("third");
  });

  test("a damaged object leaves no file, and a put that fails leaves no chunks", async () => {
    const { millrace, json, store, connection, directory } = await withStore();
    const { nuid } = await store.putBlob({ name: "x" }, Buffer.from("right"));
    await (await jetstreamManager(connection)).streams.purge("OBJ_B", { filter: `$O.B.C.${nuid}` });
    await jetstream(connection).publish(`$O.B.C.${nuid}`, "wrong");
    expect((await millrace(`object get B x -O ${directory}`)).failure).toContain("x is damaged");
    expect(await readdir(directory)).toEqual([]);

    async function* failing() {
      yield randomBytes(500_000);
      await readFile(directory);
    }
    const input = Readable.from(failing(), { highWaterMark: 0 });
    expect((await millrace("object put B --name y", { input })).failure).toContain("EISDIR");
    expect((await json("object info B")).state).toMatchObject({ messages: 2, last_seq: 6 });
  });
});
