//! Puts what stands between two brackets inside the opening one.

use super::token::{Kind, Token};

/// Brackets that are nested deeper stay plain signs, which bounds every recursion over the tokens.
const MAX_DEPTH: usize = 64;

/// The tokens of the top level. A bracket that lacks its partner ends with the `}` around it, or with the text.
pub(crate) fn nested(flat: Vec<Token<'_>>) -> Vec<Token<'_>> {
    let mut tokens: Vec<Token> = Vec::new();
    // The places in `tokens` of the brackets that are open.
    let mut open: Vec<usize> = Vec::new();
    let mut too_deep = 0usize;
    let mut last_line = 0;
    for token in flat {
        last_line = token.last_line;
        let opening = match (token.kind, token.text) {
            (Kind::Sign, "}") => "{",
            (Kind::Sign, ")") => "(",
            (Kind::Sign, "]") => "[",
            (kind, text) => {
                if kind == Kind::Sign && matches!(text, "{" | "(" | "[") {
                    if open.len() < MAX_DEPTH {
                        open.push(tokens.len());
                    } else {
                        too_deep += 1;
                    }
                }
                tokens.push(token);
                continue;
            }
        };
        if too_deep > 0 {
            too_deep -= 1;
            continue;
        }
        let nearest =
            open.iter().rposition(|&place| tokens[place].text == opening || tokens[place].text == "{");
        if let Some(depth) = nearest.filter(|&depth| tokens[open[depth]].text == opening) {
            for place in open.drain(depth..).rev() {
                close(&mut tokens, place, last_line);
            }
        }
    }
    for place in open.into_iter().rev() {
        close(&mut tokens, place, last_line);
    }
    tokens
}

fn close(tokens: &mut Vec<Token<'_>>, place: usize, last_line: u32) {
    tokens[place].inside = tokens.drain(place + 1..).collect();
    tokens[place].last_line = last_line;
}
