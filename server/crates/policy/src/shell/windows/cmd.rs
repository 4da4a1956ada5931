//! Finds as much as it can of what a line of cmd runs.

use super::steps::{Pending, Step, Steps, next};

/// The words after which `(` opens a block, and is no part of an argument.
const BEFORE_BLOCKS: [&str; 3] = ["if", "else", "for"];

pub(crate) fn read(line: &str) -> Steps {
    // cmd expands variables before it looks for `&`, so one can stand for any command.
    let has_variable = ['%', '!'].iter().any(|sign| line.matches(*sign).nth(1).is_some());
    let has_control = line.contains(|c: char| c.is_control() && c != '\t' && c != '\n');
    let mut found = Steps { steps: Vec::new(), is_incomplete: has_variable || has_control };
    let mut command = Pending::default();
    let mut open_blocks = 0_usize;
    let mut rest = line;
    while let Some(character) = next(&mut rest) {
        let is_at_program = command.words.is_empty() && command.redirect.is_none();
        match character {
            '^' => next(&mut rest).into_iter().for_each(|escaped| command.push(escaped)),
            '"' => {
                let (quoted, after) = rest.split_once('"').unwrap_or((rest, ""));
                command.word.get_or_insert_default().push_str(quoted);
                rest = after;
            }
            '&' | '|' | '\n' => end_command(&mut command, &mut found),
            '(' if command.word.is_none() && may_open_block(&command.words) => {
                open_blocks += 1;
                end_command(&mut command, &mut found);
            }
            ')' if open_blocks > 0 => {
                open_blocks -= 1;
                end_command(&mut command, &mut found);
            }
            '<' | '>' => rest = command.start_redirect(character, rest, &mut found),
            '@' if command.is_empty() => {}
            ',' | ';' | '=' if is_at_program => command.end_word(&mut found),
            // A switch needs no space before it, as in `rd/s`.
            '/' if is_at_program && command.word.as_ref().is_some_and(|word| is_bare_name(word)) => {
                command.end_word(&mut found);
                command.push('/');
            }
            _ if character.is_whitespace() => command.end_word(&mut found),
            _ => command.push(character),
        }
    }
    end_command(&mut command, &mut found);
    found
}

fn is_bare_name(word: &str) -> bool {
    word.chars().all(|c| c.is_ascii_alphabetic()) || word.eq_ignore_ascii_case("cmd.exe")
}

fn may_open_block(words: &[String]) -> bool {
    words.first().is_none_or(|first| BEFORE_BLOCKS.iter().any(|word| first.eq_ignore_ascii_case(word)))
}

fn end_command(command: &mut Pending, found: &mut Steps) {
    command.end_word(found);
    let mut words = std::mem::take(command).words;
    let starts_with =
        |words: &[String], name| words.first().is_some_and(|first| first.eq_ignore_ascii_case(name));
    // A loop's command is whatever its variable holds, and `call` reads its line a second time.
    found.is_incomplete |= starts_with(&words, "for")
        || starts_with(&words, "call") && words.iter().any(|word| word.contains(['^', '%']));
    let skipped =
        words.iter().take_while(|word| ["else", "do"].iter().any(|own| word.eq_ignore_ascii_case(own)));
    words.drain(..skipped.count());
    if !words.is_empty() {
        found.steps.push(Step::Command(words));
    }
}
