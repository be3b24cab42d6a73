// The service, as the proto file that the package carries describes it.

import { join } from 'node:path';
import { loadSync } from '@grpc/proto-loader';
import type { TensorServiceDefinition } from './generated/reaxis/v1/TensorService';
import type { TransformResponse__Output as Reply } from './generated/reaxis/v1/TransformResponse';
import type { TransformStreamRequest } from './generated/reaxis/v1/TransformStreamRequest';

// The types in generated/ are made with the same settings; see package.json.
const definition = loadSync(join(__dirname, 'tensor_service.proto'), {
  longs: Number,
  enums: String,
  defaults: true,
});

export const SERVICE = definition['reaxis.v1.TensorService'] as unknown as TensorServiceDefinition;

/** What a client needs of one of its RPCs. */
export interface Method<Request, Reply> {
  path: string;
  requestSerialize: (request: Request) => Buffer;
  responseDeserialize: (bytes: Buffer) => Reply;
}

/**
 * TransformStream for one RPC, which encodes all its chunks in one buffer. A new buffer for each
 * would cost more in page faults than the copy does. gRPC is done with a message before it asks for
 * the next.
 */
export function transformStream(): Method<TransformStreamRequest, Reply> {
  const method = SERVICE.TransformStream;
  let buffer = Buffer.alloc(0);
  const requestSerialize = (message: TransformStreamRequest) => {
    const { input = 0, data } = message.chunk ?? {};
    if (!(data instanceof Uint8Array)) return method.requestSerialize(message);
    const fields = [INPUT_TAG, ...varint(input), DATA_TAG, ...varint(data.length)];
    const head = [CHUNK_TAG, ...varint(fields.length + data.length), ...fields];
    const size = head.length + data.length;
    if (buffer.length < size) buffer = Buffer.allocUnsafe(size);
    buffer.set(head);
    buffer.set(data, head.length);
    return buffer.subarray(0, size);
  };
  return { ...method, requestSerialize };
}

// Those of TransformStreamRequest.chunk, InputChunk.input and InputChunk.data.
const [CHUNK_TAG, INPUT_TAG, DATA_TAG] = [0x12, 0x08, 0x12] as const;

function varint(value: number): number[] {
  return value < 128 ? [value] : [(value & 127) | 128, ...varint(value >>> 7)];
}
