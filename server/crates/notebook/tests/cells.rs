//! Examples of reading and editing a notebook as cells.

use std::path::Path;

use pillion_notebook::{CellOutput, Notebook, is_notebook, new_notebook};
use serde_json::{Value, json};

const SAVED: &str = r##"{
 "cells": [
  {
   "attachments": {"a.png": {"image/png": "AAAA"}},
   "cell_type": "markdown",
   "id": "title",
   "metadata": {},
   "source": [
    "# Caf\u00E9 \/ bar"
   ]
  },
  {
   "cell_type": "code",
   "execution_count": 7,
   "id": "sum",
   "metadata": {"scale": 1.50e3},
   "outputs": [{"name": "stdout", "output_type": "stream", "text": ["3\n"]}],
   "source": [
    "x = 1\n",
    "print(x + 2)"
   ]
  }
 ],
 "metadata": {},
 "nbformat": 4,
 "nbformat_minor": 5
}
"##;

fn edited(json: &str, from: &str, to: &str) -> String {
    let notebook = Notebook::parse(json).unwrap();
    let text = notebook.cells_text();
    assert!(text.contains(from), "{text}");
    notebook.with_cells_text(&text.replacen(from, to, 1)).unwrap()
}

fn cells(json: &str) -> Vec<Value> {
    serde_json::from_str::<Value>(json).unwrap()["cells"].as_array().unwrap().clone()
}

fn notebook_of(cells: impl IntoIterator<Item = Value>) -> String {
    json!({"cells": Vec::from_iter(cells), "metadata": {}, "nbformat": 4, "nbformat_minor": 5}).to_string()
}

fn code(id: &str, source: &str, outputs: Value) -> Value {
    json!({"cell_type": "code", "execution_count": 1, "id": id, "metadata": {}, "outputs": outputs, "source": source})
}

/// The ids after cells `a`, `b`… with these sources have become `text`. A new cell's is `+`.
fn ids_after(sources: &[&str], text: &str) -> String {
    let json =
        notebook_of(sources.iter().zip('a'..).map(|(source, id)| code(&id.to_string(), source, json!([]))));
    let cells = cells(&Notebook::parse(&json).unwrap().with_cells_text(text).unwrap());
    cells.iter().map(|cell| cell["id"].as_str().filter(|id| id.len() == 1).unwrap_or("+")).collect()
}

#[test]
fn a_notebook_reads_as_cells_and_outputs() {
    let notebook = Notebook::parse(SAVED).unwrap();
    assert_eq!(
        notebook.cells_text(),
        "# %% cell 1 [markdown]\n# Café / bar\n# %% cell 2\nx = 1\nprint(x + 2)\n"
    );
    assert_eq!(notebook.outputs(), [CellOutput { after_line: 4, text: "3".into() }]);
    assert!(is_notebook(Path::new("a/B.IPYNB")) && !is_notebook(Path::new("ipynb")));
}

