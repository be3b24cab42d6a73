// The dtypes, as JavaScript holds them and as the protocol names them.

import { InvalidArgumentError, ReaxisError } from './errors';
import type { Dtype as WireDtype } from './generated/reaxis/v1/Dtype';
import type { ArrayOf, Dtype, Tensor, TensorSpec } from './types';

interface ArrayType<Array> {
  new (buffer: ArrayBuffer): Array;
  readonly name: string;
  readonly BYTES_PER_ELEMENT: number;
}

// Where several dtypes share an array, the first is the one that the array stands for by itself.
const ARRAYS: { [D in Dtype]: ArrayType<ArrayOf[D]> } = {
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  float32: Float32Array,
  float64: Float64Array,
  bool: Uint8Array,
  float16: Uint16Array,
  bfloat16: Uint16Array,
  float8_e4m3fn: Uint8Array,
  float8_e5m2: Uint8Array,
  complex64: Float32Array,
  complex128: Float64Array,
};
const DTYPES = Object.keys(ARRAYS) as Dtype[];

export function checkDtype(dtype: unknown): Dtype {
  if (DTYPES.includes(dtype as Dtype)) return dtype as Dtype;
  throw new InvalidArgumentError(`${String(dtype)} is no dtype; they are ${DTYPES.join(', ')}`);
}

/** The dtype of an array that is declared to hold `declared`. Any dtype may come as bytes. */
export function dtypeOf(array: ArrayBufferView, declared: unknown): Dtype {
  // Unlike `instanceof`, the tag also knows the arrays of another realm, such as a test runner's.
  const tag = String(Reflect.get(array, Symbol.toStringTag)).replace('Clamped', '');
  const own = tag === 'Float16Array' ? 'float16' : DTYPES.find((one) => ARRAYS[one].name === tag);
  const dtype = checkDtype(declared ?? own ?? tag);
  if (dtype === own || own === 'uint8' || ARRAYS[dtype].name === tag) return dtype;
  throw new InvalidArgumentError(
    `${dtype} data is a ${ARRAYS[dtype].name} or bytes, not a ${tag}; cast(${dtype}) converts it`,
  );
}

export function byteLength({ dtype, shape }: TensorSpec): number {
  const width = ARRAYS[dtype].BYTES_PER_ELEMENT * (dtype.startsWith('complex') ? 2 : 1);
  return shape.reduce((count, extent) => count * extent, width);
}

export function tensorOver({ dtype, shape }: TensorSpec, buffer: ArrayBuffer): Tensor {
  return { dtype, shape, data: new ARRAYS[dtype](buffer) } as Tensor;
}

export function toWire(dtype: Dtype): WireDtype {
  return `DTYPE_${dtype.toUpperCase()}` as WireDtype;
}

export function fromWire(message: { dtype: string; shape: number[] }): TensorSpec {
  const dtype = DTYPES.find((one) => toWire(one) === message.dtype);
  if (!dtype) throw new ReaxisError(`this package is too old for dtype ${message.dtype}`);
  return { dtype, shape: message.shape };
}
