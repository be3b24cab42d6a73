// What a call runs. The checks also catch arguments that are given in the wrong order.

import { InvalidArgumentError } from './errors';

export type Program = { chain: string } | { pipeline: string };

export function toChain(chain: unknown): Program {
  if (typeof chain === 'string') return { chain };
  throw new InvalidArgumentError('the chain follows the input, and is a string');
}

export function toPipeline(pipeline: unknown): Program {
  if (isName(pipeline)) return { pipeline };
  throw new InvalidArgumentError("the pipeline's name comes before the input, and is a string");
}

export function toProgram(program: string | { pipeline: string }): Program {
  if (typeof program === 'string') return { chain: program };
  if (isName(program?.pipeline)) return { pipeline: program.pipeline };
  throw new InvalidArgumentError('a chain or a { pipeline } follows the input, and is a string');
}

/** A server would take an empty name for no program, and send the input back. */
function isName(name: unknown): name is string {
  return typeof name === 'string' && name !== '';
}
