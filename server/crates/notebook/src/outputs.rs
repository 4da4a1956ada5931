//! A code cell's outputs as a short text.

use pillion_secrets::mask;
use pillion_text::{plain_text, shortened};

use crate::json::{Object, items};
use crate::source;

/// How many lines are shown from the start and the end of a cell's outputs, and from the end of a traceback.
const FIRST_LINES: usize = 6;
const LAST_LINES: usize = 6;
const TRACEBACK_LINES: usize = 8;
const LINE_WIDTH: usize = 160;

/// The text of a cell's `outputs`, with no newline at its end. Errors come last, so that no cut hides them.
pub(crate) fn summary(outputs: &str) -> String {
    let (mut printed, mut errors) = (String::new(), Vec::new());
    for output in items(outputs).into_iter().flatten().filter_map(|output| Object::parse(output).ok()) {
        match output.read::<String>("output_type").as_deref() {
            // One line of a stream may be spread over several outputs.
            Some("stream") => printed.extend(output.get("text").and_then(source::read)),
            Some("error") => errors.extend(error(&output)),
            _ => {
                if !printed.is_empty() && !printed.ends_with('\n') {
                    printed.push('\n');
                }
                printed += &(display(&output) + "\n");
            }
        }
    }
    [cut(&printed, FIRST_LINES, LAST_LINES), errors].concat().join("\n")
}

/// A result or a display: its plain text, and the names of its other forms.
fn display(output: &Object) -> String {
    let Some(data) = output.get("data").and_then(|data| Object::parse(data).ok()) else {
        return "[an output of an unknown type]".into();
    };
    let plain = data.get("text/plain").and_then(source::read);
    let forms = data.members.iter().filter_map(|form| serde_json::from_str::<String>(form.key).ok());
    let others: Vec<_> = forms.filter(|form| form != "text/plain").collect();
    let others = (!others.is_empty()).then(|| format!("[{} not shown]", others.join(", ")));
    Vec::from_iter(plain.map(|plain| plain.trim_end().to_owned()).into_iter().chain(others)).join("\n")
}

/// The end of an error's traceback, and its name and message unless the traceback ends with those.
fn error(output: &Object) -> Vec<String> {
    let [name, message] = ["ename", "evalue"].map(|key| output.read::<String>(key).unwrap_or_default());
    let headline = plain_text(&format!("{name}: {message}"));
    let traceback = plain_text(&output.read::<Vec<String>>("traceback").unwrap_or_default().join("\n"));
    let frames = traceback.trim_end().strip_suffix(headline.trim_end()).unwrap_or(&traceback);
    [cut(frames, 0, TRACEBACK_LINES), cut(&headline, FIRST_LINES, 0)].concat()
}

/// The first and last lines of a text that are not blank, as a terminal would show them.
fn cut(text: &str, first: usize, last: usize) -> Vec<String> {
    // A progress bar goes back to the start of its line and draws it again.
    let drawn: Vec<_> =
        text.lines().filter_map(|line| line.rsplit('\r').find(|part| !part.is_empty())).collect();
    let plain = plain_text(&drawn.join("\n"));
    // Half of a secret would no longer be known as one.
    let masked = mask(&plain);
    let lines: Vec<_> = masked.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
    let short = |line: &&str| shortened(line, LINE_WIDTH).into_owned();
    if lines.len() <= first + last + 1 {
        return lines.iter().map(short).collect();
    }
    let mut shown: Vec<_> = lines[..first].iter().map(short).collect();
    shown.push(format!("[{} lines left out]", lines.len() - first - last));
    shown.extend(lines[lines.len() - last..].iter().map(short));
    shown
}
