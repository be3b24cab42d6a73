// What the calls take and give.

import type { Writable } from 'node:stream';

/** The array that holds each dtype. Narrow floats are their bits, and complex numbers are pairs. */
export interface ArrayOf {
  bool: Uint8Array;
  int8: Int8Array;
  int16: Int16Array;
  int32: Int32Array;
  int64: BigInt64Array;
  uint8: Uint8Array;
  uint16: Uint16Array;
  uint32: Uint32Array;
  uint64: BigUint64Array;
  float16: Uint16Array;
  bfloat16: Uint16Array;
  float32: Float32Array;
  float64: Float64Array;
  complex64: Float32Array;
  complex128: Float64Array;
  float8_e4m3fn: Uint8Array;
  float8_e5m2: Uint8Array;
}

export type Dtype = keyof ArrayOf;
export type TypedArray = ArrayOf[Dtype] | Uint8ClampedArray;

/** A tensor without its data. */
export interface TensorSpec {
  dtype: Dtype;
  shape: readonly number[];
}

/** A result, in row-major order. Testing `dtype` narrows the type of `data`. */
export type Tensor = { [D in Dtype]: { dtype: D; shape: number[]; data: ArrayOf[D] } }[Dtype];

/** By name: a lone one is `result`. */
export type Results = Record<string, Tensor>;

/**
 * A bare Buffer is a JPEG or PNG file, and any other bare array is a vector. A stream yields the
 * little-endian bytes of its tensor. The data must not change until the call has ended.
 */
export type Input =
  | TypedArray
  | { image: Uint8Array | ArrayBuffer }
  | { data: TypedArray; shape: readonly number[]; dtype?: Dtype }
  | (TensorSpec & { data: AsyncIterable<Uint8Array> });

export interface ClientOptions {
  /** Use TLS, trusting the usual authorities. Any of the next three implies it. */
  tls?: boolean;
  /** A PEM file with the authorities to trust instead. */
  tlsCa?: string;
  /** A PEM file with this client's certificate, for mutual TLS. */
  tlsCert?: string;
  /** A PEM file with that certificate's key. */
  tlsKey?: string;
  /** The server's bearer token. */
  token?: string;
  /** A file that holds it. */
  tokenFile?: string;
  /** How long a call may take, with its retries. The default is no limit. */
  timeoutMs?: number;
  /** How often a call starts again when every server is away or busy. The default is 3. */
  retries?: number;
  /** Headers to send with every call. */
  metadata?: Record<string, string>;
}

export interface CallOptions {
  /** In place of the client's. */
  timeoutMs?: number;
  /** The time by which the call must have ended, as a Date or as Date.now() counts it. */
  deadline?: Date | number;
  /** Cancels the call, which then rejects with the signal's reason. */
  signal?: AbortSignal;
  /** What the server's log calls the call: up to 64 letters, digits and "-_.:/=+". */
  requestId?: string;
  /** More headers, such as `traceparent`. */
  metadata?: Record<string, string>;
}

export interface ApplyOptions extends CallOptions {
  /** The tensors that the chain calls @name. */
  inputs?: Record<string, Input>;
  /** Results to write to streams, and to leave out of what the call returns. */
  out?: Record<string, Writable>;
  /** Is told, once the call has succeeded, where its time went. */
  onTimings?: (timings: Timings) => void;
}

export interface DescribeOptions extends CallOptions {
  inputs?: Record<string, Input | TensorSpec>;
}

export interface EngineOptions {
  /** The threads that compute, for all calls together. The default is the process's cores. */
  threads?: number;
  /**
   * What all calls together may hold beside their inputs and results: bytes, or text such as
   * "2GiB". The default is half of the memory.
   */
  memoryLimit?: number | string;
  /** A folder of programs and tensors, as a server takes it. */
  pipelines?: string;
  /** Where a call keeps temporaries that do not fit. The default is $TMPDIR, or /var/tmp. */
  spillDir?: string;
  /** How much it may keep there. */
  spillLimit?: number | string;
  /** The most pixels in a JPEG or PNG. */
  maxPixels?: number;
}

/** Those of a client's options that an engine takes. */
export type EngineApplyOptions = Pick<ApplyOptions, 'inputs' | 'timeoutMs' | 'signal'>;
export type EngineDescribeOptions = Pick<DescribeOptions, 'inputs' | 'timeoutMs' | 'signal'>;

/** The server's four parts do not overlap. The total is by the client's clock, with any retries. */
export interface Timings {
  requestId: string;
  queueMs: number;
  uploadMs: number;
  computeMs: number;
  sendMs: number;
  totalMs: number;
}

/** What a chain would give and cost, as in the protocol's DescribeResponse. */
export interface Description {
  outputs: Record<string, TensorSpec>;
  plan: string;
  passes: number;
  bytesMoved: number;
  memoryBytes: number;
  spillBytes: number;
  work: number;
}

/** What a server is and allows, as in the protocol's GetServerInfoResponse. */
export interface ServerInfo {
  version: string;
  threads: number;
  instructionSet: string;
  limits: Record<string, number>;
  /** The text of each, by its name. */
  pipelines: Record<string, string>;
  residentTensors: Record<string, TensorSpec & { inMemory: boolean }>;
  pipelinesOnly: boolean;
}
