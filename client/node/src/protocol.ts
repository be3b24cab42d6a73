// The service, as the proto file that the package carries describes it.

import { join } from 'node:path';
import { loadSync } from '@grpc/proto-loader';
import type { TensorServiceDefinition } from './generated/reaxis/v1/TensorService';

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
