import { readFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { bestEffort } from "../../system/best-effort.ts";
import { type Cause, captured, type Failure } from "./failure.ts";

/** What is said where there is no network at all. A name that merely does not exist gets other words. */
const NO_NETWORK =
  /getaddrinfo EAI_AGAIN|connect ENETUNREACH|Temporary failure in name resolution|Network is unreachable|Could not resolve host|lookup \S+ on \S+:53|UnknownHostException/i;
/** Names and addresses that lead nowhere with a network either. */
const RESERVED =
  /\w\.(?:invalid|test|example|localhost)\b(?![.\w-])|\b(?:192\.0\.2|198\.51\.100|203\.0\.113)\./;
const REFUSED = /ECONNREFUSED|Connection refused|(?:Failed|Couldn't|Could not|Can't) (?:to )?connect/i;
const LOCAL_PORT = /(?:localhost|127\.0\.0\.1|::1|0\.0\.0\.0)\W{1,8}(?:port\W{1,2})?(\d{2,5})\b(?!\.\d)/gi;
const LISTENING = "0A";

export function isOffline({ workspaces: { sandbox, settings } }: Failure): boolean {
  return Boolean(sandbox?.confines.network) && !settings.grants.network;
}

export async function networkCauses(failure: Failure): Promise<Cause[]> {
  if (!isOffline(failure) || !hasNetwork(failure)) return [];
  const real = failure.lines.filter((line) => !RESERVED.test(line));
  // Python names the host, if at all, on another line.
  const isHostApart = real.length < failure.lines.length;
  const said = real.filter((line) => !(isHostApart && line.includes("[Errno")));
  for (const words of new Set(said.flatMap((line) => NO_NETWORK.exec(line)?.[0] ?? []).slice(0, 10)))
    if (!(await failure.isInSources(words)))
      return [{ need: "it needs the network", grant: { network: true } }];
  return [];
}

export function serviceCauses(failure: Failure): Cause[] {
  const refusals = failure.lines.filter((line) => REFUSED.test(line));
  if (!isOffline(failure) || refusals.length === 0) return [];
  const named = captured(refusals, LOCAL_PORT);
  const listening = listeningPorts();
  // Python's refusal has no port, but its traceback may.
  return (named.length > 0 ? named : captured(failure.lines, LOCAL_PORT))
    .map(Number)
    .filter((port) => listening.has(port) && !failure.workspaces.settings.grants.ports.includes(port))
    .map((port) => ({
      need: `it needs the service on port ${port} of this machine`,
      grant: { ports: [port] },
    }));
}

function hasNetwork({ env }: Failure): boolean {
  const addresses = Object.values(bestEffort(networkInterfaces) ?? {}).flat();
  return (
    addresses.some((address) => address?.internal === false) ||
    Object.keys(env).some((name) => /^(?:https?|all)_proxy$/i.test(name))
  );
}

/** From the kernel's tables, since a connection could disturb a service. Only Linux keeps commands from localhost. */
function listeningPorts(): Set<number> {
  const rows = ["tcp", "tcp6"]
    .flatMap((table) => bestEffort(() => readFileSync(`/proc/net/${table}`, "utf8").split("\n")) ?? [])
    .map((row) => row.trim().split(/\s+/));
  return new Set(
    rows.flatMap(([, local = "", , state]) =>
      state === LISTENING ? Number.parseInt(local.slice(-4), 16) : [],
    ),
  );
}
