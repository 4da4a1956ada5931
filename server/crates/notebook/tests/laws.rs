//! What holds for any notebook and any edit, tried on seeded random ones.

use std::collections::HashSet;

use fastrand::Rng;
use pillion_notebook::Notebook;
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::{Value, json};

const SEEDS: u64 = 2000;
const LINES: [&str; 12] = [
    "x = 1",
    "print(\"a/b\")",
    "",
    "\tpath = 'C:\\users'",
    "é 日本 😀",
    "# %%",
    "\\# %% cell 2 [markdown]",
    "#%% title",
    "# %%time",
    "a\rb\u{c}\u{2028}\u{1}",
    "df.head()",
    "]}, \"",
];

fn pick<T: Copy>(rng: &mut Rng, from: &[T]) -> T {
    from[rng.usize(..from.len())]
}

fn random_cell(rng: &mut Rng, index: usize) -> Value {
    let lines: Vec<_> = (0..rng.usize(..5)).map(|_| pick(rng, &LINES)).collect();
    let text = lines.join(pick(rng, &["\n", "\n", "\r\n"]));
    let source = match rng.u8(..5) {
        0 => json!(text),
        1 => json!(Vec::from_iter(text.split_inclusive(['\n', '\r', ' ']).chain([""]))),
        2 => json!([text]),
        _ => json!(Vec::from_iter(text.split_inclusive('\n'))),
    };
    let kind = pick(rng, &["code", "code", "markdown", "raw"]);
    let mut cell = json!({"cell_type": kind, "id": format!("old{index}"), "metadata": {}, "source": source});
    if kind == "code" {
        cell["execution_count"] = json!(index);
        cell["outputs"] = json!([{"output_type": "stream", "name": "stdout", "text": "out"}]);
    }
    cell
}

fn random_notebook(rng: &mut Rng) -> String {
    let cells: Vec<_> = (0..rng.usize(..7)).map(|index| random_cell(rng, index)).collect();
    let notebook = json!({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5});
    let mut bytes = Vec::new();
    let formatter = PrettyFormatter::with_indent(pick(rng, &[" ", "  ", "\t"]).as_bytes());
    notebook.serialize(&mut Serializer::with_formatter(&mut bytes, formatter)).unwrap();
    let mut json = if rng.u8(..4) == 0 { notebook.to_string() } else { String::from_utf8(bytes).unwrap() };
    for (plain, other) in [("\n", "\r\n"), ("/", "\\/"), ("é", "\\u00E9"), ("😀", "\\ud83d\\ude00")] {
        if rng.bool() {
            json = json.replace(plain, other);
        }
    }
    json + pick(rng, &["", "\n"])
}

fn is_header(line: &str) -> bool {
    line.starts_with("# %% ")
}

/// A text's lines, with the headers numbered as a read numbers them.
fn renumbered(lines: &[String]) -> String {
    let mut number = 0;
    let mut text = String::new();
    for (index, line) in lines.iter().enumerate() {
        // One empty line under a header is the empty source.
        if line.is_empty()
            && is_header(&lines[index - 1])
            && lines.get(index + 1).is_none_or(|l| is_header(l))
        {
            continue;
        }
        if is_header(line) {
            number += 1;
            let kind = line.find(" [").map_or("", |at| &line[at..]);
            text += &format!("# %% cell {number}{kind}\n");
        } else {
            text += &format!("{line}\n");
        }
    }
    text
}

fn cells(json: &str) -> Vec<Value> {
    serde_json::from_str::<Value>(json).unwrap()["cells"].as_array().unwrap().clone()
}

#[test]
fn an_unchanged_text_gives_the_same_bytes() {
    for seed in 0..SEEDS {
        let json = random_notebook(&mut Rng::with_seed(seed));
        let notebook = Notebook::parse(&json).unwrap();
        assert_eq!(notebook.with_cells_text(&notebook.cells_text()).unwrap(), json, "seed {seed}");
    }
}

#[test]
fn any_edit_gives_a_valid_notebook_that_reads_as_the_edit() {
    let headers = ["# %% cell 2", "# %% [markdown]", "# %% cell 1 [raw]", "# %% cell"];
    let others = ["", "y = \"é\"", "\\# %%", "x = 1", "\\"];
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let json = random_notebook(rng);
        let notebook = Notebook::parse(&json).unwrap();
        let mut lines: Vec<_> = notebook.cells_text().split_terminator('\n').map(String::from).collect();
        for _ in 0..rng.usize(1..5) {
            let at = rng.usize(..=lines.len());
            match rng.u8(..5) {
                0 if at < lines.len() => drop(lines.remove(at)),
                1 if at < lines.len() && !is_header(&lines[at]) => lines[at].push_str(" 😀"),
                2 => lines.rotate_left(at),
                3 => lines.insert(at, pick(rng, &headers).into()),
                _ => lines.insert(at, pick(rng, &others).into()),
            }
        }
        if lines.first().is_some_and(|line| !is_header(line)) {
            lines.insert(0, pick(rng, &headers).into());
        }
        let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
        let edited = notebook.with_cells_text(&text).unwrap();
        assert_eq!(Notebook::parse(&edited).unwrap().cells_text(), renumbered(&lines), "seed {seed}");
        let mut ids = HashSet::new();
        for cell in cells(&edited) {
            assert!(ids.insert(cell["id"].as_str().unwrap().to_owned()), "seed {seed}");
            for only_code in ["outputs", "execution_count"] {
                assert_eq!(cell.get(only_code).is_some(), cell["cell_type"] == "code", "seed {seed}");
            }
        }
    }
}

#[test]
fn cells_that_are_moved_or_removed_leave_the_rest_as_it_was() {
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let json = random_notebook(rng);
        let notebook = Notebook::parse(&json).unwrap();
        let text = notebook.cells_text().replace("\n# %% cell", "\n\0# %% cell");
        let mut moved: Vec<_> = text.split('\0').zip(cells(&json)).collect();
        rng.shuffle(&mut moved);
        moved.truncate(rng.usize(..=moved.len()));
        let (text, expected): (String, Vec<_>) = moved.into_iter().unzip();
        assert_eq!(cells(&notebook.with_cells_text(&text).unwrap()), expected, "seed {seed}");
    }
}
