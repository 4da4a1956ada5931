//! Jupyter notebooks, which the model reads and edits as cells.

use pillion_scripted_model::Reply;
use pillion_testkit::{Editor, Scratch, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::{decide_all, done, edit, hunk_list, patch, plugin_turn, read, results, write};

const NOTEBOOK: &str = r##"{
 "cells": [
  {
   "cell_type": "markdown",
   "id": "first",
   "metadata": {},
   "source": [
    "# Prices"
   ]
  },
  {
   "cell_type": "code",
   "execution_count": 1,
   "id": "second",
   "metadata": {"tags": ["slow"]},
   "outputs": [
    {"name": "stdout", "output_type": "stream", "text": ["total: 3\n"]},
    {"data": {"image/png": "iVBORw0KGgoAAAANSUhEUg"}, "metadata": {}, "output_type": "display_data"}
   ],
   "source": [
    "total = 1 + 2\n",
    "print(\"total:\", total)"
   ]
  }
 ],
 "metadata": {"kernelspec": {"display_name": "Python 3", "name": "python3"}},
 "nbformat": 4,
 "nbformat_minor": 5
}
"##;

fn project() -> Scratch {
    Scratch::with(&[("a.ipynb", NOTEBOOK)])
}

fn cells(scratch: &Scratch, name: &str) -> Vec<Value> {
    serde_json::from_str::<Value>(&scratch.read(name)).unwrap()["cells"].as_array().unwrap().clone()
}

#[test]
fn a_read_and_a_mention_give_cells_and_no_json() {
    let scratch = project();
    let shown = results(&scratch, [read("a.ipynb")]).remove(0);
    assert_has!(shown, "1\t# %% cell 1 [markdown]\n2\t# Prices\n3\t# %% cell 2\n4\ttotal = 1 + 2\n");
    assert_has!(shown, "5\tprint(\"total:\", total)\n[out] total: 3\n");
    assert_has!(shown, "image/png");
    assert_lacks!(shown, "iVBOR");
    scratch.model.script([done()]);
    scratch.run(&["exec", "explain @a.ipynb"]).exits(0);
    assert_has!(scratch.model.last().told(), "# %% cell 2\ntotal = 1 + 2\n");
    assert_lacks!(scratch.model.last().told(), "iVBOR");
}

