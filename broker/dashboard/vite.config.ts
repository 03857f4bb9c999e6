import { defineConfig } from "vite";

// broker/admin/dashboard/page.ts serves these files by name.
export default defineConfig({
  base: "./",
  logLevel: "warn",
  build: {
    outDir: "../../dist/dashboard",
    emptyOutDir: true,
    license: { fileName: "licenses.md" },
    modulePreload: false,
    rolldownOptions: { output: { entryFileNames: "dashboard/app.js", assetFileNames: "dashboard/app[extname]" } },
  },
});
