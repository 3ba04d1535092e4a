import type { App } from "@modelcontextprotocol/ext-apps";
import { messageOf } from "../../src/errors.ts";
import { FEED_URI_TEMPLATE, type Feed } from "../../src/viewer/feed.ts";
import { Refusal, type Source } from "./source.ts";

type ToolResult = Awaited<ReturnType<App["callServerTool"]>>;

const INVALID_PARAMS = -32602;

/** Reads from the MCP server, through the client that shows the page. */
export function hostSource(app: App): Source {
  async function save(name: string, text: string): Promise<void> {
    const resource = { uri: `file:///${name}`, mimeType: "text/plain", text };
    const { isError } = await app.downloadFile({ contents: [{ type: "resource", resource }] });
    if (isError) throw new Refusal("The client did not save the file.");
  }
  return {
    async read(id, from, signal) {
      if (!app.getHostCapabilities()?.serverResources) {
        throw new Refusal(`This client does not let the viewer read runs. Use: conductor show ${id} --html`);
      }
      const uri = FEED_URI_TEMPLATE.replace("{id}", encodeURIComponent(id)).replace("{from}", String(from));
      const { contents } = await app.readServerResource({ uri }, { signal }).catch((error: unknown) => {
        throw Object(error).code === INVALID_PARAMS ? new Refusal(messageOf(error)) : error;
      });
      const [content] = contents;
      if (!content || !("text" in content)) throw new Refusal("The client sent none of the run's events.");
      return JSON.parse(content.text) as Feed;
    },
    async cancel(id) {
      const result = await app.callServerTool({ name: "cancel_run", arguments: { id } });
      if (result.isError) throw new Refusal(textOf(result));
    },
    get save() {
      return app.getHostCapabilities()?.downloadFile && save;
    },
  };
}

export function textOf({ content }: ToolResult): string {
  return content.map((block) => (block.type === "text" ? block.text : "")).join("\n");
}
