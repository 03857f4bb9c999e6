import { Command } from "commander";
import type { AdminAccess } from "../http-client/admin.ts";
import { ADMIN_PATHS } from "../model/admin-contract.ts";
import type { ClusterStatus } from "../model/info.ts";
import { UPKEEP_PATHS, type ClusterHealth, type LossReport } from "../model/upkeep-contract.ts";
import { adminOption, adminTokenOption, DEFAULT_ADMIN, type AdminFlags } from "./admin-options.ts";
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
  // The local admin port may belong to another cluster than the server that is named.
  const onlyServerIsNamed = flags.admin === DEFAULT_ADMIN && command.getOptionValueSource("server") !== "default";
  const access = onlyServerIsNamed ? undefined : await (await import("./admin-access.ts")).adminAccess(flags);
  if (access) return printReport(await adminReport(access, flags), flags);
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

/** Works on brokers that are not ready too. */
async function adminReport(access: AdminAccess, flags: StatusFlags): Promise<ClusterReport> {
  const { AdminRefusal, askAdmin, causeOf } = await import("../http-client/admin.ts");
  const timeoutMs = Math.ceil(flagMs("--timeout", flags.timeout));
  const read = <Reply>(origin: string, path: string): Promise<Reply> =>
    askAdmin<Reply>({ origin, path, timeoutMs }, access).catch((error: unknown) => {
      throw new Error(`${origin} ${error instanceof AdminRefusal ? "refused" : "did not answer"}: ${causeOf(error)}`);
    });
  const answers = access.urls.map(async ({ origin }) => ({
    origin,
    status: await read<ClusterStatus>(origin, ADMIN_PATHS.cluster),
  }));
  const { origin, status } = await Promise.any(answers).catch(({ errors }: { errors: Error[] }) => {
    throw new CommandError(`${errors.map(({ message }) => message).join("; ")}. Check --admin, --tlsca and the token.`);
  });
  const [health, loss] = await Promise.all([
    read<ClusterHealth>(origin, UPKEEP_PATHS.health).catch(({ message }: Error) => message),
    // A broker that cannot tell is in trouble that the other two answers show.
    read<LossReport>(origin, UPKEEP_PATHS.loss).catch(() => ({})),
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
