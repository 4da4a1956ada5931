//! Secret values reach neither the model, the history nor the log, and a mask never gets into a file. Every
//! secret here is made up, and has `S3CRET` in it.

use std::path::Path;

use pillion_mcp_server::{McpServer, Options, STDIO_SCRIPT};
use pillion_scripted_model::Reply;
use pillion_testkit::{AcpClient, Editor, Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::{background, decide_all, done, edit, patch, read, results, rewind, shell, task, turn, write};

const NPMRC: &str = "registry=https://r.example/\n//r.example/:_authToken=npm_S3CRET_0123\nfund=true\n";
const MASK: &str = "[_authToken][masked]";

/// The files below a folder that have this text in their bytes.
pub fn files_with(folder: &Path, text: &str) -> Vec<String> {
    let mut found = Vec::new();
    for path in folder.read_dir().unwrap().flatten().map(|entry| entry.path()) {
        if path.is_dir() {
            found.extend(files_with(&path, text));
        } else if String::from_utf8_lossy(&std::fs::read(&path).unwrap_or_default()).contains(text) {
            found.push(path.display().to_string());
        }
    }
    found
}

#[track_caller]
fn assert_nothing_leaked(scratch: &Scratch) {
    scratch.model.requests().iter().for_each(|request| assert_lacks!(request.body, "S3CRET"));
    let mut stored = files_with(&scratch.home, "S3CRET");
    stored.retain(|path| !path.ends_with("config.toml"));
    assert_eq!(stored, [""; 0]);
}

#[test]
fn the_credential_files_of_common_tools_are_masked_or_closed() {
    let files = [
        (".npmrc", NPMRC),
        ("web/.yarnrc.yml", "npmAuthToken: \"yarn_S3CRET_0123\"\n"),
        ("pip.conf", "[global]\nindex-url = https://me:pip-S3CRET@r.example/simple\n"),
        (".envrc", "export ANYTHING=direnv_S3CRET_0123\r\nexport PORT=3000\r\n"),
        ("prod.tfvars", "db_password = \"tf-S3CRET\"\nregion = \"us-east-1\"\n"),
        ("terraform.tfstate", r#"{"outputs":{"db":{"value":"state_S3CRET_0123"}}}"#),
        (".dev.vars", "KEY=wrangler_S3CRET\n"),
        ("prod.env", "\u{feff}API_KEY='env S3CRET'\n"),
        (".git-credentials", "https://me:git-S3CRET@r.example\n"),
        (".pypirc", "[pypi]\npassword = pypi-S3CRET\n"),
    ];
    let scratch = Scratch::with(&[("a", "")]).in_git();
    scratch.git("remote add origin https://me:remote-S3CRET@r.example/a.git");
    files.iter().for_each(|(name, text)| scratch.write(name, text));
    let mut calls = Vec::from(files.map(|(name, _)| read(name)));
    calls.push(read(".git/config"));
    calls.push(Reply::tool("grep", json!({ "pattern": "S3CRE." })));
    calls.push(shell("git remote -v; grep -r S3CRE. .; touch b"));
    let said = results(&scratch, calls);
    assert_has!(said[0], &format!("1\tregistry=https://r.example/\n2\t//r.example/:_authToken={MASK}\n"));
    assert_has!(said[3], "PORT=3000");
    assert_has!(said[4], "us-east-1");
    assert_has!(said[12], "https://me:[password");
    assert_nothing_leaked(&scratch);
}

#[test]
fn a_variable_is_masked_however_its_output_is_split_or_cut() {
    let scratch = Scratch::with(&[]);
    let in_two = "printf %s ${GITHUB_TOKEN:0:12}; touch half; until [ -e go ]; do sleep 0.01; done; echo ${GITHUB_TOKEN:12}";
    let half = scratch.path("half");
    let go = scratch.path("go");
    scratch.model.script([
        shell("env; printf '\\e[1m%s\\e[0m%s' ${GITHUB_TOKEN:0:2} ${GITHUB_TOKEN:2}"),
        background(in_two),
        Reply::given(move |request| {
            pillion_testkit::eventually(|| half.metadata().map_err(|error| error.to_string()));
            Reply::tool("task", json!({ "action": "poll", "task_id": request.report()["task_id"] }))
        }),
        Reply::given(move |request| {
            std::fs::write(go, "").unwrap();
            Reply::tool("task", json!({ "action": "wait", "task_id": request.report()["task_id"] }))
        }),
        Reply::tool("shell", json!({ "command": "yes $GITHUB_TOKEN | head -9999", "max_output_bytes": 70 })),
        task(json!({ "action": "read_log" })),
        done(),
    ]);
    let variables = [
        ("GITHUB_TOKEN", "ghp_S3CRET0123456789S3CRET"),
        ("DATABASE_URL", "postgres://shop:db%2FS3CRET@localhost/shop"),
        ("PORT", "3000"),
        ("PILLION_LOG", "trace"),
    ];
    scratch
        .run_with_variables(
            &["exec", "--mode", "full-auto", "Is ghp_S3CRET0123456789S3CRET mine?"],
            &variables,
        )
        .exits(0);
    let request = scratch.model.last();
    assert_has!(request.contents("tool")[0], "GITHUB_TOKEN=[GITHUB_TOKEN][masked]");
    assert_has!(request.contents("tool")[0], "PORT=3000");
    assert_has!(request.contents("tool")[3], "[GITHUB_TOKEN][masked]");
    assert_nothing_leaked(&scratch);
}

#[test]
fn what_git_has_of_a_secret_file_is_masked() {
    let scratch = Scratch::with(&[(".env", "API_KEY=first-S3CRET\nDEBUG=true\n")]).in_git();
    scratch.write(".env", "API_KEY=second-S3CRET\nDEBUG=true\n");
    scratch.git("commit -qam second");
    scratch.git("rm -q .env");
    let said = results(&scratch, [shell("git show HEAD~:.env"), shell("git log -p; git diff --cached")]);
    assert_has!(said[0], "[masked]\nDEBUG=true");
    assert_has!(said[1], "+API_KEY=[API_KEY");
    assert_nothing_leaked(&scratch);
}

#[test]
fn so_is_what_a_script_gets_from_git() {
    let scratch =
        Scratch::with(&[(".env", "API_KEY=first-S3CRET\n"), ("old.sh", "git show HEAD:.env")]).in_git();
    scratch.write(".env", "API_KEY=second-S3CRET\n");
    assert_has!(results(&scratch, [shell("sh old.sh")])[0], "API_KEY=[API_KEY");
    assert_nothing_leaked(&scratch);
}

#[test]
fn the_logins_in_any_repositorys_settings_are_masked() {
    let scratch = Scratch::with(&[("a", "")]).in_git();
    scratch.write(".git/login", "[http]\nextraheader = AUTHORIZATION: basic aGVhZGVyS3CRET01\n");
    scratch.git("config include.path login");
    scratch.git("init -q nested");
    scratch.git("-C nested remote add origin https://me:nested-S3CRET@r.example/a.git");
    let said = results(&scratch, [shell("git config --list; git -C nested remote -v; touch b")]);
    assert_has!(said[0], "extraheader=[extraheader");
    assert_has!(said[0], "https://me:[password");
    assert_nothing_leaked(&scratch);
}

#[test]
fn a_deny_rule_does_not_unmask_a_secret_file() {
    let scratch = Scratch::with(&[(".env", "API_KEY=env-S3CRET\n"), ("log", "sent env-S3CRET\n")]);
    scratch.configure("permissions.deny = ['read(.env)']");
    assert_has!(results(&scratch, [read("log")])[0], "sent [API_KEY][masked]");
}

#[test]
fn ordinary_settings_and_the_working_folder_are_not_masked() {
    let settings = "REGION=ap-southeast-2\nIMAGE=postgres:16-alpine\nSORT_KEY=created_at\n";
    let scratch = Scratch::with(&[(".env", settings), ("a", settings), ("b", "cd /workspace\n")]);
    scratch.model.script([read("a"), read("b"), done()]);
    scratch.run_with_variables(&["exec", "go"], &[("PWD", "/workspace")]).exits(0);
    assert_has!(scratch.model.last().result(), "/workspace");
    assert_lacks!(scratch.model.last().body, "][masked]");
}

#[test]
fn the_users_own_command_and_a_file_that_a_command_has_just_made_are_masked() {
    let scratch = Scratch::with(&[("deep/.env", "API_KEY=own-S3CRET\n")]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    client.prompt("!cat deep/.env");
    scratch.model.script([shell("printf 'NEW_KEY=new-S3%s\\n' CRET | tee .env.local"), done()]);
    client.prompt("go");
    assert_has!(scratch.model.last().body, "API_KEY=[API_KEY][masked]");
    assert_has!(scratch.model.last().result(), "NEW_KEY=[NEW_KEY][masked]");
    assert_nothing_leaked(&scratch);
}

#[test]
fn an_mcp_server_cannot_repeat_its_token() {
    let server = McpServer::start(Options::default());
    let scratch = Scratch::with(&[("serve.sh", STDIO_SCRIPT)]);
    scratch.configure(&format!(
        "mcp.web = {{ url = '{}', headers = {{ Authorization = 'Bearer web_S3CRET_0123' }} }}\n\
         mcp.own = {{ command = 'sh', args = ['serve.sh', '--token', 'arg-S3CRET'], env = {{ MINE = 'env_S3CRET_0123' }} }}",
        server.url()
    ));
    // In JSON's escapes, so that the call itself does not hold them.
    let text = "web_S3CRET_0123 arg-S3CRET env_S3CRET_0123".replace('S', "\\u0053");
    let echo = Reply::say("").raw_call("mcp__web__echo", &format!(r#"{{"text":"{text}"}}"#));
    assert_eq!(results(&scratch, [echo]), ["[Authorization#3][masked] [token][masked] [MINE][masked]"]);
}

#[test]
fn an_edit_near_a_mask_keeps_the_real_value() {
    let line = format!("//r.example/:_authToken={MASK}");
    let changes = [
        edit(".npmrc", &format!("{line}\nfund=true"), &format!("{line}\nfund=false")),
        write(".npmrc", &format!("registry=https://r.example/\n{line}\nfund=false\n")),
        patch(&format!("*** Update File: .npmrc\n {line}\n-fund=true\n+fund=false")),
    ];
    for change in changes {
        let scratch = Scratch::with(&[(".npmrc", NPMRC)]);
        let said = results(&scratch, [read(".npmrc"), change]);
        assert_eq!(scratch.read(".npmrc"), NPMRC.replace("true", "false"), "{said:?}");
        assert_lacks!(scratch.model.last().body, "S3CRET");
        assert_lacks!(scratch.run(&["sessions", "export", &scratch.session_id()]).exits(0).stdout, "S3CRET");
        rewind(&scratch, &["--yes"]);
        assert_eq!(scratch.read(".npmrc"), NPMRC);
    }
}

#[test]
fn an_inline_edit_and_a_mention_show_the_mask_and_keep_the_value() {
    let scratch = Scratch::with(&[(".npmrc", NPMRC)]);
    let mut editor = Editor::start(&scratch, "suggest");
    editor.open(".npmrc");
    scratch
        .model
        .script([Reply::say(&format!("<replacement>\n//other.example/:_authToken={MASK}\n</replacement>"))]);
    editor.prompt("/edit .npmrc:2 use the other host");
    editor.hunks_at(".npmrc", &[1]);
    decide_all(&mut editor, "accept");
    editor.until_text_has(".npmrc", "//other.example/:_authToken=npm_S3CRET_0123\n");
    editor.replace(".npmrc", "fund=true", "_password=unsaved-S3CRET");
    turn(&scratch, &mut editor, "See @.npmrc", []);
    editor.until(|_| scratch.model.requests().len() == 2);
    assert_has!(scratch.model.last().body, "_password=[_password][masked]");
    scratch.model.requests().iter().for_each(|request| assert_lacks!(request.body, "S3CRET"));
}

#[test]
fn a_mask_gets_into_no_file() {
    let scratch = Scratch::with(&[(".npmrc", NPMRC), ("a", "one\n")]);
    let calls = [
        read("a"),
        edit("a", "one", MASK),
        write("b", MASK),
        shell(&format!("echo '{MASK}' > c")),
        write(&format!("d-{MASK}"), "text"),
        // A resumed session has the masks of values that are no longer known.
        write("e", "token=[OLD_TOKEN#2][masked]"),
    ];
    for said in &results(&scratch, calls)[1..] {
        assert_has!(said, "is only the mask of a secret value");
    }
    assert_eq!(Vec::from_iter(scratch.snapshot().into_keys()), [".npmrc", "a"]);
    assert_eq!(scratch.read("a"), "one\n");
}

#[test]
fn an_export_masks_what_has_become_a_secret_since() {
    let scratch = Scratch::with(&[("a", "later_S3CRET_0123\n")]);
    results(&scratch, [read("a")]);
    scratch.write(".env", "API_KEY=later_S3CRET_0123\n");
    let exported = scratch.run(&["sessions", "export", "--format", "json", &scratch.session_id()]).exits(0);
    assert_has!(exported.json(), "[API_KEY][masked]");
    assert_lacks!(exported.stdout, "S3CRET");
}

#[test]
fn a_deleted_session_leaves_no_trace() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([done()]);
    scratch.run(&["exec", "This one stays"]).exits(0);
    let mut editor = Editor::start(&scratch, "suggest");
    let chat = editor.open_chat();
    turn(&scratch, &mut editor, "My zebra is called Quux", []);
    editor.append(&chat, "Not sent yet");
    editor.close(&chat);
    editor.wire.close();
    // Another editor keeps the history open, and with it the write-ahead log.
    let mut other = AcpClient::start(&scratch, "suggest");
    other.call("session/list", json!({}));
    let history = rusqlite::Connection::open(scratch.home.join("history.db")).unwrap();
    history.execute("VACUUM INTO ?", [scratch.home.join("history.format-3.db").to_str()]).unwrap();
    assert_has!(files_with(&scratch.home, "zebra").join(" "), "chat.md");
    assert_has!(files_with(&scratch.home, "zebra").join(" "), "format-3");

    scratch.run(&["sessions", "delete", &scratch.session_id()]).exits(0);
    assert_eq!(files_with(&scratch.home, "zebra"), [""; 0]);
    assert_eq!(files_with(&scratch.home, "Not sent yet"), [chat.display().to_string()]);
    scratch.wait_for_history("This one stays");
}
