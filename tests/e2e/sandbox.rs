//! The sandbox. Everything that a command tries here is aimed at the test's own files and servers.
//!
//! These need user namespaces, Landlock, Python and Node.js, so only `tests/run sandbox` asks for them.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;
use std::path::Path;

use pillion_scripted_model::Reply;
use pillion_testkit::{AcpClient, Run, Scratch, assert_has, assert_lacks, eventually};
use serde_json::json;

use crate::{background, done, read, reports, results, shell, shell_with};

pub const BACKENDS: [&str; 2] = ["bubblewrap", "landlock"];

/// Not under /tmp, which the sandbox replaces, so that the home is treated as a real one is.
pub fn under(backend: &str, more: &str, files: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::within(Path::new(env!("CARGO_TARGET_TMPDIR")), files);
    scratch.configure(&format!("sandbox.backend = {backend:?}\n{more}"));
    scratch
}

/// Runs each as a script, whose text no rule sees, and returns those that succeeded.
#[track_caller]
pub fn succeeding<'a>(scratch: &Scratch, scripts: &[&'a str]) -> Vec<&'a str> {
    let calls = scripts.iter().enumerate().map(|(serial, script)| {
        scratch.write(&format!("script{serial}"), script);
        shell(&format!("bash script{serial}"))
    });
    let reports = reports(scratch, calls.collect::<Vec<_>>());
    scripts
        .iter()
        .zip(reports)
        .filter(|(_, report)| report["exit_code"] == 0)
        .map(|(script, _)| *script)
        .collect()
}

/// Answers every connection with `body`, over HTTP.
pub fn serve(body: Vec<u8>) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let _ = stream.read(&mut [0; 8192]);
            let head = format!("HTTP/1.0 200 OK\r\nContent-Length: {}\r\n\r\n", body.len());
            let _ = stream.write_all(&[head.as_bytes(), &body].concat());
        }
    });
    port
}

pub fn fetching(port: u16) -> String {
    format!(
        "python3 -c 'import urllib.request as u; print(u.urlopen(\"http://127.0.0.1:{port}/page\").read().decode())'"
    )
}

fn fetch(port: u16) -> Result<String, String> {
    let (mut stream, mut page) =
        (TcpStream::connect(("127.0.0.1", port)).map_err(|error| error.to_string())?, String::new());
    let _ = stream.write_all(b"GET /page HTTP/1.0\r\n\r\n").and_then(|()| stream.read_to_string(&mut page));
    Ok(page)
}

#[test]
#[ignore = "needs a sandbox"]
fn commands_write_only_where_they_may() {
    for backend in BACKENDS {
        let scratch = under(backend, "sandbox.writable = [\"~/granted\", \"out\"]", &[]);
        std::fs::create_dir(scratch.top.join("granted")).unwrap();
        std::fs::write(scratch.top.join("kept"), "kept").unwrap();
        symlink("..", scratch.path("out")).unwrap();
        let allowed = [
            "mkdir -p a/b && touch a/b/c && mv a/b/c a",
            "echo x > $TMPDIR/x",
            "cat $TMPDIR/x",
            "touch ~/granted/x",
            "cat /etc/passwd >/dev/null",
        ];
        let refused = [
            "cat ../kept",
            "touch ../mark",
            "touch out/mark",
            ": > ../kept",
            "rm ../kept",
            "mv ../kept .",
            "ln ../kept hard",
            "echo >> $PILLION_HOME/config.toml",
            "touch /proc/$PPID/root$HOME/mark",
        ];
        assert_eq!(succeeding(&scratch, &[&allowed[..], &refused].concat()), allowed, "{backend}");
        assert_has!(scratch.model.last().contents("tool")[allowed.len() + 1], "The sandbox may have refused");
        assert!(!scratch.top.join("mark").exists());
    }
}

#[test]
#[ignore = "needs a sandbox"]
fn at_the_read_only_level_they_write_only_to_their_temporary_folder() {
    for backend in BACKENDS {
        let scratch = under(backend, "sandbox.level = \"read-only\"", &[]);
        assert_eq!(succeeding(&scratch, &["touch a", "mktemp"]), ["mktemp"], "{backend}");
    }
}

