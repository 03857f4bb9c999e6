import { execFileSync } from "node:child_process";
import { dirname, join } from "node:path";
import { chromium, type Browser, type Page } from "playwright-core";
import { afterAll, assert, beforeAll, onTestFinished } from "vitest";
import { Child } from "../support/processes.ts";
import { builtProgram, REPOSITORY, type Program } from "../support/program.ts";

const QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"];

/** The program with its dashboard, and Chromium from `CHROMIUM` or the PATH. */
export class Browsing {
  readonly program: Program = builtProgram();
  #browser!: Browser;

  constructor() {
    beforeAll(async () => {
      const outDir = join(dirname(this.program.millrace), "../../dashboard");
      const vite = [join(REPOSITORY, "node_modules/.bin/vite"), "build", "broker/dashboard", "--outDir", outDir];
      const build = await new Child(vite, { cwd: REPOSITORY, env: { NODE_ENV: "production" } }).ended;
      if (build.code !== 0) throw new Error(`the dashboard's build failed:\n${build.stderr}`);
      const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
      this.#browser = await chromium.launch({ executablePath, args: QUIET });
    });
    afterAll(() => this.#browser.close());
  }

  /** The test fails if the page throws, breaks its content policy, or asks another origin for anything. */
  async open(url: string): Promise<Page> {
    const page = await this.#browser.newPage({ viewport: { width: 1280, height: 760 } });
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
    page.on(
      "request",
      (request) => new URL(request.url()).origin === new URL(url).origin || faults.push(request.url()),
    );
    onTestFinished(async () => {
      await page.close();
      assert.deepEqual(faults, []);
    });
    await page.goto(url);
    return page;
  }
}

/** With `SCREENSHOTS=DIRECTORY`. */
export async function screenshot(page: Page, name: string): Promise<void> {
  const directory = process.env.SCREENSHOTS;
  if (directory) await page.screenshot({ path: join(directory, `${name}.png`), fullPage: true });
}

/** The texts of the cells of each row in the section. */
export function rowsOf(page: Page, section: string): Promise<string[][]> {
  return page
    .getByRole("region", { name: section, exact: true })
    .locator("tbody tr")
    .allInnerTexts()
    .then((rows) => rows.map((row) => row.split("\t").map((cell) => cell.trim())));
}
