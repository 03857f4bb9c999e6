import { Command } from "commander";
import type { AdminAccess } from "../client/admin.ts";
import { ADMIN_PATHS } from "../model/admin-contract.ts";
import type { ClusterStatus } from "../model/info.ts";
import { UPKEEP_PATHS, type ClusterHealth, type LossReport } from "../model/upkeep-contract.ts";
import { adminOption, adminTokenOption, type AdminFlags } from "./admin-options.ts";
import { clientCommand, withClient, type ConnectionFlags } from "./client-options.ts";
import {
  ADMIN_COLUMNS,
  BROKER_COLUMNS,
  reportFromAdmin,
  reportFromClient,
  reportFromOverview,
  type ClusterReport,
} from "./cluster-report.ts";
import { CommandError } from "./command-error.ts";
import { flagMs } from "./flag-values.ts";
import { printList } from "./listing.ts";
import { JSON_FLAG, print, printJson, printLine, remark, type JsonFlag } from "./terminal.ts";

type StatusFlags = ConnectionFlags & AdminFlags & JsonFlag;

export function clusterCommand(): Command {
  const status = clientCommand("status")
    .description("show the brokers and the health of the replicas; more of it with the admin token")
    .addOption(adminOption())
    .addOption(adminTokenOption())
    .option(...JSON_FLAG)
    .action(showStatus);
  return new Command("cluster").description("look at a cluster").addCommand(status);
}

async function showStatus(flags: StatusFlags, command: Command): Promise<void> {
  const ways = await waysToAdmin(flags, (flag) => command.getOptionValueSource(flag) !== "default");
  if (ways.length > 0) return printReport(await askAdmin(ways, flags), flags);
  await withClient(flags, async (client) => {
    const server = client.connection.info!;
    const overview = await client.overview();
    if (overview) return printReport(reportFromOverview(server.cluster, overview), flags);
    const list = await client.streamList().catch(({ message }: Error) => message);
    await printReport(reportFromClient(server, list), flags);
  });
  const more = "every account, the catalog's voters, zones, moves and lost volumes";
  remark(`That is what this account's streams show. With --admin and MILLRACE_ADMIN_TOKEN it also shows ${more}.`);
}

/** None where only a client's view is to be had. */
async function waysToAdmin(
  { admin, adminToken: token }: StatusFlags,
  isGiven: (flag: string) => boolean,
): Promise<AdminAccess[]> {
  if (isGiven("admin") && !token) throw new CommandError("--admin needs --admin-token or MILLRACE_ADMIN_TOKEN.");
  // The local admin port may belong to another cluster than the server that is named.
  if (!isGiven("admin") && isGiven("server")) return [];
  if (token) return admin.map((url) => ({ url, token }));
  const own = await (await import("../client/admin.ts")).accessInPod();
  return own ? [own] : [];
}

async function askAdmin(ways: readonly AdminAccess[], flags: StatusFlags): Promise<ClusterReport> {
  const { readAdmin } = await import("../client/admin.ts");
  const timeoutMs = Math.ceil(flagMs("--timeout", flags.timeout));
  const answers = ways.map(async (way) => ({
    way,
    status: await readAdmin<ClusterStatus>(way, ADMIN_PATHS.cluster, timeoutMs),
  }));
  const { way, status } = await Promise.any(answers).catch(({ errors }: { errors: Error[] }) => {
    throw new CommandError(`${errors.map(({ message }) => message).join("; ")}. Check --admin and the token.`);
  });
  const [health, loss] = await Promise.all([
    readAdmin<ClusterHealth>(way, UPKEEP_PATHS.health, timeoutMs).catch(({ message }: Error) => message),
    // A broker that cannot tell is in trouble that the other two answers show.
    readAdmin<LossReport>(way, UPKEEP_PATHS.loss, timeoutMs).catch(() => ({})),
  ]);
  return reportFromAdmin(status, health, loss);
}

async function printReport(report: ClusterReport, { json }: JsonFlag): Promise<void> {
  if (json) return printJson(report);
  const { cluster, answeredBy, healthy, problems, moving = [] } = report;
  await printLine(
    `${cluster ? `Cluster ${cluster}` : "The cluster"} is ${healthy ? "healthy" : "not healthy"}, as ${answeredBy} sees it.`,
  );
  for (const problem of problems) await printLine(problem);
  if (moving.length > 0) await printLine(`Replicas are moving: ${moving.join(", ")}.`);
  await print("\n");
  await printList(
    report.brokers,
    report.source === "admin" ? ADMIN_COLUMNS : BROKER_COLUMNS,
    "No broker has joined.",
    {},
  );
}
