import { createHash, timingSafeEqual } from "node:crypto";
import type { Context, MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { oneLine } from "../text/shorten.ts";
import { HttpError } from "./errors.ts";

export const MAX_BODY_BYTES = 32 * 1024 * 1024;

export function isLoopback(host: string): boolean {
  return /^(?:localhost|127(?:\.\d{1,3}){3}|::1|\[::1\])$/i.test(host);
}

/** Refuses web pages other than our own, and our own workers. */
export function checkHostAndOrigin(listeningOn: string): MiddlewareHandler {
  const isLocal = isLoopback(listeningOn);
  return (c, next) => {
    const host = c.req.header("host")?.toLowerCase() ?? "";
    // A page whose own name resolves to this machine has a matching Origin. Elsewhere, the token stops it.
    if (isLocal && !isLoopback(host.replace(/:\d+$/, ""))) {
      throw new HttpError(
        403,
        "forbidden_host",
        "The Host header must be localhost or a loopback address. To call from a container or another machine, start the server with --host 0.0.0.0 and CONDUCTOR_TOKEN set, and send that token as the API key.",
      );
    }
    const origin = c.req.header("origin")?.toLowerCase();
    if (origin !== undefined && origin !== `http://${host}` && origin !== `https://${host}`) {
      throw new HttpError(
        403,
        "forbidden_origin",
        `Pages of the origin ${oneLine(origin, 100)} may not call this server, and no setting allows them. Have the app send its requests from outside its page, with no Origin header (in a plugin, look for a setting that bypasses CORS), or put a proxy of your own in front that checks and removes that header.`,
      );
    }
    if (c.req.header("x-conductor-hops") !== undefined) {
      throw new HttpError(
        508,
        "loop_detected",
        "A conductor's worker may not be a conductor server, because no budget would bound the two. Point its baseURL at a model, and use the depth limit to recurse.",
      );
    }
    return next();
  };
}

export function requireToken(token: string, signInPage?: () => Response): MiddlewareHandler {
  const expected = digest(token);
  return async (c, next) => {
    const given = /^bearer +(.+)$/i.exec(c.req.header("authorization") ?? "")?.[1];
    if (given !== undefined && timingSafeEqual(digest(given), expected)) return next();
    if (signInPage && isBrowserOpeningViewer(c)) return signInPage();
    throw new HttpError(
      401,
      "invalid_api_key",
      "The token is missing or wrong. Send the token in keys/server-token.key of the server's home folder, or its CONDUCTOR_TOKEN if that is set, as the API key (Authorization: Bearer).",
    );
  };
}

function isBrowserOpeningViewer({ req }: Context): boolean {
  return req.method === "GET" && req.path === "/" && (req.header("accept") ?? "").includes("text/html");
}

/** Equal in length whatever the token, as a comparison in constant time needs. */
function digest(token: string): Buffer {
  return createHash("sha256").update(token).digest();
}

export function limitBody(): MiddlewareHandler {
  const refuse = (): never => {
    const megabytes = MAX_BODY_BYTES / 1024 / 1024;
    throw new HttpError(
      413,
      "request_too_large",
      `The body is over the limit of ${megabytes} MB. Send less.`,
    );
  };
  const countBytes = bodyLimit({ maxSize: MAX_BODY_BYTES, onError: refuse });
  // Counting turns the body into a web stream, which is slow, so a declared length is checked without it.
  return (c, next) => {
    if (c.req.header("transfer-encoding") !== undefined) return countBytes(c, next);
    return Number(c.req.header("content-length")) > MAX_BODY_BYTES ? refuse() : next();
  };
}