#[test]
fn an_edit_changes_only_its_own_characters() {
    assert_eq!(edited(SAVED, "x = 1", "x = \"é\""), SAVED.replace("x = 1", r#"x = \"\u00e9\""#));
    assert_eq!(edited(SAVED, "bar", "bar\nmore"), SAVED.replace("bar\"", "bar\\n\",\n    \"more\""));
    assert_eq!(edited(SAVED, "\nprint(x + 2)", ""), SAVED.replace("\\n\",\n    \"print(x + 2)", ""));
    let windows = |text: &str| format!("\u{feff}{}", text.replace("1\\n", "1\\r\\n").replace('\n', "\r\n"));
    let expected = windows(&SAVED.replace("\"print", "\"y = 1\\n\",\n    \"print"));
    assert_eq!(edited(&windows(SAVED), "print", "y = 1\nprint"), expected);
}

#[test]
fn a_new_cell_follows_the_style_of_its_file() {
    let added = edited(SAVED, "# %% cell 2", "# %%\nimport os\n# %% cell 2");
    let id = cells(&added)[1]["id"].to_string();
    let cell = format!(
        "  {{\n   \"cell_type\": \"code\",\n   \"execution_count\": null,\n   \"id\": {id},\n   \"metadata\": {{}},\n   \
         \"outputs\": [],\n   \"source\": [\n    \"import os\"\n   ]\n  }},\n"
    );
    assert_eq!(added, SAVED.replacen("  },\n", &format!("  }},\n{cell}"), 1));

    let old = r#"{"nbformat":4,"nbformat_minor":0,"cells":[{"source":"a","cell_type":"raw","metadata":{}}]}"#;
    let cell = r#"{"source":"b\nc","cell_type":"markdown","metadata":{}}"#;
    assert_eq!(edited(old, "\na\n", "\na\n#%% [md]\nb\nc"), old.replace("}]", &format!("}},{cell}]")));
}

#[test]
fn a_cell_of_another_type_has_only_the_members_of_that_type() {
    let retyped = cells(&edited(&edited(SAVED, " [markdown]", ""), "cell 2", "cell 2 [raw]"));
    let keys = |cell: &Value| Vec::from_iter(cell.as_object().unwrap().keys().cloned()).join(" ");
    assert_eq!(keys(&retyped[0]), "cell_type execution_count id metadata outputs source");
    assert_eq!(keys(&retyped[1]), "cell_type id metadata source");
    assert_eq!(
        [&retyped[0]["cell_type"], &retyped[1]["cell_type"], &retyped[1]["id"]],
        ["code", "raw", "sum"]
    );
}

#[test]
fn cells_keep_their_ids_whatever_the_headers_say() {
    let old = ["import os", "df = load(path)", "df.plot(kind)"];
    for (text, ids) in [
        ("# %% cell 3\ndf.plot(kind)\n# %% cell 1\nimport os\n# %% cell 2\nother\n", "cab"),
        (
            "# %% cell 1\nnew\n# %% cell 2\nimport os\n# %% cell 3\ndf = load(file)\n# %% cell 4\nother\n",
            "+abc",
        ),
        (
            "# %% cell 1\nimport os\n# %% cell 2\nnew\n# %% cell 3\ndf = load(path, 1)\n# %% cell 4\ndf.plot(x)\n",
            "a+bc",
        ),
        ("# %%\nimport os\n# %%\nother\n# %%\ndf.plot(kind)\n", "abc"),
        ("# %%\ndf.plot(kind, 2)\n# %%\nimport os, re\n", "ca"),
        ("# %% cell 1\nimport os\n# %% cell 2\ndf = load(path)\ndf.plot(kind)\n", "ab"),
        ("# %% cell 1\nimport os\n# %% cell 1b\nimport os\n# %% cell 2\nother\n", "a+b"),
    ] {
        assert_eq!(ids_after(&old, text), ids, "{text}");
    }
    assert_eq!(ids_after(&["x", "x"], "# %% cell 2\nx\n"), "b");
    assert_eq!(ids_after(&["x", "x"], "# %% cell 1\ny\n# %% cell 2\nx\n"), "ab");
    assert_eq!(ids_after(&["x", "x"], "# %% cell 1\ny\n# %% cell 2\nx\n# %% cell 3\nx\n"), "+ab");
    assert_eq!(ids_after(&[""], "# %% cell 1\nx\n# %%\n"), "a+");
}

#[test]
fn a_source_line_that_looks_like_a_header_gets_a_backslash() {
    let json = notebook_of([code("a", "# %% Load\n\\#%%\n# %%time", json!([]))]);
    assert_eq!(Notebook::parse(&json).unwrap().cells_text(), "# %% cell 1\n\\# %% Load\n\\\\#%%\n# %%time\n");
    assert_eq!(cells(&edited(&json, "Load", "Save"))[0]["source"], "# %% Save\n\\#%%\n# %%time");
}

#[test]
fn outputs_are_short_and_say_what_is_left_out() {
    let counted: String = (1..=100).map(|number| format!("{number}\n")).collect();
    let frames = (1..=20).map(|number| format!("\u{1b}[32mframe {number}\u{1b}[0m"));
    let traceback = Vec::from_iter(frames.chain(["\u{1b}[31mKeyError\u{1b}[0m: 'k'".into()]));
    let outputs = json!([
        {"output_type": "stream", "name": "stderr", "text": ["10%\r", "100%\r\n", counted]},
        {"output_type": "display_data", "data": {"image/png": "AAAA", "text/plain": ["<Figure>"]}},
        {"output_type": "error", "ename": "KeyError", "evalue": "'k'", "traceback": traceback},
    ]);
    let json = notebook_of([code("a", "", outputs)]);
    let frames: String = (13..=20).map(|number| format!("frame {number}\n")).collect();
    let text = format!(
        "100%\n1\n2\n3\n4\n5\n[91 lines left out]\n97\n98\n99\n100\n<Figure>\n[image/png not shown]\n\
         [12 lines left out]\n{frames}KeyError: 'k'"
    );
    assert_eq!(Notebook::parse(&json).unwrap().outputs(), [CellOutput { after_line: 0, text }]);
}

#[test]
fn a_new_notebook_is_made_of_cells_or_of_json() {
    let json = new_notebook("import os\n\n# %% [markdown]\nHello\n\n\n# %%\nimport os").unwrap();
    let text = "# %% cell 1\nimport os\n# %% cell 2 [markdown]\nHello\n# %% cell 3\nimport os\n";
    assert_eq!(Notebook::parse(&json).unwrap().cells_text(), text);
    assert_ne!(cells(&json)[0]["id"], cells(&json)[2]["id"]);
    assert_eq!(Notebook::parse("").unwrap().with_cells_text(text).unwrap(), json);
    assert_eq!(new_notebook(SAVED).unwrap(), SAVED);
}

#[test]
fn errors_name_their_cause() {
    for (json, cause) in [
        (&*SAVED.replace("\"id\": \"sum\",", "<<<<<<< HEAD"), "at line 15"),
        ("{\"name\": 1}", "no `nbformat` number"),
        ("{\"nbformat\": 3, \"worksheets\": []}", "nbformat 3"),
        ("{\"nbformat\": 4}", "no list of `cells`"),
        (&SAVED.replace("\"code\"", "\"heading\""), "cell 2 of the notebook has no `cell_type`"),
        (&SAVED.replace("\"x = 1\\n\"", "1"), "cell 2 of the notebook has no `source`"),
    ] {
        let error = Notebook::parse(json).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let error = new_notebook("# %% Load the data\n").unwrap_err().to_string();
    assert!(error.starts_with("`# %% Load the data` is not a cell header"), "{error}");
}
