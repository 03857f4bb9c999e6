// The compiler writes files without the execute bit, and npm sets it only when it links a package.
import { chmodSync, readFileSync } from "node:fs";

for (const program of Object.values(JSON.parse(readFileSync("package.json", "utf8")).bin)) chmodSync(program, 0o755);
