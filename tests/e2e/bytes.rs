//! An edit changes no byte that it did not mean to, and one that fails changes none.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use pillion_scripted_model::Reply;
use pillion_testkit::{Editor, Run, Scratch, assert_has};
use serde_json::json;

use crate::{check_bytes, done, edit, numbered_lines, patch, read, results, shell, turn, write};

/// The same change by each of the three tools. `whole` is the file's text after it.
#[track_caller]
fn check_each_tool(before: &[u8], [old, new]: [&str; 2], whole: &str, after: &[u8]) {
    let added: String = new.lines().map(|line| format!("\n+{line}")).collect();
    for change in
        [edit("a", old, new), write("a", whole), patch(&format!("*** Update File: a\n-{old}{added}"))]
    {
        check_bytes(before, change, after);
    }
}

#[test]
fn each_line_keeps_its_own_ending() {
    check_each_tool(b"a\r\nb\r\n", ["b", "b\nc"], "a\nb\nc\n", b"a\r\nb\r\nc\r\n");
    check_each_tool(b"a\nb\r\nz\n", ["b", "b\nc"], "a\nb\nc\nz\n", b"a\nb\r\nc\r\nz\n");
    check_each_tool(b"a\r\nb\nz\r\n", ["z", "Z"], "a\r\nb\r\nZ\r\n", b"a\r\nb\nZ\r\n");
}

#[test]
fn one_byte_order_mark_stays() {
    check_each_tool(b"\xef\xbb\xbfn=1\n", ["n=1", "n=2"], "\u{feff}n=2\n", b"\xef\xbb\xbfn=2\n");
}

#[test]
fn the_encoding_stays() {
    check_each_tool(b"k=1\n# gr\xfcn\n", ["k=1", "k=2"], "k=2\n# grün\n", b"k=2\n# gr\xfcn\n");
    // Shift-JIS. The second byte of 表 is a backslash.
    let comment: &[u8] =
        b"# \x82\xb1\x82\xea\x82\xcd\x93\xfa\x96\x7b\x8c\xea\x82\xcc\x95\x5c\x82\xc5\x82\xb7\n";
    let (before, after) = ([b"k=1\n", comment].concat(), [b"k=2\n", comment].concat());
    check_each_tool(&before, ["k=1", "k=2"], "k=2\n# これは日本語の表です\n", &after);
    for (mark, order) in [
        ("\u{feff}", u16::to_le_bytes as fn(u16) -> [u8; 2]),
        ("\u{feff}", u16::to_be_bytes),
        ("", u16::to_le_bytes),
    ] {
        let utf16 = |text: &str| format!("{mark}{text}").encode_utf16().flat_map(order).collect::<Vec<_>>();
        check_each_tool(&utf16("k=1\r\ns=😀\r\n"), ["k=1", "k=é"], "k=é\ns=😀\n", &utf16("k=é\r\ns=😀\r\n"));
    }
}

#[test]
fn text_that_the_encoding_cannot_hold_is_not_even_proposed() {
    let scratch = Scratch::with(&[(".editorconfig", "[*]\ncharset = latin1\n")]);
    scratch.write("a", b"k=1\n# gr\xfcn\n");
    let mut editor = Editor::start(&scratch, "suggest");
    turn(&scratch, &mut editor, "go", [read("a"), edit("a", "k=1", "k=😀")]);
    assert_has!(scratch.model.last().result(), "cannot hold");
    assert!(editor.hunks("a").is_empty());
}

#[test]
fn the_end_of_the_file_stays() {
    check_each_tool(b"x\ny", ["x", "z"], "z\ny\n", b"z\ny");
    check_each_tool(b"x\ny", ["y", "z"], "x\nz\n", b"x\nz");
    check_each_tool(b"x\ny\n", ["x", "z"], "z\ny", b"z\ny\n");
    check_each_tool(b"x\n\n\n", ["x", "z"], "z\n\n\n", b"z\n\n\n");
    // Unless it is all that was asked for.
    check_bytes(b"x\ny", write("a", "x\ny\n"), b"x\ny\n");
}

#[test]
fn every_position_encoding_finds_its_place_after_an_emoji() {
    for (encoding, column) in [("utf-8", 14), ("utf-16", 11), ("utf-32", 10)] {
        let scratch = Scratch::with(&[("a", "s=\"😀é\"; t=1\n")]);
        let capabilities = json!({ "capabilities": { "general": { "positionEncodings": [encoding] } } });
        let mut editor = Editor::start_with(&scratch, "auto-edit", capabilities);
        editor.open("a");
        editor.replace("a", "1", "1; u=3");
        turn(&scratch, &mut editor, "go", [read("a"), edit("a", "t=1", "t=2")]);
        assert_eq!(editor.text("a"), "s=\"😀é\"; t=2; u=3\n");
        let sent = editor.wire.params("workspace/applyEdit")[0]
            .pointer("/edit/documentChanges/0/edits/0/range/start")
            .cloned();
        assert_eq!(sent, Some(json!({ "line": 0, "character": column })), "{encoding}");

        // Inside the emoji, and far outside the text.
        for range in [[0, 4, 0, 5], [0, 999, 7, 0], [99, 0, 0, u32::MAX]] {
            assert!(!editor.actions_in("a", range, json!({ "diagnostics": [] })).is_empty());
        }
    }
}

