// Sends the inputs of one program and receives its results, by whichever RPC suits their size.

import { Readable, type Writable } from 'node:stream';
import type { Call } from './call';
import { InvalidArgumentError, ReaxisError, ResourceExhaustedError } from './errors';
import type { Summary__Output as Summary } from './generated/reaxis/v1/Summary';
import type { TransformRequest } from './generated/reaxis/v1/TransformRequest';
import type { TransformResponse__Output as Reply } from './generated/reaxis/v1/TransformResponse';
import type { TransformStreamRequest } from './generated/reaxis/v1/TransformStreamRequest';
import { chunksOf, type Source, toMessages } from './inputs';
import { Outputs } from './outputs';
import type { Program } from './program';
import { SERVICE, transformStream } from './protocol';
import type { Replica } from './replicas';
import type { Results } from './types';

// Inputs up to this size together travel in the request.
const INLINE_BYTES = 1 << 20;
const MOST_REMEMBERED = 256;
// After this long, a server that lacked Apply may have been replaced.
const UPGRADE_MS = 60_000;

/** The calls whose results were too large for Apply, so that each is refused only once. */
const tooLarge = new Set<string>();

/** Each attempt starts from the first byte of the inputs and of the results. */
export class Transform {
  /** Of the attempt that succeeded. */
  summary: Summary | null = null;

  readonly #call: Call;
  readonly #program: Program;
  readonly #sources: Source[];
  readonly #out: ReadonlyMap<string, Writable>;
  readonly #request: TransformRequest;
  /** The inputs that follow the request in chunks, by their position. */
  readonly #streamed: [number, Source][];

  constructor(call: Call, program: Program, sources: Source[], out: ReadonlyMap<string, Writable>) {
    if (sources.some(({ data }) => !data)) throw new InvalidArgumentError('an input has no data');
    const inputs = toMessages(sources, () => INLINE_BYTES);
    this.#call = call;
    this.#program = program;
    this.#sources = sources;
    this.#out = out;
    this.#request = { ...program, inputs };
    this.#streamed = [...sources.entries()].filter(([index]) => !inputs[index]?.data);
  }

  async attempt(replica: Replica): Promise<Results> {
    if (this.#streamed.length) return this.#upload(replica);
    const hasApply = performance.now() - replica.lackedApplyAt > UPGRADE_MS;
    const results = hasApply && !this.#out.size ? await this.#apply(replica) : undefined;
    return results ?? this.#receive(this.#call.exchange(replica, SERVICE.Transform, this.#request));
  }

  /** Gives nothing where Transform has to be called instead. */
  async #apply(replica: Replica): Promise<Results | undefined> {
    const signature = JSON.stringify([this.#program, this.#sources.map(({ spec }) => spec)]);
    if (tooLarge.has(signature)) return undefined;
    try {
      const reply = await this.#call.unary(replica, SERVICE.Apply, this.#request);
      const outputs = new Outputs(reply.outputs, this.#out);
      for (const [output, { data }] of reply.outputs.entries()) {
        outputs.write({ output, offset: 0, data });
      }
      this.summary = reply.summary;
      return outputs.finish();
    } catch (error) {
      if (error instanceof ResourceExhaustedError && error.message.endsWith('use Transform')) {
        if (tooLarge.size >= MOST_REMEMBERED) tooLarge.clear();
        tooLarge.add(signature);
      } else if (error instanceof ReaxisError && error.code === 'UNIMPLEMENTED') {
        replica.lackedApplyAt = performance.now();
      } else {
        throw error;
      }
      return undefined;
    }
  }

  #upload(replica: Replica): Promise<Results> {
    let onHeader = () => {};
    const admitted = new Promise<void>((resolve) => {
      onHeader = resolve;
    });
    const messages = Readable.from(this.#messages(admitted), { highWaterMark: 1 });
    return this.#receive(this.#call.exchange(replica, transformStream(), messages), onHeader);
  }

  async *#messages(admitted: Promise<void>): AsyncGenerator<TransformStreamRequest> {
    yield { request: this.#request };
    // The server cannot plan, and so cannot admit, before it has seen the start of each image.
    const admissionComesFirst = !this.#streamed.some(([, { isImage }]) => isImage);
    for (const [input, { data }] of this.#streamed) {
      if (!ArrayBuffer.isView(data)) {
        // Until then a refusal costs the stream nothing, and the call can be tried again.
        if (admissionComesFirst) await admitted;
        this.#call.repeatable = false;
      }
      for await (const part of ArrayBuffer.isView(data) ? [data] : (data ?? [])) {
        for (const chunk of chunksOf(part)) yield { chunk: { input, data: chunk } };
      }
    }
  }

  async #receive(replies: AsyncIterable<Reply>, onHeader?: () => void): Promise<Results> {
    let outputs = new Outputs([], new Map());
    for await (const { header, chunk, summary } of replies) {
      if (header) {
        outputs = new Outputs(header.outputs, this.#out);
        onHeader?.();
      } else if (chunk) {
        const streaming = outputs.write(chunk);
        if (streaming) this.#call.repeatable = false;
        await streaming;
      } else if (summary) {
        this.summary = summary;
      }
    }
    return outputs.finish();
  }
}
