// A run as OpenTelemetry spans. It uses your config's workers, and needs @opentelemetry/sdk-trace-node.
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import { createConductor } from "recursive-conductor";

const exporter = new InMemorySpanExporter();
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();

const conductor = await createConductor();
await conductor.solve("What is 17 times 3?");
console.log(
  exporter
    .getFinishedSpans()
    .map(({ name }) => name)
    .join("\n"),
);
await conductor.close();
