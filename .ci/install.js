// Installs the locked packages unless they are there already. Plain JavaScript, since it runs before the compiler exists.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

const readJson = (path) => JSON.parse(readFileSync(path, "utf8"));

function isInstalled([directory, locked]) {
  const manifest = `${directory}/package.json`;
  return existsSync(manifest) ? readJson(manifest).version === locked.version : locked.optional === true;
}

const packages = Object.entries(readJson("package-lock.json").packages).filter(([directory]) => directory !== "");
if (!packages.every(isInstalled)) {
  const install = "npm ci --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error";
  process.exitCode = spawnSync(install, { shell: true, stdio: "inherit" }).status ?? 1;
}
