// What a caller gives as inputs, checked and turned into messages.

import { endianness } from 'node:os';
import { Stream } from 'node:stream';
import { isAnyArrayBuffer } from 'node:util/types';
import { byteLength, checkDtype, dtypeOf, toWire } from './dtypes';
import { InvalidArgumentError } from './errors';
import type { Tensor as WireTensor } from './generated/reaxis/v1/Tensor';
import type { TensorSpec } from './types';

const CHUNK_BYTES = 1 << 20;
// Planning needs the values of whatever may be the axes of permute(@name): 32 of int64 at most.
const AXES_BYTES = 256;

export interface Source {
  name: string;
  spec: TensorSpec;
  isImage: boolean;
  /** Absent where the caller only describes it. */
  data?: ArrayBufferView | AsyncIterable<unknown>;
}

/** The first input has no name. */
export function toSources(first: unknown, others: Record<string, unknown> = {}): Source[] {
  if (endianness() !== 'LE') throw new Error('this package needs a little-endian machine');
  const named: [string, unknown][] = [['', first], ...Object.entries(others)];
  return named.map(([name, value]) => toSource(name.replace(/^@/, ''), value));
}

function toSource(name: string, value: unknown): Source {
  if (Buffer.isBuffer(value)) return toSource(name, { image: value });
  if (ArrayBuffer.isView(value)) {
    return toSource(name, { data: value, shape: [Reflect.get(value, 'length')] });
  }
  const refuse = (problem: string) =>
    new InvalidArgumentError(`${name ? `input "${name}"` : 'the input'} ${problem}`);
  const { image, data, shape, dtype } = Object(value) as Record<string, unknown>;

  const file = isAnyArrayBuffer(image) ? new Uint8Array(image) : image;
  if (ArrayBuffer.isView(file)) {
    return { name, spec: { dtype: 'uint8', shape: [file.byteLength] }, isImage: true, data: file };
  }
  if (!Array.isArray(shape)) {
    const kinds = '{ data, shape }, a typed array, or a Buffer with a JPEG or PNG file';
    throw refuse(`must be ${kinds}${advice(value)}`);
  }
  if (!shape.every((extent) => Number.isSafeInteger(extent) && extent >= 0)) {
    throw refuse(`has the shape [${shape}], but extents are whole numbers from 0`);
  }
  if (ArrayBuffer.isView(data)) {
    const spec = { dtype: dtypeOf(data, dtype), shape: [...shape] };
    if (data.byteLength !== byteLength(spec)) {
      const wanted = `${spec.dtype} [${shape}] takes ${byteLength(spec)}`;
      throw refuse(`has ${data.byteLength} bytes, but ${wanted}`);
    }
    return { name, spec, isImage: false, data };
  }
  if (data !== undefined && !(Symbol.asyncIterator in Object(data))) {
    throw refuse('needs a stream or a typed array as its data, such as Float32Array.from(list)');
  }
  if (dtype === undefined) throw refuse('needs a dtype, or a typed array as its data');
  // A stream may fail before it is read. Reading it then throws the error.
  if (data instanceof Stream) data.on('error', () => {});
  const spec = { dtype: checkDtype(dtype), shape: [...shape] };
  return { name, spec, isImage: false, data: data as Source['data'] };
}

/** For what callers often give in place of an input. */
function advice(value: unknown): string {
  const has = (property: string) => property in Object(value);
  if (typeof value === 'string') return '; readFile(path) gives a Buffer';
  if (Array.isArray(value)) return '; Float32Array.from(list) gives a typed array';
  if (isAnyArrayBuffer(value)) return '; for an image, give Buffer.from(bytes)';
  if (has('then')) return '; await it first';
  if (has('arrayBuffer')) return '; for an image, give Buffer.from(await it.arrayBuffer())';
  if (has('result')) return '; of the results of a call, give one, such as .result';
  if (has('dims')) return '; give its dims as the shape';
  if (has('width')) return '; the shape of pixels is [height, width, channels]';
  return '';
}

/** The inputs of a request. Those in memory carry their data, as far as `room` goes. */
export function toMessages(sources: Source[], room: (source: Source) => number): WireTensor[] {
  let used = 0;
  return sources.map((source) => {
    const { name, spec, isImage, data } = source;
    const message: WireTensor = { name, dtype: toWire(spec.dtype), shape: [...spec.shape] };
    // A server from before images refuses the field, even with its default value.
    if (isImage) message.encoding = 'ENCODING_IMAGE';
    if (ArrayBuffer.isView(data) && data.byteLength <= Math.max(AXES_BYTES, room(source) - used)) {
      message.data = Buffer.from(data.buffer, data.byteOffset, data.byteLength);
      used += data.byteLength;
    }
    return message;
  });
}

/** Cuts data into messages without copying it. No view is as large as the data, which may be huge. */
export function* chunksOf(data: unknown): Generator<Buffer> {
  if (!ArrayBuffer.isView(data)) {
    throw new InvalidArgumentError(`a stream must yield bytes, not a ${typeof data}`);
  }
  for (let start = 0; start < data.byteLength; start += CHUNK_BYTES) {
    const length = Math.min(CHUNK_BYTES, data.byteLength - start);
    yield Buffer.from(data.buffer, data.byteOffset + start, length);
  }
}
