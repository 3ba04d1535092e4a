import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";

export function TokenForm({
  wasRefused,
  onToken,
}: {
  wasRefused: boolean;
  onToken: (token: string) => void;
}): VNode {
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => input.current?.focus(), []);
  function submit(event: Event): void {
    event.preventDefault();
    onToken(input.current?.value.trim() ?? "");
  }
  return (
    <main class="centred">
      <form class="token-form" onSubmit={submit}>
        <h1>This server needs its token</h1>
        <p class="quiet">
          The server printed it when it started, or named the file that holds it, unless{" "}
          <code>CONDUCTOR_TOKEN</code> is set there. This tab keeps it until it is closed.
        </p>
        <div class="row">
          <input
            ref={input}
            type="password"
            aria-label="Token"
            autocomplete="off"
            pattern="[ -~]+"
            required
          />
          <button type="submit" class="button primary">
            Unlock
          </button>
        </div>
        {wasRefused && (
          <p class="callout bad" role="alert">
            The server refused that token.
          </p>
        )}
      </form>
    </main>
  );
}
