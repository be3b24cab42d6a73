import { readFileSync } from 'node:fs';
import { Readable, type Writable } from 'node:stream';
import { Metadata } from '@grpc/grpc-js';
import { Call } from './call';
import { fromWire } from './dtypes';
import { checkOptions, fromCode, InvalidArgumentError, type ReaxisError } from './errors';
import type { Duration__Output as Duration } from './generated/google/protobuf/Duration';
import { toMessages, toSources } from './inputs';
import { type Program, toChain, toPipeline, toProgram } from './program';
import { SERVICE } from './protocol';
import { type Replica, Replicas } from './replicas';
import { Transform } from './transform';
import type {
  ApplyOptions,
  CallOptions,
  ClientOptions,
  DescribeOptions,
  Description,
  Input,
  Results,
  ServerInfo,
  TensorSpec,
} from './types';

const TLS_OPTIONS = ['tls', 'tlsCa', 'tlsCert', 'tlsKey'];
const CLIENT_OPTIONS = [...TLS_OPTIONS, 'token', 'tokenFile', 'timeoutMs', 'retries', 'metadata'];
const CALL_OPTIONS = ['timeoutMs', 'deadline', 'signal', 'requestId', 'metadata'];
const APPLY_OPTIONS = ['inputs', 'out', 'onTimings', ...CALL_OPTIONS];

/** Calls one server or a pool of them. Make one and share it. An idle one lets the process exit. */
export class Client {
  readonly #replicas: Replicas;
  readonly #options: ClientOptions;
  readonly #token?: string;
  readonly #running = new Set<Call>();
  #closed = false;

  /**
   * Connects at the first call.
   *
   * @param address "HOST:PORT", "unix:PATH", or several, which take calls in turn.
   */
  constructor(
    address: string | readonly string[] = process.env.REAXIS_SERVER || 'localhost:50051',
    options: ClientOptions = {},
  ) {
    checkOptions(options, CLIENT_OPTIONS);
    const { retries = 0 } = options;
    if (!(retries >= 0))
      throw new InvalidArgumentError(`retries must be 0 or more, not ${retries}`);
    this.#options = { ...options };
    this.#token = readToken(options);
    this.#replicas = new Replicas(address, options);
  }

  /** Runs a chain, such as "cast(float32) | permute(2,0,1)", or a program of several. */
  async apply(x: Input, chain: string, options: ApplyOptions = {}): Promise<Results> {
    return this.#transform(x, toChain(chain), options);
  }

  /** Runs a program that the server holds under this name. */
  async run(pipeline: string, x: Input, options: ApplyOptions = {}): Promise<Results> {
    return this.#transform(x, toPipeline(pipeline), options);
  }

  /** Plans a chain or a pipeline without running it. A spec can stand for any input. */
  async describe(
    x: Input | TensorSpec,
    program: string | { pipeline: string },
    options: DescribeOptions = {},
  ): Promise<Description> {
    checkOptions(options, ['inputs', ...CALL_OPTIONS]);
    const named = toProgram(program);
    // Only an image's own bytes tell its shape.
    const room = ({ isImage }: { isImage: boolean }) => (isImage ? Infinity : 0);
    const request = { ...named, inputs: toMessages(toSources(x, options.inputs), room) };
    const call = this.#call(options);
    const reply = await this.#run(call, (to) => call.unary(to, SERVICE.Describe, request));
    return { ...reply, outputs: byName(reply.outputs, fromWire) };
  }

  /** The version, limits, pipelines and resident tensors of one of the servers. */
  async serverInfo(options: CallOptions = {}): Promise<ServerInfo> {
    checkOptions(options, CALL_OPTIONS);
    const call = this.#call(options);
    const reply = await this.#run(call, (to) => call.unary(to, SERVICE.GetServerInfo, {}));
    return {
      ...reply,
      limits: { ...reply.limits },
      pipelines: byName(reply.pipelines, ({ chain }) => chain),
      residentTensors: byName(reply.residentTensors, (tensor) => ({
        ...fromWire(tensor),
        inMemory: tensor.inMemory,
      })),
    };
  }

