// Markdown as elements. No HTML is ever parsed: only the tags below are made, and all else is text.

import markdownIt, { type Env, type Token } from "markdown-it";
import { type ComponentChild, h } from "preact";
import { useRef } from "preact/hooks";

import { CodeBlock, isLanguage } from "./code";
import { Icon } from "./controls";
import { isFileLink, looksLikeFile } from "./fileNames";
import { post } from "./host";

const TAGS = new Set("p blockquote ul ol li strong em s table thead tbody tr th td h1 h2 h3 h4 h5 h6".split(" "));

const parser = markdownIt({ html: false, linkify: true });
// `main.rs` is no address.
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false });

export function Markdown({ text }: { text: string }) {
  // As an answer streams, only its last block changes. The same element again is not compared.
  const drawn = useRef<{ source: string; element: ComponentChild }[]>([]);
  const found: Env = {};
  const [tokens, lines] = [parser.parse(text, found), text.split(/\r\n?|\n/)];
  // A link may be defined after its use.
  const references = Object.keys(found.references ?? {}).length > 0 ? JSON.stringify(found.references) : "";
  drawn.current = blocks(tokens).map((block, index) => {
    const source = references + lines.slice(...(block[0]?.map ?? [])).join("\n");
    const known = drawn.current[index];
    return known?.source === source ? known : { source, element: <>{elements(block)}</> };
  });
  return <div class="markdown">{drawn.current.map(({ element }) => element)}</div>;
}

function blocks(tokens: Token[]): Token[][] {
  const starts = [...tokens.keys()].filter((index) => tokens[index]?.level === 0 && tokens[index].nesting !== -1);
  return starts.map((start, index) => tokens.slice(start, starts[index + 1]));
}

function elements(tokens: Token[]): ComponentChild[] {
  const top: ComponentChild[] = [];
  const open: { token: Token; children: ComponentChild[] }[] = [];
  for (const token of tokens) {
    if (token.nesting === 1) {
      open.push({ token, children: [] });
      continue;
    }
    const closed = token.nesting === -1 ? open.pop() : undefined;
    const isInLink = open.some(({ token }) => token.tag === "a");
    (open.at(-1)?.children ?? top).push(closed ? parent(closed.token, closed.children) : leaf(token, isInLink));
  }
  return top;
}

function parent(token: Token, children: ComponentChild[]): ComponentChild {
  if (token.tag === "a") return link(String(token.attrGet("href")), children);
  if (token.hidden || !TAGS.has(token.tag)) return children;
  const aligned = /right|center/.exec(String(token.attrGet("style")))?.[0];
  const element = h(
    token.tag,
    { class: aligned, ...(token.tag === "ol" && { start: token.attrGet("start") ?? 1 }) },
    children,
  );
  return token.tag === "table" ? <div class="table">{element}</div> : element;
}

function leaf(token: Token, isInLink: boolean): ComponentChild {
  switch (token.type) {
    case "inline":
      return elements(token.children ?? []);
    case "fence":
    case "code_block":
      return <CodeBlock code={token.content.replace(/\n$/, "")} language={/^[\w+#-]*/.exec(token.info)?.[0] ?? ""} />;
    case "code_inline": {
      const code = <code>{token.content}</code>;
      return !isInLink && looksLikeFile(token.content, isLanguage) ? fileLink(token.content, code) : code;
    }
    case "image": {
      // Loading it would tell its server of whatever the model put in the address.
      const words = [<Icon key="icon" name="file-media" />, ` ${token.content || "image"}`];
      return isInLink ? words : link(String(token.attrGet("src")), words);
    }
    case "softbreak":
    case "hardbreak":
      return <br />;
    case "hr":
      return <hr />;
    default:
      return token.content;
  }
}

function link(href: string, children: ComponentChild): ComponentChild {
  if (/^(https?:\/\/|mailto:)/i.test(href)) {
    return (
      <a href={href} title={href}>
        {children}
      </a>
    );
  }
  const target = parser.normalizeLinkText(href);
  return isFileLink(target) ? fileLink(target, children) : children;
}

function fileLink(place: string, children: ComponentChild): ComponentChild {
  const [, path = place, line] = /^(.*?)(?::|#L)(\d+)(?:[-:]L?\d+)?$/.exec(place) ?? [];
  const open = () => {
    post({ type: "open", path, line: line === undefined ? undefined : Number(line) });
  };
  return (
    <button type="button" class="link" title={`Open ${place}`} onClick={open}>
      {children}
    </button>
  );
}
