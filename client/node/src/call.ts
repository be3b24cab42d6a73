// One call from its first attempt to its last: the deadline, the retries and cancellation.

import { Readable, type Writable } from 'node:stream';
import type { Metadata, StatusObject } from '@grpc/grpc-js';
import { DeadlineExceededError, fromStatus, ReaxisError } from './errors';
import type { Method } from './protocol';
import type { Replica, Replicas } from './replicas';

// The wait before the first retry. It doubles up to the longest.
const FIRST_WAIT_MS = 500;
const LONGEST_WAIT_MS = 8000;
// A timer cannot run for longer, which is 25 days.
const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

export interface CallSettings {
  metadata: Metadata;
  timeoutMs: number;
  retries: number;
  signal?: AbortSignal;
}

export class Call {
  /** Cleared once a byte has moved on a stream of the caller's, which cannot rewind. */
  repeatable = true;
  /** What the server called the latest attempt, if it admitted it. */
  requestId?: string;
  /** Makes `run` reject with this reason at once. */
  cancel: (reason: unknown) => void = () => {};

  readonly #replicas: Replicas;
  readonly #settings: CallSettings;
  readonly #deadline: number;
  #ended = false;
  /** Stops the RPC or the wait that is in progress. */
  #stop = () => {};

  constructor(replicas: Replicas, settings: CallSettings) {
    this.#replicas = replicas;
    this.#settings = settings;
    const { timeoutMs } = settings;
    this.#deadline = timeoutMs > LONGEST_TIMEOUT_MS ? Infinity : Date.now() + timeoutMs;
  }

  /** Ends in time even if an attempt is stuck on a stream of the caller's. */
  async run<T>(attempt: (replica: Replica) => Promise<T>): Promise<T> {
    const { signal, timeoutMs } = this.#settings;
    signal?.throwIfAborted();
    if (timeoutMs <= 0) throw this.#lateError();
    const abort = () => this.cancel(signal?.reason);
    signal?.addEventListener('abort', abort);
    const expire = () => this.cancel(this.#lateError());
    const timer = this.#deadline === Infinity ? undefined : setTimeout(expire, timeoutMs);
    try {
      return await new Promise((resolve, reject) => {
        this.cancel = reject;
        this.#tryRounds(attempt).then(resolve, reject);
      });
    } finally {
      this.#ended = true;
      this.#stop();
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
    }
  }

  /** Makes one RPC of any kind, since on the wire each is a stream both ways. */
  async *exchange<Request, Reply>(
    replica: Replica,
    method: Method<Request, Reply>,
    requests: Request | Readable,
  ): AsyncGenerator<Reply> {
    if (this.#ended) throw new ReaxisError('the call has ended');
    const rpc = replica.connection.makeBidiStreamRequest(
      method.path,
      method.requestSerialize,
      method.responseDeserialize,
      this.#settings.metadata,
      { deadline: this.#deadline },
    );
    this.#stop = () => rpc.cancel();
    this.requestId = undefined;
    rpc.on('metadata', (headers: Metadata) => {
      this.requestId = headers.get('x-request-id')[0]?.toString();
    });
    // The loop below gets the error too, unless it has ended first.
    rpc.on('error', () => {});
    if (requests instanceof Readable) requests.on('error', this.cancel).pipe(rpc as Writable);
    else rpc.end(requests);
    try {
      yield* rpc;
    } catch (ended) {
      throw fromStatus(ended as StatusObject, replica.address, this.requestId);
    } finally {
      rpc.cancel();
      if (requests instanceof Readable) requests.destroy();
    }
  }

  async unary<Request, Reply>(
    replica: Replica,
    method: Method<Request, Reply>,
    request: Request,
  ): Promise<Reply> {
    let last: Reply | undefined;
    for await (const reply of this.exchange(replica, method, request)) last = reply;
    if (last === undefined) throw new ReaxisError(`${replica.address} sent no reply`);
    return last;
  }

  /** Tries each replica in turn. A retry is another such round, after a wait. */
  async #tryRounds<T>(attempt: (replica: Replica) => Promise<T>): Promise<T> {
    const { retries } = this.#settings;
    for (let retry = 0; ; retry++) {
      let failure: unknown;
      for (const replica of this.#replicas.inOrder()) {
        try {
          return await attempt(replica);
        } catch (error) {
          const retryable = error instanceof ReaxisError && error.retryable;
          if (this.#ended || !retryable || !this.repeatable) throw error;
          replica.failedAt = performance.now();
          failure = error;
        }
      }
      if (retry >= retries) throw failure;
      let wait = Math.min(FIRST_WAIT_MS * 2 ** retry, LONGEST_WAIT_MS) * (0.75 + Math.random() / 2);
      const left = this.#deadline - Date.now();
      if (left <= wait) {
        // One last round fits only if it starts well before the deadline.
        wait = left / 2;
        retry = retries;
      }
      await new Promise((resolve) => {
        const timer = setTimeout(resolve, wait);
        this.#stop = () => clearTimeout(timer);
      });
    }
  }

  #lateError(): ReaxisError {
    const allowed = Math.max(this.#settings.timeoutMs, 0);
    const error = new DeadlineExceededError(`the call outlasted its timeout of ${allowed} ms`);
    error.requestId = this.requestId;
    return error;
  }
}
