#!/usr/bin/env node
// Each busy stream has a sync in Node's thread pool. The pool's size is fixed at its first use, and loading an ES module
// is one, which is why this file is CommonJS.
process.env.UV_THREADPOOL_SIZE ??= "16";
void import("./main.js");
