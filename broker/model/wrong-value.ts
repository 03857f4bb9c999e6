/** Its message says what the value of a metadata key must be. It does not repeat the value, which may be a secret. */
export class WrongValue extends Error {}
