export { Client } from './client';
export { Engine } from './engine';
export {
  DeadlineExceededError,
  InvalidArgumentError,
  ReaxisError,
  ResourceExhaustedError,
  UnauthenticatedError,
  UnavailableError,
} from './errors';
export type * from './types';
