//! Finds tool calls that a model has written into its reply's text, where its server did not parse them.
//!
//! `scanner` finds where a call may start, `forms` reads it, and `find` tells a call from an example.

mod cues;
mod forms;
mod holdback;
mod scanner;
#[cfg(test)]
mod tests;

pub use self::forms::WrittenCall;
use self::forms::{Broken, Run};
pub use self::holdback::Holdback;
use self::scanner::{Opening, Scanner, Setting};

/// Each opening may be read to the end of the reply, so only this many are looked at.
const MOST_OPENINGS: usize = 64;
const TEXT_FOLLOWS: &str = "more text follows it";

/// What a reply's text holds. `start` is the byte at which the markup begins.
#[derive(Debug, PartialEq)]
pub enum Finding<'a> {
    /// An answer, which may have examples of calls in it.
    Prose,
    /// The reply ends with these calls.
    Calls { start: usize, calls: Vec<WrittenCall<'a>>, is_fenced: bool },
    /// The reply ends with a call that cannot be read. `why` is for the model.
    Broken { start: usize, why: String },
    /// The model may have meant a call, or an example.
    Unclear { why: String },
}

/// `earlier` is the text that this reply continues after the output limit, and is usually empty.
pub fn find<'a>(earlier: &str, text: &'a str, is_tool: &dyn Fn(&str) -> bool) -> Finding<'a> {
    let mut scanner = Scanner::after(earlier);
    let mut has_example = false;
    for _ in 0..MOST_OPENINGS {
        let Some(opening) = scanner.next(text, true) else { break };
        let before = &text[..opening.start];
        let lead = if before.trim().is_empty() { earlier.trim() } else { before.trim() };
        let candidate = Candidate { text, lead, opening, is_tool };
        let finding = match forms::read(&text[opening.body..]) {
            Ok(run) => {
                if opening.setting != Setting::Fenced {
                    scanner.skip_to(opening.body + run.length);
                }
                candidate.judge(run)
            }
            Err(broken) => candidate.judge_broken(broken),
        };
        match finding {
            Finding::Prose => has_example |= opening.is_tagged && opening.setting != Setting::Fenced,
            Finding::Calls { .. } if has_example && candidate.follows_a_call() => {
                return unclear("text stands between it and an earlier call");
            }
            finding => return finding,
        }
    }
    if !has_example && scanner.is_in_prose() && forms::ends_with_closing_tag(text) {
        return unclear("its opening tag is missing");
    }
    Finding::Prose
}

fn unclear(why: &str) -> Finding<'static> {
    Finding::Unclear { why: why.to_owned() }
}

/// A place in a reply at which a call may start.
struct Candidate<'a, 'b> {
    text: &'a str,
    /// What the model said before it.
    lead: &'b str,
    opening: Opening,
    is_tool: &'b dyn Fn(&str) -> bool,
}

impl<'a> Candidate<'a, '_> {
    fn judge(&self, run: Run<'a>) -> Finding<'a> {
        let Opening { start, body, setting, is_tagged } = self.opening;
        let is_fenced = setting == Setting::Fenced;
        let mut after = self.text[body + run.length..].trim();
        if is_fenced {
            after = after.trim_start_matches(['`', '~']).trim_start();
        }
        let is_first = self.lead.is_empty();
        let is_whole_reply = is_first && after.is_empty();
        let names_a_tool = run.calls.iter().any(|call| (self.is_tool)(&call.name));
        // Without a tag, a name that is no tool's is most likely data, unless the reply is just that JSON.
        let is_bare_json = is_whole_reply && self.text[start..].starts_with('{');
        if !is_tagged && !names_a_tool && !is_bare_json {
            return Finding::Prose;
        }
        let calls = Finding::Calls { start, calls: run.calls, is_fenced };
        match setting {
            _ if is_whole_reply => calls,
            Setting::Open if after.is_empty() && cues::introduces_example(self.lead) => {
                unclear("the sentence before it introduces an example")
            }
            Setting::Open if after.is_empty() && cues::announces_work(self.lead) => calls,
            // Models write JSON for many reasons, but a call's tags hardly ever.
            Setting::Open if after.is_empty() && is_tagged && !cues::presents(self.lead) => calls,
            Setting::Open if after.is_empty() => {
                unclear("the text before it does not say that it is meant to run")
            }
            Setting::Open if is_first || cues::announces_work(self.lead) => unclear(TEXT_FOLLOWS),
            Setting::Open if is_tagged && names_a_tool && !cues::introduces_example(self.lead) => {
                unclear(TEXT_FOLLOWS)
            }
            Setting::Fenced if is_first && after.starts_with("```") => unclear("it stands in a code fence"),
            Setting::Fenced if cues::announces_work(self.lead) => unclear("it stands in a code fence"),
            Setting::Fenced if after.is_empty() && cues::has_announced_work(self.lead) => {
                unclear("it stands in a code fence")
            }
            Setting::InSentence if after.is_empty() && cues::announces_work(self.lead) => {
                unclear("it stands inside a sentence")
            }
            _ => Finding::Prose,
        }
    }

    fn judge_broken(&self, Broken(why): Broken) -> Finding<'a> {
        let Opening { start, body, setting, is_tagged } = self.opening;
        let markup = &self.text[body..];
        let is_a_call = match is_tagged {
            true => !forms::only_mentions_tag(markup),
            false => forms::untagged_name(markup).is_some_and(self.is_tool),
        };
        match setting {
            _ if !is_a_call => Finding::Prose,
            _ if cues::introduces_example(self.lead) && !cues::mentions_work(self.lead) => Finding::Prose,
            Setting::Open => Finding::Broken { start, why },
            Setting::Fenced if self.lead.is_empty() && is_one_fence(self.text) => {
                Finding::Broken { start, why }
            }
            Setting::Fenced if cues::announces_work(self.lead) => Finding::Unclear { why },
            _ => Finding::Prose,
        }
    }

    /// Whether a whole call, and not just the name of a tag, stands outside code before this one.
    fn follows_a_call(&self) -> bool {
        let before = &self.text[..self.opening.start];
        let mut scanner = Scanner::after("");
        let openings = std::iter::from_fn(|| scanner.next(before, true));
        openings
            .filter(|opening| opening.is_tagged && opening.setting != Setting::Fenced)
            .any(|opening| forms::read(&before[opening.body..]).is_ok())
    }
}

/// Whether no text follows the code fence that opens this text.
fn is_one_fence(text: &str) -> bool {
    let is_fence = |line: &str| line.starts_with("```") || line.starts_with("~~~");
    text.trim().lines().skip(1).skip_while(|line| !is_fence(line.trim_start())).count() <= 1
}
