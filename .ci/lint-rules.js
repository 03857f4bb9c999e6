import { importTiers } from "./import-tiers.js";

// Pure code may format a time that it was given, so `Date` as a whole cannot be banned.
const noCurrentDate = {
  create(context) {
    const refuse = (node) => context.report({ node, message: "This reads the clock. Take the time as an argument." });
    return {
      "NewExpression[callee.name='Date'][arguments.length=0]": refuse,
      "CallExpression[callee.name='Date']": refuse,
    };
  },
};

export default { meta: { name: "millrace" }, rules: { "no-current-date": noCurrentDate, "import-tiers": importTiers } };
