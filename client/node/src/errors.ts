// The errors of the package, and how a gRPC status becomes one.

import { type StatusObject, status } from '@grpc/grpc-js';

/** A call failed. Its message is the server's, where the server refused it. */
export class ReaxisError extends Error {
  override name = this.constructor.name;
  /** The name of the gRPC status code. */
  code = 'UNKNOWN';
  /** Whether the same call may succeed later. The client has already used its retries. */
  retryable = false;
  /** What the server's log calls the call. */
  requestId?: string;
}

/** The request is wrong. */
export class InvalidArgumentError extends ReaxisError {
  override code = 'INVALID_ARGUMENT';
}

/** The call passes one of the server's limits, or the server is too busy for it. */
export class ResourceExhaustedError extends ReaxisError {
  override code = 'RESOURCE_EXHAUSTED';
}

/** The token is missing or wrong. */
export class UnauthenticatedError extends ReaxisError {
  override code = 'UNAUTHENTICATED';
}

/** No server could be reached, or it went away during the call. */
export class UnavailableError extends ReaxisError {
  override code = 'UNAVAILABLE';
  override retryable = true;
}

/** The call outlasted its timeout or its deadline. */
export class DeadlineExceededError extends ReaxisError {
  override code = 'DEADLINE_EXCEEDED';
}

const BY_CODE: Partial<Record<status, typeof ReaxisError>> = {
  [status.INVALID_ARGUMENT]: InvalidArgumentError,
  [status.RESOURCE_EXHAUSTED]: ResourceExhaustedError,
  [status.UNAUTHENTICATED]: UnauthenticatedError,
  [status.UNAVAILABLE]: UnavailableError,
  [status.DEADLINE_EXCEEDED]: DeadlineExceededError,
};

/** `code` is the name of a status, such as "INVALID_ARGUMENT". */
export function fromCode(code: string, message: string): ReaxisError {
  const kind = BY_CODE[status[code as keyof typeof status]] ?? ReaxisError;
  return Object.assign(new kind(message), { code });
}

/** `admittedAs` is the request id of the reply's headers, if it had any. */
export function fromStatus(ended: StatusObject, address: string, admittedAs?: string): ReaxisError {
  // gRPC cancels a call that arrives just as its server shuts down, before the server names it.
  if (ended.code === status.CANCELLED && !admittedAs) {
    return new UnavailableError(`${address} did not take the call`);
  }
  const code = status[ended.code] ?? 'UNKNOWN';
  const exhausted = ended.code === status.RESOURCE_EXHAUSTED;
  // Only the server's own refusals make sense without the address.
  const refused = exhausted || ended.code === status.INVALID_ARGUMENT;
  const context = refused ? '' : `the call to ${address} ended with ${code}: `;
  const error = fromCode(code, context + (ended.details || code));
  const trailers = ended.metadata.getMap();
  // Without the trailer, the refusal is gRPC's or a gateway's, which lack room only for now.
  error.retryable ||= exhausted && trailers['reaxis-retryable'] !== 'false';
  error.requestId = trailers['x-request-id']?.toString() ?? admittedAs;
  return error;
}

/** Refuses a misspelt option, which JavaScript would otherwise ignore. */
export function checkOptions(options: object, known: readonly string[]): void {
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown !== undefined) {
    throw new InvalidArgumentError(
      `"${unknown}" is no option; the options are ${known.join(', ')}`,
    );
  }
}