  /** Ends the calls that still run, and the connections. */
  close(): void {
    this.#closed = true;
    for (const call of this.#running) call.cancel(closedError());
    this.#replicas.close();
  }

  async #transform(x: Input, program: Program, options: ApplyOptions): Promise<Results> {
    const start = performance.now();
    checkOptions(options, APPLY_OPTIONS);
    const out = toStreams(options.out);
    const sources = toSources(x, options.inputs);
    const call = this.#call(options);
    const transform = new Transform(call, program, sources, out);
    const results = await this.#run(call, (to) => transform.attempt(to)).catch((error) => {
      for (const stream of out.values()) stream.destroy();
      for (const { data } of sources) if (data instanceof Readable) data.destroy();
      throw error;
    });
    options.onTimings?.({
      requestId: call.requestId ?? '',
      queueMs: milliseconds(transform.summary?.queueDuration),
      uploadMs: milliseconds(transform.summary?.uploadDuration),
      computeMs: milliseconds(transform.summary?.computeDuration),
      sendMs: milliseconds(transform.summary?.sendDuration),
      totalMs: performance.now() - start,
    });
    return results;
  }

  #call({ timeoutMs, deadline = Infinity, signal, requestId, metadata }: CallOptions): Call {
    const headers = toHeaders({ ...this.#options.metadata, ...metadata });
    if (this.#token) headers.set('authorization', `Bearer ${this.#token}`);
    if (requestId !== undefined) {
      if (!/^[\w.:/=+-]{1,64}$/.test(requestId)) {
        throw new InvalidArgumentError('a request id is 1 to 64 letters, digits and "-_.:/=+"');
      }
      headers.set('x-request-id', requestId);
    }
    const left = Math.min(timeoutMs ?? this.#options.timeoutMs ?? Infinity, +deadline - Date.now());
    if (Number.isNaN(left)) {
      throw new InvalidArgumentError('timeoutMs is a number, and deadline a Date or a number');
    }
    const retries = this.#options.retries ?? 3;
    return new Call(this.#replicas, { metadata: headers, timeoutMs: left, retries, signal });
  }

  async #run<T>(call: Call, attempt: (replica: Replica) => Promise<T>): Promise<T> {
    if (this.#closed) throw closedError();
    this.#running.add(call);
    return call.run(attempt).finally(() => this.#running.delete(call));
  }
}

function readToken({ token, tokenFile }: ClientOptions): string | undefined {
  if (token !== undefined && tokenFile !== undefined) {
    throw new InvalidArgumentError('give token or tokenFile, not both');
  }
  const text = (tokenFile === undefined ? token : readFileSync(tokenFile, 'utf8'))?.trim();
  if (text !== undefined && !/^[ -~]+$/.test(text)) {
    throw new InvalidArgumentError('the token must be one line of printable ASCII');
  }
  return text;
}

function toHeaders(metadata: Record<string, string>): Metadata {
  const headers = new Metadata();
  try {
    for (const [key, value] of Object.entries(metadata)) headers.set(key, value);
  } catch (error) {
    throw new InvalidArgumentError((error as Error).message);
  }
  return headers;
}

function toStreams(out: Record<string, Writable> = {}): Map<string, Writable> {
  const streams = new Map(Object.entries(out));
  for (const stream of streams.values()) {
    if (typeof stream?.write !== 'function') {
      throw new InvalidArgumentError('out holds writable streams by name, as in { result: file }');
    }
    // A stream may fail before it is written to. Writing then reports the error.
    stream.on('error', () => {});
  }
  return streams;
}

function closedError(): ReaxisError {
  return fromCode('CANCELLED', 'the client is closed');
}

function milliseconds(duration?: Duration | null): number {
  return duration ? duration.seconds * 1e3 + duration.nanos / 1e6 : 0;
}

function byName<Item extends { name: string }, Value>(
  items: Item[],
  value: (item: Item) => Value,
): Record<string, Value> {
  return Object.fromEntries(items.map((item) => [item.name, value(item)]));
}