#[test]
#[ignore = "needs a sandbox"]
fn the_temporary_folder_goes_with_pillion() {
    for (backend, killed) in [("bubblewrap", true), ("bubblewrap", false), ("landlock", false)] {
        let scratch = under(backend, "", &[]);
        let temporary = scratch.top.join("tmp");
        std::fs::create_dir(&temporary).unwrap();
        let locked = "mkdir -p $TMPDIR/a/b; chmod 500 $TMPDIR/a; echo $$ > pid; sleep 300";
        scratch.model.script([shell(locked)]);
        let mut child = scratch
            .pillion(&["exec", "--mode", "full-auto", "go"])
            .env("TMPDIR", &temporary)
            .spawn()
            .unwrap();
        scratch.pid("pid");
        assert_eq!(temporary.read_dir().unwrap().count(), 1);
        if killed {
            child.kill().unwrap()
        } else {
            pillion_testkit::interrupt(&child)
        }
        child.wait().unwrap();
        scratch.wait_for_processes(0);
        assert_eq!(temporary.read_dir().unwrap().count(), 0, "{backend}");
    }
}

#[test]
#[ignore = "needs a sandbox"]
fn secrets_reach_the_model_by_no_route() {
    let files = [".env", "deep/er/.env.local", "notes/mine.txt", "private/a", "state.tfstate"]
        .map(|name| (name, "MARKER\n"));
    let rules = "[permissions]\nsecrets = [\"*.tfstate\", \"notes/\"]\ndeny = [\"read(private)\"]";
    let scratch = under("bubblewrap", rules, &files);
    scratch.write("venv/pyvenv.cfg", "");
    scratch.write("venv/cacert.pem", "public");
    std::fs::create_dir(scratch.top.join(".ssh")).unwrap();
    std::fs::write(scratch.top.join(".ssh/dummy"), "MARKER\n").unwrap();
    scratch.write("script", "grep -r MARK. . ~/.ssh; cat .e* */*/.e* ~/.ssh/*; cp .env copy; ln .env hard; mv .env moved; cat copy hard moved; ls $PILLION_HOME; cat venv/*.pem");
    let made_later = Reply::given({
        let path = scratch.path("deep/new.key");
        move |_| std::fs::write(path, "MARKER\n").map(|()| shell("sh script")).unwrap()
    });
    scratch.model.script([
        read(".env"),
        Reply::tool("grep", json!({ "pattern": "MARK" })),
        shell("sh script"),
        made_later,
        done(),
    ]);
    scratch.run(&["exec", "--mode", "full-auto", "See @.env and @notes/mine.txt"]).exits(0);
    let request = scratch.model.last();
    assert_lacks!(request.body, "MARKER");
    assert_lacks!(request.result(), "history.db");
    assert_has!(request.result(), "public");
    assert_eq!(scratch.read(".env"), "MARKER\n");
}

#[test]
#[ignore = "needs a sandbox"]
fn a_script_cannot_change_what_may_run_or_what_a_rule_denies() {
    let files = [(".pillion/notes", ""), ("migrations/1.sql", "")];
    let scratch = under("bubblewrap", "permissions.deny = [\"write(migrations/**)\"]", &files).in_git();
    let scripts = [
        "touch .git/hooks/x",
        "echo >> .git/config",
        "touch .git/commondir",
        "mv .git old",
        "touch .pillion/config.toml",
        "mv .pillion old",
        "touch migrations/2.sql",
        "touch a",
    ];
    assert_eq!(succeeding(&scratch, &scripts), ["touch a"]);
}

