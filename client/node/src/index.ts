export { Client } from './client';
export {
  DeadlineExceededError,
  InvalidArgumentError,
  ReaxisError,
  ResourceExhaustedError,
  UnauthenticatedError,
  UnavailableError,
} from './errors';
export type * from './types';
