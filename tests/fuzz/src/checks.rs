//! Where an input has several parts, `§` stands between them.

use std::io::BufReader;

use pillion_doors::page_files::chat_text::{DRAFT_HEADING, draft, update};
use pillion_doors::render::transcript::{Transcript, USER_HEADING};
use pillion_doors::rpc::{Framing, surrogates};
use pillion_model::{Api, Progress, Stream};
use pillion_policy::Rule;
use pillion_policy::shell::candidates::Candidates;
use pillion_policy::shell::plain;
use pillion_protocol::Event;
use pillion_text::patch::{self, Operation};
use pillion_text::{Rope, apply_all};
use serde_json::Value;

use crate::written::{Finding, Holdback, WrittenCall, find};

/// A reply's text. What is shown of it is the same however it streams, no tagged call that runs has been shown,
/// and the same text runs nothing when it is quoted.
pub fn calls(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let mut holdback = Holdback::after("");
    let shown: String =
        text.chars().map(|character| holdback.push(&character.to_string()).to_owned()).collect();
    assert_eq!(shown, Holdback::after("").push(&text));
    if let Finding::Calls { start, calls, .. } = find("", &text, &|_| true) {
        assert!(calls.iter().all(|WrittenCall { source, .. }| text[start..].contains(source)));
        assert!(shown.len() <= start || !text[start..].starts_with(['<', '[', '{']));
    }
    assert_eq!(format!("{shown}{}", holdback.finish(&text, false)), text);
    let quoted = format!("> {}", text.replace('\n', "\n> "));
    assert_eq!(find("", &quoted, &|_| true), Finding::Prose);
}

/// The messages are the same however the bytes arrive, and valid JSON is not repaired.
pub fn framing(input: &[u8]) {
    for framing in [Framing::Headers, Framing::Lines] {
        let frames = |bytes: &[u8], at_a_time| {
            let mut reader = BufReader::with_capacity(at_a_time, bytes);
            Vec::from_iter(std::iter::from_fn(|| framing.read(&mut reader).unwrap()))
        };
        assert_eq!(frames(input, 1), frames(input, 8192));
        for body in frames(input, 8192).into_iter().flatten() {
            let repaired = surrogates::replaced(&body);
            assert!(repaired == body || serde_json::from_slice::<Value>(&body).is_err());
            let mut written = Vec::new();
            Framing::Headers.write(&body, &mut written);
            assert_eq!(Framing::Headers.read(&mut &written[..]).unwrap(), Some(Ok(body)));
        }
    }
}

/// In each API, the answer is the same however the bytes arrive, and is what was shown.
pub fn streams(input: &[u8]) {
    for api in [Api::Chat, Api::Responses, Api::Anthropic, Api::Gemini, Api::Ollama] {
        let decode = |at_a_time| {
            let (mut stream, mut shown) = (Stream::new(api), String::new());
            let mut show = |progress| {
                if let Progress::Text(text) = progress {
                    shown += &text;
                }
            };
            let fed = input.chunks(at_a_time).try_for_each(|piece| stream.feed(piece, &mut show));
            let answer = fed.and_then(|()| stream.finish(&mut show)).ok();
            answer.inspect(|answer| assert_eq!(answer.reply.text, shown))
        };
        assert_eq!(decode(7), decode(usize::MAX), "{api:?}");
    }
}

/// A file, then a patch for it, or an old and a new text. A patch adds its lines and keeps to the file's endings.
pub fn patches(input: &[u8]) {
    let input = String::from_utf8_lossy(input);
    let Some((file, change)) = input.split_once('§') else { return };
    if let Some((old, new)) = change.split_once('§') {
        let replaced = [false, true].map(|every| pillion_text::replace(file, old, new, every).ok());
        if let [Some(one), Some(every)] = replaced {
            assert_eq!(one.text, every.text);
        }
    }
    for file_patch in patch::parse(change).into_iter().flatten() {
        let Operation::Update { parts, .. } = file_patch.operation else { continue };
        let Ok(patched) = patch::apply(file, &parts) else { continue };
        // Whatever was tolerated in finding the place changes only spaces and marks.
        let letters = |text: &str| text.chars().filter(char::is_ascii_alphabetic).count();
        let count = |lines: fn(&patch::Part) -> &Vec<String>| {
            parts.iter().flat_map(lines).map(|line| letters(line)).sum::<usize>()
        };
        assert_eq!(letters(&patched.text) + count(|part| &part.old), letters(file) + count(|part| &part.new));
        assert!(input.contains('\r') || !patched.text.contains('\r'));
    }
}

/// A rule reads back as itself, and whatever an allow rule could cover is seen by the deny rules.
pub fn rules(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    if let Ok(rule) = text.parse::<Rule>() {
        assert_eq!(rule.to_string().parse::<Rule>().unwrap().to_string(), rule.to_string());
    }
    let candidates = Candidates::of(&text);
    for words in plain::commands(&text).unwrap_or_default() {
        assert!(candidates.commands.contains(&words));
    }
}

/// What the user has typed, then what is said. Nothing that is said changes the draft or poses as the user's.
pub fn chat(input: &[u8]) {
    let input = String::from_utf8_lossy(input);
    let (mut parts, mut transcript) = (input.split('§'), Transcript::new("# Title"));
    let mut file = format!("{}\n\n{DRAFT_HEADING}\n{}", transcript.text(), parts.next().unwrap_or_default());
    let (typed, mut prompts) = (draft(&Rope::from_str(&file)), 0);
    for part in parts {
        let before = transcript.text().to_owned();
        let mut characters = part.chars();
        match (characters.next(), characters.as_str().to_owned()) {
            (Some('>'), text) => {
                prompts += 1;
                transcript.push(&Event::Prompt { id: None, text, images: Vec::new() });
            }
            (Some('-'), text) => transcript.item(&text),
            (Some('!'), text) => transcript.push(&Event::Notice(text)),
            (Some('?'), text) => transcript.push(&Event::Remark(text)),
            _ => transcript.push(&Event::Text(part.to_owned())),
        }
        assert!(transcript.text().starts_with(&before));
        // As after a change of session, the whole text is sometimes compared.
        let shown = Some(before.len()).filter(|_| part.len() % 4 != 0);
        file = apply_all(&file, &update(&Rope::from_str(&file), transcript.text(), shown));
        assert_eq!(draft(&Rope::from_str(&file)), typed);
    }
    let is_users = |line: &&str| {
        line.strip_prefix(USER_HEADING).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
    };
    assert_eq!(transcript.text().split(['\n', '\r']).filter(is_users).count(), prompts);
    assert!(!transcript.text().contains(|c: char| c.is_control() && c != '\n' && c != '\t'));
}