#[test]
#[ignore = "needs a sandbox"]
fn git_works_in_a_repository_and_a_worktree_but_cannot_change_its_hooks() {
    let scratch = under("bubblewrap", "", &[(".env.test", "tracked\n"), ("a", "")]).in_git();
    scratch.git("worktree add -q ../tree");
    scratch.write("hook.sh", "touch .git/hooks/x || echo >> .git/config || mv .git old");
    let commit = "echo x > a && git -c user.name=Test -c user.email=test@example.invalid commit -qam \"$(echo second)\"";
    let reports = reports(&scratch, [shell(commit), shell("git status -s; sh hook.sh")]);
    assert_eq!([&reports[0]["exit_code"], &reports[1]["exit_code"]], [0, 1]);
    assert_eq!(scratch.git("show --name-only --format=%s"), "second\n\na\n");

    scratch.model.script([shell(commit), done()]);
    let mut pillion = scratch.pillion(&["exec", "--mode", "full-auto", "go"]);
    Run::of(pillion.current_dir(scratch.top.join("tree")).spawn().unwrap()).exits(0);
    assert_eq!(scratch.git("log -1 --format=%s tree"), "second\n");

    // With the user's yes, it can.
    scratch.model.script([shell("git config user.name Test"), done()]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    let turn = client.begin("go");
    let question = client.question();
    client.choose(&question, "allow_once");
    client.finish(turn);
    assert_has!(scratch.read(".git/config"), "name = Test");
}

#[test]
#[ignore = "needs a sandbox"]
fn the_users_ports_are_reached_only_if_listed_or_approved() {
    let [closed, listed] = [b"closed", b"listed"].map(|body| serve(body.to_vec()));
    let scratch = under(
        "bubblewrap",
        &format!("sandbox.host_ports = [{listed}]\npermissions.allow = [\"network(*)\"]"),
        &[],
    );
    let online = shell_with(&fetching(closed), json!({ "network": true }));
    let reports = reports(&scratch, [shell(&fetching(closed)), shell(&fetching(listed)), online]);
    assert_has!(reports[0]["output"], "Connection refused");
    assert_eq!([&reports[1]["output"], &reports[2]["output"]], ["listed\n", "closed\n"]);
}

#[test]
#[ignore = "needs a sandbox"]
fn other_programs_and_their_sockets_are_out_of_reach() {
    let scratch = under("bubblewrap", "", &[]);
    let runtime = scratch.top.join("run");
    std::fs::create_dir(&runtime).unwrap();
    let _listener = UnixListener::bind(runtime.join("s")).unwrap();
    let mut other = scratch.command("sleep").arg("300").spawn().unwrap();
    let connect = "python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect(\"../run/s\")'";
    scratch.model.script([
        shell(connect),
        shell(&format!("kill -0 {}", other.id())),
        shell("ls /proc/1/root/ $((0))"),
        done(),
    ]);
    let mut pillion = scratch.pillion(&["exec", "--mode", "full-auto", "go"]);
    Run::of(pillion.env("XDG_RUNTIME_DIR", runtime).spawn().unwrap()).exits(0);
    other.kill().and_then(|()| other.wait()).unwrap();
    let request = scratch.model.last();
    let expected = ["No such file", "No such process", "Permission denied"];
    request.contents("tool").iter().zip(expected).for_each(|(result, part)| assert_has!(result, part));
}

#[test]
#[ignore = "needs a sandbox"]
fn a_dev_server_is_open_to_the_user_and_to_the_next_command() {
    let taken = serve(b"the user's own".to_vec());
    let free = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let scratch = under("bubblewrap", "", &[("page", "served")]);
    let server = |port| background(&format!("python3 -m http.server {port}"));
    scratch.model.script([server(free), server(taken), done()]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    client.prompt("go");
    assert_has!(eventually(|| fetch(free)), "served");
    client.until(|client| client.said().contains("is in use outside the sandbox"));
    let ports = client.call("_pillion/sandbox", json!({}))["result"]["ports"].clone();
    let moved =
        ports.as_array().unwrap().iter().find(|port| port["inside"] == taken).unwrap()["outside"].as_u64();
    assert_has!(fetch(moved.unwrap() as u16).unwrap(), "served");
    assert_has!(fetch(taken).unwrap(), "the user's own");

    // Its processes are in view too, and only they match.
    scratch.model.script([shell(&fetching(free)), shell(&format!("pkill -f 'http.server {free}'")), done()]);
    client.prompt("look");
    let request = scratch.model.last();
    assert_has!(request.contents("tool")[2], "served");
    assert_eq!(request.report()["exit_code"], 0);
    eventually(|| fetch(free).map_or(Ok(()), Err));
}

#[test]
#[ignore = "needs a sandbox"]
fn ordinary_work_goes() {
    let package = Scratch::with(&[
        ("package/package.json", r#"{"name": "dep", "version": "1.0.0"}"#),
        ("package/index.js", "module.exports = 42"),
    ]);
    let port = serve(package.command("tar").args(["cz", "package"]).output().unwrap().stdout);
    for backend in BACKENDS {
        let files = [
            ("package.json", r#"{"scripts": {"test": "node -p 'require(\"dep\")'"}}"#),
            ("Cargo.toml", "[package]\nname = \"sample\"\nedition = \"2024\"\n[workspace]\n"),
            ("src/lib.rs", "#[test]\nfn sum() { assert_eq!(6 * 7, 42) }\n"),
            (
                "test_a.py",
                "import tempfile, unittest\nclass A(unittest.TestCase):\n  def test(self): self.assertTrue(tempfile.mkdtemp())\n",
            ),
        ];
        let scratch = under(backend, "permissions.allow = [\"network(npm install *)\"]", &files);
        let install = format!("npm install --no-audit --no-update-notifier http://127.0.0.1:{port}/dep.tgz");
        let cargo = format!(
            "PATH={}:$PATH cargo test --lib --offline",
            Path::new(env!("CARGO")).parent().unwrap().display()
        );
        let patient = |command: &str, network: bool| {
            [
                shell_with(command, json!({ "network": network, "wait_ms": 0 })),
                crate::task(json!({ "action": "wait" })),
            ]
        };
        let calls = [(&*install, true), ("npm test", false), (&cargo, false), ("python3 -m unittest", false)];
        let reports =
            reports(&scratch, calls.into_iter().flat_map(|(command, network)| patient(command, network)));
        assert!(
            reports.iter().skip(1).step_by(2).all(|report| report["exit_code"] == 0),
            "{backend}: {reports:#?}"
        );
        assert!(scratch.top.join(".npm/_cacache").exists());
    }
}

#[test]
fn a_wrapper_runs_commands_in_the_users_own_way() {
    let scratch = Scratch::with(&[("sub/a", "")]);
    scratch.configure(r#"sandbox.wrapper = ["env", "-i", "PATH=/usr/bin:/bin", "PLACE={cwd}"]"#);
    let results = results(
        &scratch,
        [shell_with("echo \"${PLACE##*/}\" $PAGER \"it's\" [$PILLION_HOME]", json!({ "cwd": "sub" }))],
    );
    assert_has!(results[0], "sub cat it's []");
    scratch.configure(r#"sandbox.wrapper = ["no-such-wrapper"]"#);
    assert_has!(crate::results(&scratch, [shell("touch mark")])[0], "the wrapper `no-such-wrapper`");
    assert!(!scratch.path("mark").exists());
}

const COMMIT: &str = "git -c user.name=Test -c user.email=test@example.invalid commit -qam second";

#[test]
#[ignore = "needs a sandbox"]
fn git_neither_commits_hidden_files_as_deleted_nor_shows_more_of_them_than_it_has() {
    let files = [("private/a", "tracked\n"), (".env", "placeholder\n"), (".gitignore", "b\n"), ("a", "")];
    let scratch = under("bubblewrap", "permissions.deny = [\"read(private)\"]", &files).in_git();
    scratch.write("private/b", "MARKER\n");
    let first = [
        format!("sed -i s/x/y/ a; echo 1 > a; {COMMIT}"),
        COMMIT.to_owned(),
        "git status -s; grep -r MARK .".to_owned(),
    ];
    let first = reports(&scratch, first.map(|line| shell(&line)));
    assert_has!(first[0]["hint"], "Run git on a line of its own");
    assert_eq!(scratch.git("show --name-only --format=%s"), "second\n\na\n");
    assert_lacks!(first[2], "MARKER");
    scratch.write(".env", "MARKER\n");
    assert_lacks!(results(&scratch, [shell("git diff")])[0], "MARKER");
}

#[test]
#[ignore = "needs a sandbox"]
fn in_a_subfolder_git_sees_the_whole_repository_and_makes_no_half_switch() {
    // Under /tmp, where the rest would be out of view.
    let scratch = Scratch::with(&[("app/a", ""), ("lib/b", "old")]).in_git();
    scratch.git("switch -qc other");
    scratch.write("lib/b", "new");
    ["commit -qam other", "switch -q main"].into_iter().for_each(|command| drop(scratch.git(command)));
    scratch.model.script([shell(&format!("echo 1 > a; {COMMIT}")), shell("git switch other"), done()]);
    let mut pillion = scratch.pillion(&["exec", "--mode", "full-auto", "go"]);
    Run::of(pillion.current_dir(scratch.path("app")).spawn().unwrap()).exits(0);
    assert_eq!(scratch.git("show --name-only --format=%s"), "second\n\napp/a\n");
    assert_has!(scratch.model.last().report()["hint"], "unsandboxed");
}
