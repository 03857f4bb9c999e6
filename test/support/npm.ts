/** Of a shell outside this checkout. The variables of the npm that runs these tests would steer another. */
export function userEnvironment(): NodeJS.ProcessEnv {
  const inherited = Object.keys(process.env).filter((name) =>
    /^npm_(?!config_(registry|cache|userconfig)$)/.test(name),
  );
  return {
    ...Object.fromEntries(inherited.map((name) => [name, undefined])),
    PATH: process.env.PATH!.replaceAll(/[^:]*node_modules[^:]*:/g, ""),
    npm_config_prefer_offline: "true",
    npm_config_audit: "false",
  };
}
