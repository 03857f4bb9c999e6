// npm runs this before it packs the project, and when it installs it from a git URL or a folder.
import { execSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";

// `npx millrace` in a checkout links the folder anew at each call, perhaps while a broker runs from dist/.
if (process.env.npm_command !== "exec" || !existsSync("dist")) {
  // During `npm install --global`, every npm below inherits that flag, and during `npm pack --dry-run` that one.
  const env = { ...process.env, npm_config_global: "false", npm_config_dry_run: "false" };
  // To stderr, since `npm pack` answers on stdout.
  const run = (command) => execSync(command, { env, stdio: ["ignore", 2, 2] });
  run("node .ci/install.js");
  // The compiler leaves behind the output of files that have since moved.
  rmSync("dist", { recursive: true, force: true });
  run("npm run --silent build");
}