#[test]
fn creating_never_replaces() {
    let scratch = Scratch::with(&[("cfg", "mine\n")]);
    fs::write(scratch.top.join("outside"), "mine\n").unwrap();
    symlink("../outside", scratch.path("link")).unwrap();
    let results = results(
        &scratch,
        [write("cfg", "x"), patch("*** Add File: cfg\n+x"), patch("*** Add File: link\n+x")],
    );
    ["exists. Read it", "exists. Read it", "/outside exists"]
        .iter()
        .zip(&results)
        .for_each(|(told, result)| assert_has!(result, told));
    assert_eq!([scratch.read("cfg"), scratch.read("link")], ["mine\n"; 2]);

    // Nor does a proposed file, if the user makes one of that name first.
    let mut editor = Editor::start(&scratch, "suggest");
    turn(&scratch, &mut editor, "go", [write("new", "agent\n")]);
    let accept = editor.action("cfg", 0, "Accept all");
    scratch.write("new", "mine\n");
    editor.run(&accept);
    editor.hear("out of date");
    assert_eq!((&*scratch.read("new"), &editor.hunks("new")[0]["conflicted"]), ("mine\n", &json!(true)));
}

#[test]
fn modes_and_links_survive() {
    let scratch = Scratch::with(&[("run", "1\n"), ("hard", "1\nlong line\n")]);
    ["run", "hard"]
        .iter()
        .for_each(|name| fs::set_permissions(scratch.path(name), Permissions::from_mode(0o751)).unwrap());
    symlink("run", scratch.path("link")).unwrap();
    fs::hard_link(scratch.path("hard"), scratch.path("twin")).unwrap();
    let changes = [
        edit("link", "1", "2"),
        edit("run", "2", "3"),
        edit("hard", "1", "grown\n2"),
        edit("hard", "long line\n", ""),
    ];
    results(&scratch, [read("link"), read("hard")].into_iter().chain(changes));
    assert_eq!([scratch.read("run"), scratch.read("twin")], ["3\n", "grown\n2\n"]);
    assert!(scratch.path("link").is_symlink());
    assert_eq!(["run", "twin"].map(|name| scratch.path(name).metadata().unwrap().mode() & 0o777), [0o751; 2]);
}

/// A limit on a file's size fails a write half way, as a full disk does.
#[test]
fn a_write_that_fails_leaves_the_original() {
    // In UTF-16 the files are twice the size of their texts in the history, so they meet the limit first.
    let (text, more) = (numbered_lines(165_000), "x".repeat(300_000));
    let bytes: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let scratch = Scratch::with(&[("small", "1\n")]);
    ["plain", "hard"].iter().for_each(|name| scratch.write(name, &bytes));
    fs::hard_link(scratch.path("hard"), scratch.path("twin")).unwrap();
    let grow = |name| edit(name, "line 1\n", &more);
    let both = patch(&format!(
        "*** Update File: small\n-1\n+2\n*** Add File: deep/new\n+1\n*** Update File: plain\n+{more}"
    ));
    let look = |name| json!({ "path": name, "limit": 1 });
    // The history is under the same limit, so each call has a session of its own.
    for change in [grow("plain"), grow("hard"), both] {
        let home = scratch.top.join(format!("home{}", scratch.model.requests().len()));
        fs::create_dir(&home).unwrap();
        fs::copy(scratch.settings_file(), home.join("config.toml")).unwrap();
        let reads = Reply::tool("read", look("plain")).call("read", look("hard")).call("read", look("small"));
        scratch.model.script([reads, change, done()]);
        let mut limited = scratch.command("bash");
        limited.env("PILLION_HOME", home).args(["-c", "trap '' XFSZ; ulimit -f 4000; exec pillion exec go"]);
        Run::of(limited.spawn().unwrap()).exits(0);
        assert_has!(scratch.model.last().result(), "File too large");
    }
    let is_whole = |name| fs::read(scratch.path(name)).unwrap() == bytes;
    assert!(is_whole("plain") && is_whole("twin") && scratch.read("small") == "1\n");
    assert_eq!(scratch.project.read_dir().unwrap().count(), 4);
}

#[test]
fn what_is_no_text_file_is_refused_at_once() {
    let scratch = Scratch::with(&[("binary", "x\0y"), ("locked", "1\n")]);
    scratch.configure("permissions.read_roots = [\"/dev\"]");
    fs::set_permissions(scratch.path("locked"), Permissions::from_mode(0o444)).unwrap();
    fs::File::create(scratch.path("huge")).unwrap().set_len(33 << 20).unwrap();
    let calls = [
        (shell("mkfifo pipe"), "exited"),
        (edit("binary", "x", "z"), "a binary file"),
        (patch("*** Delete File: binary"), "a binary file"),
        (write("pipe", "x"), "a device, pipe or socket"),
        (read("/dev/zero"), "a device, pipe or socket"),
        (write("huge", "x"), "larger than the limit of 32 MiB"),
        (read("locked"), "1"),
        (edit("locked", "1", "2"), "read-only"),
    ];
    let (calls, expected): (Vec<_>, Vec<_>) = calls.into_iter().unzip();
    results(&scratch, calls)
        .iter()
        .zip(expected)
        .for_each(|(result, expected)| assert_has!(result, expected));
    assert_eq!([scratch.read("binary"), scratch.read("locked")], ["x\0y", "1\n"]);
}
