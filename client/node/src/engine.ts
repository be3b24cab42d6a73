import { type Core, loadCore, type Reply, type Runtime } from './core';
import { tensorOver } from './dtypes';
import { checkOptions, fromCode, InvalidArgumentError } from './errors';
import { type Source, toSources } from './inputs';
import { type Program, toChain, toPipeline, toProgram } from './program';
import type {
  Description,
  EngineApplyOptions,
  EngineDescribeOptions,
  EngineOptions,
  Input,
  Results,
  TensorSpec,
} from './types';

const SETTINGS = ['threads', 'memoryLimit', 'pipelines', 'spillDir', 'spillLimit', 'maxPixels'];

/** How to cancel each call that runs, since process.exit() would otherwise wait for them. */
const running = new Set<() => void>();
process.once('exit', () => {
  for (const cancel of running) cancel();
});

/** Has a client's calls, and computes in this process, off the event loop. Make one and share it. */
export class Engine {
  readonly #core: Core = loadCore();
  readonly #runtime: Runtime;
  #closed = false;

  constructor(options: EngineOptions = {}) {
    if (typeof options !== 'object') {
      throw new InvalidArgumentError('an Engine takes no address; a Client calls a server');
    }
    checkOptions(options, SETTINGS);
    const settings = {
      threads: toCount(options.threads, 'threads'),
      memoryLimit: String(options.memoryLimit ?? 0),
      pipelines: toPath(options.pipelines, 'pipelines'),
      spillDir: toPath(options.spillDir, 'spillDir'),
      spillLimit: String(options.spillLimit ?? 0),
      maxPixels: toCount(options.maxPixels, 'maxPixels'),
    };
    try {
      this.#runtime = this.#core.open(settings);
    } catch (error) {
      throw fromCore(error);
    }
  }

  /** Runs a chain, such as "cast(float32) | permute(2,0,1)", or a program of several. */
  async apply(x: Input, chain: string, options: EngineApplyOptions = {}): Promise<Results> {
    return toResults(await this.#call(x, toChain(chain), options));
  }

  /** Runs a program of the folder `pipelines`. */
  async run(pipeline: string, x: Input, options: EngineApplyOptions = {}): Promise<Results> {
    return toResults(await this.#call(x, toPipeline(pipeline), options));
  }

  /** Plans a chain or a pipeline without running it. A spec can stand for any input. */
  async describe(
    x: Input | TensorSpec,
    program: string | { pipeline: string },
    options: EngineDescribeOptions = {},
  ): Promise<Description> {
    const reply = await this.#call(x, toProgram(program), options, true);
    const outputs = reply.outputs.map(({ name, dtype, shape }) => [name, { dtype, shape }]);
    return { ...reply, outputs: Object.fromEntries(outputs) };
  }

  /** Ends the calls that still run, and frees the memory that is kept for results. */
  close(): void {
    this.#closed = true;
    this.#core.close(this.#runtime);
  }

  /** Settles only once the core has let go of the inputs. */
  async #call(
    x: unknown,
    program: Program,
    options: EngineDescribeOptions,
    onlyDescribes = false,
  ): Promise<Reply> {
    checkOptions(options, ['inputs', 'timeoutMs', 'signal']);
    const { timeoutMs = Infinity, signal } = options;
    const timeoutSeconds = timeoutMs / 1000;
    if (Number.isNaN(timeoutSeconds)) throw new InvalidArgumentError('timeoutMs is a number');
    const inputs = toSources(x, options.inputs).map((source) => toInput(source, onlyDescribes));
    if (this.#closed) throw fromCode('CANCELLED', 'the engine is closed');
    signal?.throwIfAborted();

    const cancelled = new DataView(new ArrayBuffer(1));
    const cancel = () => cancelled.setUint8(0, 1);
    running.add(cancel);
    signal?.addEventListener('abort', cancel);
    try {
      return await this.#core.call(this.#runtime, {
        program: 'chain' in program ? program.chain : program.pipeline,
        isPipeline: 'pipeline' in program,
        onlyDescribes,
        inputs,
        timeoutSeconds,
        cancelled,
      });
    } catch (error) {
      throw signal?.aborted ? signal.reason : fromCore(error);
    } finally {
      running.delete(cancel);
      signal?.removeEventListener('abort', cancel);
    }
  }
}

function toInput({ name, spec, isImage, data }: Source, onlyDescribes: boolean) {
  if (ArrayBuffer.isView(data)) {
    const bytes = new DataView(data.buffer, data.byteOffset, data.byteLength);
    return { name, ...spec, isImage, data: bytes };
  }
  if (onlyDescribes) return { name, ...spec, isImage };
  throw new InvalidArgumentError(
    data ? 'an Engine takes data in memory; a Client takes streams' : 'an input has no data',
  );
}

function toResults({ outputs }: Reply): Results {
  return Object.fromEntries(outputs.map((one) => [one.name, tensorOver(one, one.data)]));
}

function toCount(count: number | undefined, option: string): number {
  if (count === undefined) return 0;
  if (Number.isSafeInteger(count) && count > 0) return count;
  throw new InvalidArgumentError(`${option} must be a whole number from 1, not ${count}`);
}

function toPath(path: string | undefined, option: string): string {
  if (path === undefined || typeof path === 'string') return path ?? '';
  throw new InvalidArgumentError(`${option} is the path of a folder, as a string`);
}

function fromCore(error: unknown): Error {
  const { code = 'UNKNOWN', message } = error as { code?: string; message: string };
  return fromCode(code, message);
}
