//! The ways in which a path is spelled, and the names that Windows takes for something else.

use std::path::{Path, PathBuf};

use pillion_scripted_model::Reply;
use pillion_testkit::{Editor, Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::{ANY_COMMAND, done, edit, project, quit, read, results, rewind, shell, turn, write};

const SECRET: (&str, &str) = (".env", "GREETING=kept from the model\n");

fn slashed(path: &Path) -> String {
    path.to_str().unwrap().replace('\\', "/")
}

fn with_small_drive(path: &str) -> String {
    path[..1].to_lowercase() + &path[1..]
}

#[test]
fn the_model_and_scripts_are_given_slashes() {
    let scratch = project(&[("src/deep/a.txt", "one\n")]);
    scratch.model.script([
        Reply::tool("grep", json!({ "pattern": "one" })),
        Reply::tool("list", json!({ "glob": "src/**/*.txt" })),
        read("src/deep/a.txt"),
        edit("src/deep/a.txt", "one", "two"),
        done(),
    ]);
    let receipt = scratch.run(&["exec", "--mode", "auto-edit", "--output", "json", "go"]).exits(0).json();
    assert_eq!(receipt["files_changed"], json!(["src/deep/a.txt"]));
    let request = scratch.model.last();
    assert_has!(request.contents("system")[0], &slashed(&scratch.project));
    for found in &request.contents("tool")[..2] {
        assert_has!(found, "src/deep/a.txt");
    }
    let diff = scratch.run(&["sessions", "diff", &scratch.session_id()]).exits(0).stdout;
    assert_has!(diff, "+++ b/src/deep/a.txt");
}

#[test]
fn rules_hold_for_whole_paths_and_keys_in_the_home_stay_closed() {
    let scratch = project(&[("private/a.txt", "denied text\n")]);
    std::fs::create_dir(scratch.top.join(".cargo")).unwrap();
    std::fs::write(scratch.top.join(".cargo/credentials.toml"), "denied text\n").unwrap();
    std::fs::write(scratch.top.join("beside.txt"), "open text\n").unwrap();
    let denied = scratch.project.join("private").join("*");
    scratch.configure(&format!(
        "permissions.deny = ['read({})']\npermissions.read_roots = ['~']",
        denied.display()
    ));
    let told =
        results(&scratch, [read("private/a.txt"), read("~/.cargo/credentials.toml"), read("../beside.txt")]);
    assert_has!(told[0], "rule");
    assert_has!(told[1], "secret");
    assert_has!(told[2], "open text");
    assert_lacks!(told.concat(), "denied text");
}

#[test]
fn a_review_follows_its_project_to_another_folder() {
    let mut scratch = project(&[("src/a.txt", "one\n")]);
    let mut editor = Editor::start(&scratch, "suggest");
    turn(&scratch, &mut editor, "go", [read("src/a.txt"), edit("src/a.txt", "one", "two")]);
    quit(editor);
    scratch.run(&["host", "stop"]).exits(0);
    let id = scratch.session_id();
    scratch.project = scratch.top.join("moved");
    scratch.write("src/a.txt", "one\n");
    scratch.run(&["sessions", "move", &id]).exits(0);
    let mut editor = Editor::start(&scratch, "suggest");
    editor.hear("from last time to review");
    editor.hunks_at("src/a.txt", &[0]);
}

#[test]
#[cfg_attr(not(windows), ignore = "the spellings are Windows'")]
fn every_spelling_of_a_path_is_one_file() {
    let scratch = project(&[("src/a.txt", "0\n")]);
    let before = scratch.snapshot();
    let whole = slashed(&scratch.path("src/a.txt"));
    let spellings = [
        r"src\a.txt".to_owned(),
        with_small_drive(&whole),
        whole.replace('/', r"\"),
        format!(r"\\?\{}", whole.replace('/', r"\")),
        whole[2..].replace('/', r"\"),
        format!("/{}", with_small_drive(&whole).replacen(':', "", 1)),
    ];
    let edits =
        spellings.iter().enumerate().map(|(at, path)| edit(path, &at.to_string(), &(at + 1).to_string()));
    let told = results(&scratch, [read("src/a.txt")].into_iter().chain(edits));
    assert_eq!(scratch.read("src/a.txt"), "6\n", "{told:?}");
    rewind(&scratch);
    assert_eq!(scratch.snapshot(), before);
}

#[test]
#[cfg_attr(not(windows), ignore = "the spellings are Windows'")]
fn globs_rules_and_mentions_take_backslashes() {
    let files =
        [("app/[id]/a.txt", "first\nsecond\n"), ("b.txt", "other\n"), ("app/private/c.md", "denied text\n")];
    let scratch = project(&files);
    scratch.configure(r"permissions.deny = ['read(.\app\private\)']");
    let list = |glob| Reply::tool("list", json!({ "glob": glob }));
    let told = results(&scratch, [list(r"app\**\*.txt"), list(r"**\[id]\*"), read("app/private/c.md")]);
    for found in &told[..2] {
        assert_has!(found, "app/[id]/a.txt");
        assert_lacks!(found, "b.txt");
    }
    assert_lacks!(told[2], "denied text");

    scratch.model.script([done()]);
    let prompt = format!(r#"See @"{}\app\[id]\a.txt":2 and @.\b.txt."#, scratch.project.display());
    scratch.run(&["exec", &prompt]).exits(0);
    let told = scratch.model.last().contents("user").concat();
    assert_has!(told, "second");
    assert_has!(told, "other");
    assert_lacks!(told, "first");
}

#[test]
#[cfg_attr(not(windows), ignore = "these are ordinary names elsewhere")]
fn a_name_that_is_no_ordinary_file_is_refused_with_the_reason() {
    let scratch = project(&[SECRET, (".pillion/notes.md", "mine\n")]);
    let before = scratch.snapshot();
    let (calls, reasons): (Vec<_>, Vec<_>) = [
        (read(".env."), "end with a dot or a space"),
        (read(".env /."), "end with a dot or a space"),
        (read(".env::$DATA"), "cannot have `:`"),
        (read(&format!("{}.env", &slashed(&scratch.project)[..2])), "needs a slash"),
        (write(".pillion./config.toml", "x"), "end with a dot or a space"),
        (write("sub/nul.txt", "x"), "`NUL` is the name of a device"),
        (write("what?.md", "x"), "cannot have `?`"),
        (Reply::tool("list", json!({ "path": "src/*" })), "cannot have `*`"),
    ]
    .into_iter()
    .unzip();
    for (told, reason) in results(&scratch, calls).iter().zip(reasons) {
        assert_has!(told, reason);
        assert_lacks!(told, "\0");
    }
    assert_eq!(scratch.snapshot(), before);
}

#[test]
#[cfg_attr(not(windows), ignore = "these are ordinary names elsewhere")]
fn no_rule_allows_a_command_that_names_a_file_by_such_a_name() {
    let scratch = project(&[SECRET]);
    scratch.configure(&format!("shell = 'bash'\n{ANY_COMMAND}"));
    scratch.model.script([shell("echo loud > nul"), done()]);
    scratch.run(&["exec", "--mode", "auto-edit", "go"]);
    assert_has!(scratch.model.last().result(), "Windows takes for another");

    scratch.configure(&format!("shell = 'cmd'\n{ANY_COMMAND}"));
    scratch.model.script([shell("echo changed > .pillion./config.toml"), shell("echo quiet > NUL"), done()]);
    scratch.run(&["exec", "--mode", "auto-edit", "go"]);
    let request = scratch.model.last();
    assert_has!(request.contents("tool")[0], "Windows takes for another");
    assert_eq!(request.report()["exit_code"], 0);
}

#[cfg(windows)]
fn short_name(path: &Path) -> String {
    use std::os::windows::ffi::OsStrExt;

    #[allow(unsafe_code, reason = "the standard library does not tell a short name")]
    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn GetShortPathNameW(long: &u16, short: &mut [u16; 1024], room: u32) -> u32;
    }
    let long: Vec<u16> = path.as_os_str().encode_wide().chain([0]).collect();
    let mut short = [0; 1024];
    let length = GetShortPathNameW(&long[0], &mut short, 1024) as usize;
    String::from_utf16(&short[..length]).unwrap().rsplit('\\').next().unwrap().to_owned()
}

#[test]
#[cfg(windows)]
fn a_short_name_is_judged_as_the_long_one() {
    let scratch = project(&[SECRET, (".pillion/notes.md", "mine\n"), ("a long name.txt", "open text\n")]);
    let [secret, settings, open] =
        [".env", ".pillion", "a long name.txt"].map(|name| short_name(&scratch.path(name)));
    scratch.model.script([
        read(&secret),
        write(&format!("{settings}/config.toml"), "x"),
        read(&open),
        done(),
    ]);
    scratch.run(&["exec", "--mode", "auto-edit", "go"]);
    let request = scratch.model.last();
    let told = request.contents("tool");
    assert_has!(told[0], "secret");
    assert_has!(told[1], "controls what may run");
    assert_has!(told[2], "open text");
    assert!(!scratch.path(".pillion/config.toml").exists());
}

#[test]
#[cfg_attr(not(windows), ignore = "the spellings are Windows'")]
fn vs_codes_uri_names_the_buffer_and_comes_back_as_it_was() {
    let scratch = project(&[("src/a.txt", "saved\n")]);
    let editor = Editor::spawn(&scratch, "suggest");
    let as_vs_code = |uri: String| format!("file:///{}%3A{}", uri[8..9].to_lowercase(), &uri[10..]);
    let [root, uri] = ["", "src/a.txt"].map(|name| as_vs_code(editor.uri(name)));
    let mut editor = editor.initialized(json!({ "rootUri": root }));
    let document = json!({ "uri": uri, "languageId": "text", "version": 1, "text": "unsaved\n" });
    editor.wire.notify("textDocument/didOpen", json!({ "textDocument": document }));
    turn(&scratch, &mut editor, "go", [read("src/a.txt"), edit("src/a.txt", "unsaved", "proposed")]);
    editor.hunks_at("src/a.txt", &[0]);
    assert!(editor.wire.params("textDocument/publishDiagnostics").iter().all(|sent| sent["uri"] == uri));
    assert_eq!(editor.hunks("src/a.txt").len(), 1, "asked for by the other spelling");
}

/// A network share with one file. Only Wine can make one with no server, from a folder in its prefix.
fn wine_share(scratch: &Scratch) -> Option<PathBuf> {
    let prefix = std::env::var("WINECONFIGDIR").ok()?;
    let name = scratch.top.file_name()?.to_str()?.to_lowercase().replace('.', "");
    let folder = Path::new(prefix.trim_start_matches(r"\??\")).join("dosdevices/unc/server").join(&name);
    std::fs::create_dir_all(folder.join("code")).unwrap();
    std::fs::write(folder.join("code/a.md"), "shared text\n").unwrap();
    let share = PathBuf::from(format!(r"\\server\{name}\code"));
    assert!(share.join("a.md").is_file());
    Some(share)
}

#[test]
#[cfg_attr(not(windows), ignore = "only Windows has network shares in its paths")]
fn a_network_share_is_reached_only_once_the_user_has_named_it() {
    let mut scratch = project(&[]);
    let Some(share) = wine_share(&scratch) else {
        return eprintln!("Only Wine makes a share with no server.");
    };
    let file = slashed(&share.join("a.md"));
    scratch.write("AGENTS.md", format!("@{file}\n"));
    let list = Reply::tool("list", json!({ "glob": format!("{}/*", slashed(&share)) }));
    let told = results(&scratch, [read(&file), list]);
    assert_has!(told[0], "which the user has not opened");
    assert_lacks!(told[1], "a.md");
    assert_lacks!(scratch.model.last().told(), "shared text");

    scratch.configure(&format!("permissions.read_roots = ['{}']", share.display()));
    assert_has!(results(&scratch, [read(&file)])[0], "shared text");

    scratch.configure("");
    scratch.project = share;
    let mut editor = Editor::start(&scratch, "auto-edit");
    editor.open("a.md");
    turn(
        &scratch,
        &mut editor,
        "go",
        [read("a.md"), edit(&file.replace("server", "SERVER"), "shared", "edited")],
    );
    editor.until_text_has("a.md", "edited text");
}
