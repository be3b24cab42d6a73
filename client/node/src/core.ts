// The package reaxis-core, which is compiled from ../core. Only Engine calls it.

import type { Description, TensorSpec } from './types';

/** A limit of 0, and an empty path, stand for the default. */
export interface Settings {
  threads: number;
  memoryLimit: string;
  pipelines: string;
  spillDir: string;
  spillLimit: string;
  maxPixels: number;
}

export interface Request {
  /** A chain, or the name of a pipeline. */
  program: string;
  isPipeline: boolean;
  onlyDescribes: boolean;
  inputs: (TensorSpec & { name: string; isImage: boolean; data?: DataView })[];
  timeoutSeconds: number;
  /** The call ends soon after the only byte is set. */
  cancelled: DataView;
}

/** A description's outputs have no data, and a run gives nothing but the outputs. */
export interface Reply extends Omit<Description, 'outputs'> {
  outputs: (TensorSpec & { name: string; data: ArrayBuffer })[];
}

export interface Runtime {
  readonly opaque: unique symbol;
}

/** Its errors have the name of a status as their `code`. */
export interface Core {
  open(settings: Settings): Runtime;
  call(runtime: Runtime, request: Request): Promise<Reply>;
  /** Ends the calls that run. */
  close(runtime: Runtime): void;
}

export function loadCore(): Core {
  try {
    return require('reaxis-core');
  } catch (cause) {
    const reason = (cause as Error).message.split('\n')[0];
    const advice = 'An Engine needs the package reaxis-core, which ./dev pack builds';
    throw new Error(`${advice}: ${reason}`, { cause });
  }
}
