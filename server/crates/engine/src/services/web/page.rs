//! A page's HTML as Markdown.

use htmd::HtmlToMarkdown;
use htmd::element_handler::{Element, HandlerResult, Handlers};
use htmd::node::Node;

use super::error::WebError;

const LEFT_OUT: [&str; 9] =
    ["script", "style", "noscript", "template", "svg", "iframe", "nav", "meta", "link"];
const TABLE: [&str; 7] = ["table", "thead", "tbody", "tfoot", "tr", "td", "th"];
/// The most tags that are read. The parser's time can grow with the square of their number.
const MOST_TAGS: usize = 60_000;
/// The deepest nesting that is converted. The converter calls itself for each level.
const DEEPEST: usize = 256;
const STACK_BYTES: usize = 32 << 20;

pub(super) async fn markdown(html: String) -> Result<String, WebError> {
    let (sender, converted) = tokio::sync::oneshot::channel();
    let thread =
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || sender.send(convert(&html)));
    thread?;
    converted.await.unwrap_or(Err(WebError::ConverterCrashed))
}

fn convert(html: &str) -> Result<String, WebError> {
    let end = html.match_indices('<').nth(MOST_TAGS).map(|(at, _)| at);
    // The usual way to nest that deep is found before it costs the parser's time.
    if html.matches("<div").count() > html.matches("</div").count() + 8 * DEEPEST {
        return Err(WebError::HtmlTooDeep(DEEPEST));
    }
    let converter =
        HtmlToMarkdown::builder().skip_tags(LEFT_OUT.into()).add_handler(TABLE.into(), table).build();
    let tree = converter
        .html_to_tree(&html[..end.unwrap_or(html.len())])
        .map_err(|error| WebError::Html(error.into()))?;
    let mut level = vec![tree.root()];
    for _ in 0..DEEPEST {
        level = level
            .iter()
            .flat_map(|node| std::iter::successors(node.first_child(), Node::next_sibling))
            .collect();
    }
    if !level.is_empty() {
        return Err(WebError::HtmlTooDeep(DEEPEST));
    }
    let text = without_data(&converter.convert(&tree).map_err(|error| WebError::Html(error.into()))?);
    Ok(text + if end.is_some() { "\n[The rest of the page is left out.]" } else { "" })
}

/// Writes a table's parts with no padding. The converter's own handler pads every row to the widest, which one long cell makes huge.
fn table(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let content = handlers.walk_children(element.node, element.context).content;
    let text = match element.tag {
        "td" | "th" => {
            format!(" {} |", content.split_whitespace().collect::<Vec<_>>().join(" ").replace('|', "\\|"))
        }
        "tr" => format!("\n|{}", content.trim_end_matches('\n')),
        "table" => format!("\n\n{}\n\n", content.trim()),
        _ => content,
    };
    Some(text.into())
}

/// Drops `data:` links. An image that is written into the page is thousands of tokens of nothing.
fn without_data(markdown: &str) -> String {
    let mut parts = markdown.split("](data:");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| text + "]" + part.split_once(')').map_or(part, |(_, rest)| rest))
}
