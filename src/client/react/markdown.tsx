import { compiler } from "markdown-to-jsx/react";
import { type ComponentType, createElement, memo, type ReactNode } from "react";
import { plain } from "./parts.tsx";

function Link({ href = "", children }: { href?: string; children?: ReactNode }): ReactNode {
  if (!/^https?:\/\//i.test(href)) return <span>{children}</span>;
  return (
    <a href={href} title={href} target="_blank" rel="noreferrer noopener">
      {children}
    </a>
  );
}

/** An image would tell its host that the page was read, so it shows as a link. */
function Image({ src, alt }: { src?: string; alt?: string }): ReactNode {
  return <Link href={src}>[image{alt && `: ${alt}`}]</Link>;
}

/** An agent's headings stay out of the page's outline. */
const Heading = ({ children }: { children?: ReactNode }): ReactNode => <p className="bd-heading">{children}</p>;
const Table = ({ children }: { children?: ReactNode }): ReactNode => <table tabIndex={0}>{children}</table>;
const Tick = ({ checked }: { checked?: boolean }): ReactNode => <span className="bd-tick">{checked ? "☑" : "☐"}</span>;

/** The parser hands on whatever attributes follow a code fence, so only these ever reach an element. */
const PROPS = ["key", "start"];

function createInert(type: string | ComponentType, props: object | null, ...children: ReactNode[]): ReactNode {
  const kept = Object.entries(props ?? {}).filter(([name]) => typeof type !== "string" || PROPS.includes(name));
  return createElement(type, Object.fromEntries(kept), ...children);
}

const OPTIONS = {
  createElement: createInert,
  disableParsingRawHTML: true,
  disableFrontmatter: true,
  forceBlock: true,
  wrapper: null,
  overrides: {
    ...Object.fromEntries([1, 2, 3, 4, 5, 6].map((level) => [`h${level}`, Heading])),
    a: Link,
    img: Image,
    input: Tick,
    table: Table,
  },
};

/** Text that nests too deep to parse is shown as it was written. */
function compile(text: string): ReactNode {
  try {
    return compiler(text, OPTIONS) as ReactNode;
  } catch {
    return <pre>{text}</pre>;
  }
}

/** Anyone's Markdown, made harmless: HTML stays text, nothing is loaded, and only http(s) links are links. */
export const Markdown = memo(function Markdown({ text }: { text: string }): ReactNode {
  return <div className="bd-markdown">{compile(plain(text))}</div>;
});
