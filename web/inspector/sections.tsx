import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { Markdown } from "../markdown/markdown.tsx";
import { CopyButton } from "../parts/copy-button.tsx";
import { Icon } from "../parts/icon.tsx";

interface SectionProps {
  title: string;
  /** What the section's copy button copies. */
  text?: string;
  /** Beside the copy button. */
  button?: ComponentChildren;
  children: ComponentChildren;
}

export function Section({ title, text, button, children }: SectionProps): VNode {
  return (
    <section class="section" aria-label={title}>
      <header>
        <h3>{title}</h3>
        {button}
        {text && <CopyButton text={text} what={title.toLowerCase()} />}
      </header>
      {children}
    </section>
  );
}

/** Text exactly as it was sent or received. */
export function Verbatim({ title, text }: { title: string; text: string }): VNode {
  return (
    <Section title={title} text={text}>
      <pre class="plain">{text}</pre>
    </Section>
  );
}

/** A person's or a planner's words, which are not Markdown. */
export function Typed({ text }: { text: string }): VNode {
  return <p class="typed">{text}</p>;
}

export function Problems({ error, warnings }: { error?: string; warnings: readonly string[] }): VNode {
  return (
    <>
      {error && (
        <p class="callout bad">
          <Icon name="failed" />
          {error}
        </p>
      )}
      {warnings.map((warning) => (
        <p key={warning} class="callout">
          <Icon name="warning" />
          {warning}
        </p>
      ))}
    </>
  );
}

interface ReplyProps {
  title: string;
  text: string;
  /** Its request stopped before its end. */
  isCut?: boolean;
  foldsDiffs?: boolean;
  children?: ComponentChildren;
}

/** A model's words as Markdown or, at a click, exactly as they were written. */
export function Reply({ title, text, isCut, foldsDiffs, children }: ReplyProps): VNode {
  const [isRaw, setRaw] = useState(false);
  const raw = (
    <button type="button" class="text-button" aria-pressed={isRaw} onClick={() => setRaw(!isRaw)}>
      Raw
    </button>
  );
  return (
    <Section title={title} text={text} button={raw}>
      {isRaw ? <pre class="plain">{text}</pre> : <Markdown text={text} foldsDiffs={foldsDiffs} />}
      {isCut && <p class="cut">Cut off here, when the request stopped.</p>}
      {children}
    </Section>
  );
}

export function Facts({ facts }: { facts: Record<string, string> }): VNode {
  return (
    <dl class="facts">
      {Object.entries(facts).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
