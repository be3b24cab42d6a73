// Transposes a matrix larger than one message on a reaxis server, then makes a mistake.
//
//   npm install && node transpose.js [HOST:PORT]
import { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import grpc from '@grpc/grpc-js';
import protoLoader from '@grpc/proto-loader';

const CHUNK_BYTES = 1 << 20;

const proto = new URL('../../../proto/reaxis/v1/tensor_service.proto', import.meta.url);
const definition = protoLoader.loadSync(fileURLToPath(proto), {
  longs: Number,
  enums: String,
  defaults: true,
});
const { TensorService } = grpc.loadPackageDefinition(definition).reaxis.v1;

function* upload({ dtype, shape, data }, chain) {
  yield { request: { inputs: [{ dtype, shape }], chain } };
  for (let start = 0; start < data.length; start += CHUNK_BYTES) {
    yield { chunk: { input: 0, data: data.subarray(start, start + CHUNK_BYTES) } };
  }
}

// Runs a chain on a tensor, {dtype, shape, data}, and resolves to the list of its results.
async function transform(client, tensor, chain) {
  const call = client.transformStream({ deadline: Date.now() + 60_000 });
  Readable.from(upload(tensor, chain)).pipe(call);

  let outputs = [];
  // The loop throws unless the call ends with OK.
  for await (const { header, chunk } of call) {
    if (header) outputs = header.outputs.map((output) => ({ ...output, chunks: [] }));
    if (chunk) outputs[chunk.output].chunks.push(chunk.data);
  }
  return outputs.map(({ chunks, ...output }) => ({ ...output, data: Buffer.concat(chunks) }));
}

const address = process.argv[2] ?? 'localhost:50051';
const client = new TensorService(address, grpc.credentials.createInsecure());

const [rows, columns] = [1500, 2000];
const values = Float32Array.from({ length: rows * columns }, (_, i) => i);
const matrix = { dtype: 'DTYPE_FLOAT32', shape: [rows, columns], data: Buffer.from(values.buffer) };

const [result] = await transform(client, matrix, 'permute(1,0)');
const at = (i) => result.data.readFloatLE(4 * i);
console.log(`shape [${result.shape.join(' ')}]: ${at(0)} ${at(1)} ... ${at(values.length - 1)}`);

try {
  await transform(client, matrix, 'permute(1,2)');
} catch (error) {
  if (error.code !== grpc.status.INVALID_ARGUMENT) throw error;
  console.log(`refused: ${error.details}`);
}
client.close();
