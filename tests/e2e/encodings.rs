//! A declared encoding is obeyed, and new text beyond ASCII is never written in a guessed one.

use pillion_testkit::{Scratch, assert_has};

use crate::{check_bytes, edit, read, results, write};

/// `# 中文` in GBK, which is too short for any guess.
const GBK: &[u8] = b"k=1\n# \xd6\xd0\xce\xc4\n";

#[test]
fn editorconfig_decides_for_a_file_that_is_all_ascii_and_for_a_new_one() {
    let scratch = Scratch::with(&[(".editorconfig", "[*.ini]\ncharset = latin1\n"), ("a.ini", "k=1\n")]);
    results(
        &scratch,
        [read("a.ini"), edit("a.ini", "1", "café"), write("b.ini", "é\n"), write("c.txt", "é\n")],
    );
    let bytes = ["a.ini", "b.ini", "c.txt"].map(|name| std::fs::read(scratch.path(name)).unwrap());
    assert_eq!(bytes, [&b"k=caf\xe9\n"[..], b"\xe9\n", "é\n".as_bytes()]);
}

#[test]
fn a_guess_takes_ascii_and_refuses_the_rest_with_the_way_to_declare() {
    let stray_byte = b"k=1\n# d\xc3\xa9j\xc3\xa0 \xff\n";
    for (before, new) in [(GBK, "k=文字"), (stray_byte, "k=très")] {
        let said = check_bytes(before, edit("a", "k=1", new), before);
        assert_has!(said, "only a guess");
        assert_has!(said, "files.encodings");
        check_bytes(before, edit("a", "k=1", "k=2"), &[b"k=2", &before[3..]].concat());
    }
}

#[test]
fn the_setting_declares_what_editorconfig_cannot() {
    let scratch = Scratch::with(&[]);
    scratch.write("old/a", GBK);
    scratch.configure("files.encodings = { 'old/**' = 'gbk' }");
    let said =
        results(&scratch, [read("old/a"), edit("old/a", "k=1", "k=文"), edit("old/a", "k=文", "k=😀")]);
    assert_has!(said[0], "# 中文");
    assert_has!(said[2], "cannot hold");
    assert_eq!(std::fs::read(scratch.path("old/a")).unwrap(), [b"k=\xce\xc4", &GBK[3..]].concat());

    scratch.configure("files.encodings = { '*' = 'klingon' }");
    assert_has!(scratch.run(&["exec", "go"]).exits(2).stderr, "there is no encoding `klingon`");
}

#[test]
fn a_file_that_belies_its_declaration_is_not_garbled_further() {
    let before = b"k=1\n# d\xc3\xa9j\xc3\xa0 \xff\n";
    let scratch = Scratch::with(&[(".editorconfig", "[*]\ncharset = utf-8\n")]);
    scratch.write("a", before);
    assert_has!(results(&scratch, [read("a"), edit("a", "k=1", "k=très")])[1], "has bytes that are not");
    assert_eq!(std::fs::read(scratch.path("a")).unwrap(), before);
}
