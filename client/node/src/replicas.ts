// Connections to the servers, and the order in which a call tries them.

import { readFileSync } from 'node:fs';
import { BlockList, isIP } from 'node:net';
import { checkServerIdentity } from 'node:tls';
import { Client as Connection, credentials } from '@grpc/grpc-js';
import { InvalidArgumentError } from './errors';
import type { ClientOptions } from './types';

// How long a replica that failed is tried last.
const PENALTY_MS = 2000;

const CHANNEL_OPTIONS = {
  // A name with several addresses is a pool too.
  'grpc.service_config': JSON.stringify({ loadBalancingConfig: [{ round_robin: {} }] }),
  'grpc.service_config_disable_resolution': 1,
  'grpc.dns_min_time_between_resolutions_ms': 1000,
  // gRPC's own retries would keep a copy of the upload.
  'grpc.enable_retries': 0,
  // With HTTP/2's window of 64 KiB, a large result would mostly wait for acknowledgements.
  'grpc-node.flow_control_window': 8 << 20,
  // Finds a restarted server within the retries, whatever other clients have seen of it.
  'grpc.initial_reconnect_backoff_ms': 100,
  'grpc.max_reconnect_backoff_ms': 500,
  'grpc.use_local_subchannel_pool': 1,
  // Finds a server that vanished without closing the connection.
  'grpc.keepalive_time_ms': 30_000,
  'grpc.enable_channelz': 0,
};

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('0.0.0.0');
LOOPBACK.addSubnet('::', 127, 'ipv6');

function hostOf(address: string): string {
  const target = address.toLowerCase().replace(/^(dns:(.*\/)?|ipv[46]:)/, '');
  return /^\[(.*?)\]/.exec(target)?.[1] ?? target.replace(/:.*/, '');
}

function isLoopback(host: string): boolean {
  const family = isIP(host);
  if (family) return LOOPBACK.check(host, family === 6 ? 'ipv6' : 'ipv4');
  return /^unix$|(^|\.)localhost\.?$/.test(host);
}

function splitAddresses(text: string): string[] {
  // gRPC's own lists and paths may hold commas.
  if (/^(ipv4|ipv6|unix):/.test(text) && !text.includes(',unix:')) return [text];
  return text.split(',').map((address) => address.trim());
}

function connect(address: string, { tls, tlsCa, tlsCert, tlsKey }: ClientOptions): Connection {
  if ((tlsCert === undefined) !== (tlsKey === undefined)) {
    throw new InvalidArgumentError('tlsCert and tlsKey go together');
  }
  const [ca, key, cert] = [tlsCa, tlsKey, tlsCert].map((file) =>
    file === undefined ? null : readFileSync(file),
  );
  const host = hostOf(address);
  // gRPC would send even loopback through an http_proxy of the environment.
  const options = { ...CHANNEL_OPTIONS, 'grpc.enable_http_proxy': isLoopback(host) ? 0 : 1 };
  if (!(tls || ca || cert)) return new Connection(address, credentials.createInsecure(), options);
  if (!isIP(host)) return new Connection(address, credentials.createSsl(ca, key, cert), options);
  // gRPC would give the IP address as the server's name, which current Node refuses. So it gets a
  // name that nobody has, and the certificate is still checked against the address.
  const security = credentials.createSsl(ca, key, cert, {
    checkServerIdentity: (_, certificate) => checkServerIdentity(host, certificate),
  });
  return new Connection(address, security, {
    ...options,
    'grpc.ssl_target_name_override': 'reaxis.invalid',
  });
}

export interface Replica {
  readonly address: string;
  readonly connection: Connection;
  failedAt: number;
  /** When it last showed that it is from before the Apply call. */
  lackedApplyAt: number;
}

/** Each connects at its first call. */
export class Replicas {
  readonly #all: Replica[];
  #turn: number;

  constructor(address: string | readonly string[], options: ClientOptions) {
    const addresses = typeof address === 'string' ? splitAddresses(address) : address;
    const isAddress = (one: unknown) => typeof one === 'string' && /^(?!https?:\/)./.test(one);
    if (!Array.isArray(addresses) || !addresses.length || !addresses.every(isAddress)) {
      throw new InvalidArgumentError(
        'the first argument is "HOST:PORT", "unix:PATH" or a list of them, and no URL',
      );
    }
    this.#all = addresses.map((one) => ({
      address: one,
      connection: connect(one, options),
      failedAt: -Infinity,
      lackedApplyAt: -Infinity,
    }));
    // Processes that start together should not all call the first one.
    this.#turn = Math.floor(Math.random() * addresses.length);
  }

  /** All of them, in round robin, with those that failed lately last. */
  inOrder(): Replica[] {
    const recent = performance.now() - PENALTY_MS;
    const well = this.#all.filter((replica) => replica.failedAt <= recent);
    const failed = this.#all.filter((replica) => replica.failedAt > recent);
    const first = this.#turn++ % (well.length || 1);
    return [...well.slice(first), ...well.slice(0, first), ...failed];
  }

  close(): void {
    for (const replica of this.#all) replica.connection.close();
  }
}