#[test]
fn an_edit_of_a_cell_is_a_hunk_of_just_that_line() {
    let scratch = project();
    let mut editor = Editor::plugin(&scratch, "suggest");
    plugin_turn(
        &scratch,
        &mut editor,
        [read("a.ipynb"), edit("a.ipynb", "2\nprint(\"total:\"", "2\nprint(\"sum:\"")],
    );
    assert_has!(scratch.model.last().result(), "\n5\tprint(\"sum:\", total)");
    assert_eq!(hunk_list(&mut editor, "a.ipynb"), ["proposed 22     \"print(\\\"sum:\\\", total)\"\n"]);
    decide_all(&mut editor, "accept");
    assert_eq!(scratch.read("a.ipynb"), NOTEBOOK.replace(r#"\"total:\""#, r#"\"sum:\""#));
}

#[test]
fn cells_are_added_and_removed_by_their_headers_and_metadata_is_edited_as_json() {
    let scratch = project();
    let results = results(
        &scratch,
        [
            read("a.ipynb"),
            patch("*** Update File: a.ipynb\n@@\n print(\"total:\", total)\n+# %%\n+total * 2"),
            edit("a.ipynb", "# %% cell 1 [markdown]\n# Prices\n", ""),
            edit("a.ipynb", r#""name": "python3""#, r#""name": "shop""#),
            edit("a.ipynb", "total = 1 + 3", "total = 0"),
        ],
    );
    let cells = cells(&scratch, "a.ipynb");
    assert_eq!(
        (cells.len(), &cells[0]["id"], &cells[1]["source"]),
        (2, &json!("second"), &json!(["total * 2"]))
    );
    assert_has!(scratch.read("a.ipynb"), r#""name": "shop""#);
    assert_has!(results[4], "is:\n# %% cell 1\ntotal = 1 + 2");
}

#[test]
fn a_write_takes_cells_and_keeps_what_the_model_has_not_seen() {
    let scratch = project();
    let text = "# %% [markdown]\n# Prices\n# %%\ntotal = 4\nprint(\"total:\", total)\n";
    let as_json = NOTEBOOK.replace(r#"{"tags": ["slow"]}"#, "{}").replace("1 + 2", "5");
    let start = Reply::tool("read", json!({ "path": "a.ipynb", "limit": 2 }));
    let results = results(
        &scratch,
        [
            start,
            write("a.ipynb", text),
            read("a.ipynb"),
            write("a.ipynb", &as_json),
            write("new.ipynb", text),
        ],
    );
    assert_has!(results[1], "Not changed");
    assert_eq!(scratch.read("a.ipynb"), NOTEBOOK.replace("1 + 2", "5"));
    let kinds =
        Vec::from_iter(cells(&scratch, "new.ipynb").into_iter().map(|cell| cell["cell_type"].clone()));
    assert_eq!(kinds, ["markdown", "code"]);
}

#[test]
fn outputs_that_are_copied_from_a_read_do_not_become_code() {
    let scratch = project();
    let text = "# %% [markdown]\n# Prices\n# %%\ntotal = 4\nprint(\"total:\", total)\n[out] total: 3\n";
    results(&scratch, [read("a.ipynb"), write("a.ipynb", text)]);
    assert_eq!(scratch.read("a.ipynb"), NOTEBOOK.replace("1 + 2", "4"));
}

#[test]
fn symbols_numbers_a_notebooks_lines_as_read_does() {
    let uses = Reply::tool("symbols", json!({ "action": "references", "name": "total" }));
    assert_has!(results(&project(), [uses])[0], "\n4: total = 1 + 2\n");
}

#[test]
fn a_broken_notebook_is_text_that_can_be_mended() {
    let scratch = Scratch::with(&[("a.ipynb", &NOTEBOOK.replace(" \"nbformat\"", "=======\n \"nbformat\""))]);
    results(&scratch, [read("a.ipynb"), edit("a.ipynb", "=======\n", "")]);
    assert_eq!(scratch.read("a.ipynb"), NOTEBOOK);
}

#[test]
fn a_long_notebook_gives_a_list_of_its_cells() {
    let scratch = Scratch::with(&[]);
    let text: String =
        (1..=200).map(|cell| format!("# %%\nstep_{cell}()\n{}", "x = compute(x)\n".repeat(9))).collect();
    let results = results(&scratch, [write("a.ipynb", &text), read("a.ipynb")]);
    assert_has!(results[1], "\ncell 200: step_200() 2190-2200\n");
}

#[test]
fn a_notebook_with_unsaved_cells_is_not_written_until_it_is_saved() {
    let scratch = project();
    let mut editor = Editor::plugin(&scratch, "auto-edit");
    editor.wire.notify("_pillion/notebooks", json!({ "unsaved": [editor.uri("a.ipynb")] }));
    let change = || edit("a.ipynb", "1 + 2", "1 + 3");
    plugin_turn(&scratch, &mut editor, [read("a.ipynb"), change(), patch("*** Delete File: a.ipynb")]);
    for result in &scratch.model.last().contents("tool")[1..] {
        assert_has!(*result, "unsaved changes in the notebook editor");
    }
    assert_eq!(scratch.read("a.ipynb"), NOTEBOOK);
    editor.wire.notify("_pillion/notebooks", json!({ "unsaved": [] }));
    plugin_turn(&scratch, &mut editor, [read("a.ipynb"), change()]);
    assert_eq!(scratch.read("a.ipynb"), NOTEBOOK.replace("1 + 2", "1 + 3"));
}
