//! What `read` gives of a file that is too long to send whole, or that is not text.

use pillion_scripted_model::Reply;
use pillion_testkit::{Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::{edit, numbered_lines, read, results, write};

/// Python classes of `methods` methods each. A method has five lines.
fn classes(count: usize, methods: usize) -> String {
    let method = |number| {
        format!("    def step_{number}(self):\n{}\n", "        self.total += compute(self.input)\n".repeat(3))
    };
    let class = |number| format!("class Stage{number}:\n{}", (0..methods).map(method).collect::<String>());
    format!("import os\n{}", (0..count).map(class).collect::<String>())
}

#[test]
fn a_long_file_gives_its_start_and_an_outline_whose_lines_can_be_read() {
    let scratch = Scratch::with(&[("a.py", &classes(20, 20))]);
    let part = Reply::tool("read", json!({ "path": "a.py", "offset": 2017, "limit": 1 }));
    let results = results(
        &scratch,
        [read("a.py"), part, write("a.py", "import os\n"), edit("a.py", "Stage19", "Last")],
    );
    assert!(
        results[0].starts_with("1\timport os\n2\tclass Stage0:\n") && results[0].len() < 10_000,
        "{}",
        results[0]
    );
    assert_has!(results[0], "\nStage19 1921-2020\n step_0 1922-1925\n");
    assert_has!(results[0], "\n step_19 2017-2020\n[The last lines:]\n2012\t");
    assert_has!(results[1], "2017\t    def step_19(self):\n");
    assert_has!(results[2], "that you have not seen");
    assert_has!(results[3], "1921\tclass Last:");
}

#[test]
fn an_outline_that_is_too_long_is_thinned_and_still_reaches_the_end() {
    let scratch = Scratch::with(&[("a.py", &classes(50, 200)), ("b.py", &classes(5000, 1))]);
    let results = results(&scratch, [read("a.py"), read("b.py")]);
    for result in &results {
        assert!(result.len() <= 16 << 10, "{} bytes", result.len());
        assert_has!(result, " more are left out.]");
    }
    assert!((0..50).all(|class| results[0].contains(&format!("\nStage{class} "))));
    assert_has!(results[0], "\n step_");
    assert_has!(results[1], "\nStage499");
}

#[test]
fn a_file_whose_outline_says_little_gives_more_of_its_start() {
    let scratch = Scratch::with(&[(
        "a.py",
        &format!("def script():\n{}", "    print('a line of the script')\n".repeat(600)),
    )]);
    let result = results(&scratch, [read("a.py")]).remove(0);
    assert!((15_000..=16 << 10).contains(&result.len()), "{} bytes", result.len());
    assert_has!(result, "\nscript 1-601\n");
}

#[test]
fn a_file_with_no_outline_comes_in_pages_unless_the_call_asks_for_more() {
    let scratch = Scratch::with(&[("log", &numbered_lines(5000).replace("line", "a longer line"))]);
    let from = |more: serde_json::Value| Reply::tool("read", more);
    let results = results(
        &scratch,
        [
            read("log"),
            from(json!({ "path": "log", "offset": 900 })),
            from(json!({ "path": "log", "limit": 1500 })),
        ],
    );
    for page in &results[..2] {
        assert!((15_000..=16 << 10).contains(&page.len()), "{} bytes", page.len());
        assert_has!(page, " of 5000. Go on with offset ");
    }
    assert_has!(results[2], "\n1500\ta longer line 1500\n[Lines 1 to 1500 of 5000.");
}

#[test]
fn a_pdf_names_a_way_to_its_text() {
    let scratch = Scratch::with(&[("plain.pdf", "%PDF-1.4\n1 0 obj\n")]);
    scratch.write("my spec.PDF", b"%PDF-1.7\n\0\x01\xff");
    let results = results(&scratch, [read("my spec.PDF"), read("plain.pdf")]);
    assert_has!(results[0], "`pdftotext -layout 'my spec.PDF' -`");
    assert_has!(results[1], "is a PDF");
    assert_lacks!(results[1], "obj");
}
