import { networkInterfaces } from "node:os";

/** Only inside the network namespace of `local-cluster`, whose pods reach this address and which nothing leaves. */
export const NODE_ADDRESS = networkInterfaces().node0?.find(({ family }) => family === "IPv4")?.address;
