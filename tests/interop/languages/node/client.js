import grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";

/**
 * @param {string} address
 * @param {import("@grpc/proto-loader").Options} options
 */
export function connect(address, options = { longs: Number, enums: String, arrays: true, oneofs: true }) {
  const definition = loadSync("proto/zset/v1/zset.proto", options);
  const proto = /** @type {import("./types/zset.js").ProtoGrpcType} */ (
    /** @type {unknown} */ (grpc.loadPackageDefinition(definition))
  );
  return new proto.zset.v1.ZSetService(address, grpc.credentials.createInsecure());
}
