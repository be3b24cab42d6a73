// Puts the results of one attempt together, in new arrays or in the caller's streams.

import type { Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { byteLength, fromWire, tensorOver } from './dtypes';
import { InvalidArgumentError, ReaxisError } from './errors';
import type { Output__Output as Announced } from './generated/reaxis/v1/Output';
import type { OutputChunk__Output as Chunk } from './generated/reaxis/v1/OutputChunk';
import type { Results, TensorSpec } from './types';

interface Target {
  name: string;
  spec: TensorSpec;
  to: ArrayBuffer | Writable;
  written: number;
}

export class Outputs {
  readonly #targets: Target[];

  constructor(announced: Announced[], out: ReadonlyMap<string, Writable>) {
    const names = announced.map(({ name }) => name);
    for (const name of out.keys()) {
      if (names.includes(name)) continue;
      throw new InvalidArgumentError(
        `out names "${name}", but the results are ${names.join(', ')}`,
      );
    }
    this.#targets = announced.map(({ name, ...message }) => {
      const spec = fromWire(message);
      return { name, spec, to: out.get(name) ?? new ArrayBuffer(byteLength(spec)), written: 0 };
    });
  }

  /** Gives a promise only where the chunk went to a stream. */
  write({ output, offset, data }: Chunk): Promise<void> | undefined {
    const target = this.#targets[output];
    if (target?.written !== offset || offset + data.length > byteLength(target.spec)) {
      throw new ReaxisError(
        `the server sent ${data.length} bytes at offset ${offset} of output ${output}, ` +
          'which is not the next part of a result',
      );
    }
    target.written += data.length;
    const { to } = target;
    if (to instanceof ArrayBuffer) {
      new Uint8Array(to, offset, data.length).set(data);
      return undefined;
    }
    return new Promise((resolve, reject) => {
      to.write(data, (error) => (error ? reject(to.errored ?? error) : resolve()));
    });
  }

  /** Ends the streams, and gives the other results. */
  async finish(): Promise<Results> {
    const targets = this.#targets;
    if (!targets.length || targets.some(({ spec, written }) => written !== byteLength(spec))) {
      throw new ReaxisError("the server's reply ended before its results were whole");
    }
    const results = [];
    for (const { name, spec, to } of targets) {
      if (to instanceof ArrayBuffer) results.push([name, tensorOver(spec, to)]);
      else await finished(to.end(), { readable: false });
    }
    return Object.fromEntries(results);
  }
}
