//! Servers that are child processes, and the ways that those go wrong.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use pillion_mcp::{Config, Health, Logins, Server, Transport};
use pillion_mcp_server::STDIO_SCRIPT;
use tempfile::TempDir;

use crate::{PATIENCE, assert_has, blocking, cause, say, settled, until};

crate::tests![
    both_lifecycles_answer_and_get_the_root,
    variables_are_given_and_withheld,
    banners_and_malformed_tools_are_skipped,
    a_change_renews_the_lists,
    each_failed_start_has_its_cause,
    a_death_fails_the_call_once_and_restarts,
    after_giving_up_a_use_starts_it_again,
    a_restart_ends_the_old_process_first,
    a_hang_restarts_only_a_server_that_answers_no_ping,
    progress_resets_the_timeout,
    dropping_it_ends_its_descendants,
    nothing_outlives_a_killed_host,
];

/// The argument that has this binary play a Pillion with one server.
pub const HOST: &str = "--host";
const SHORT: Duration = Duration::from_secs(3);

fn launch(folder: &Path, words: &[&str], env: &[(&str, &str)], timeout: Duration) -> Server {
    let transport = Transport::Stdio {
        command: words[0].into(),
        args: words[1..].iter().map(|word| word.to_string()).collect(),
        env: env.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect(),
        folder: folder.into(),
        inherited: pillion_process::Environment::of_process().without(&["HOME".into()]),
    };
    Server::start("local".into(), Config { transport, timeout }, Logins::at(folder.join("logins.json")))
}

/// The test server, after `prelude`, logging to the file `log`.
fn start(prelude: &str, env: &[(&str, &str)], timeout: Duration) -> (TempDir, Server) {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("server.sh"), format!("LOG=log\n{prelude}\n{STDIO_SCRIPT}")).unwrap();
    let server = launch(folder.path(), &["sh", "server.sh"], env, timeout);
    (folder, server)
}

fn count(folder: &TempDir, file: &str, text: &str) -> usize {
    std::fs::read_to_string(folder.path().join(file)).unwrap().matches(text).count()
}

async fn both_lifecycles_answer_and_get_the_root() {
    for modern in ["", "1"] {
        let (folder, server) = start("", &[("MODERN", modern)], PATIENCE);
        assert_eq!(say(&server, "echo", "hi").await.unwrap(), "hi");
        assert_eq!(say(&server, "roots", "").await.unwrap(), format!("file://{}", folder.path().display()));
        assert_eq!(count(&folder, "log", "server/discover"), modern.len());
    }
}

async fn variables_are_given_and_withheld() {
    let (_folder, server) = start("", &[("GIVEN", "yes")], PATIENCE);
    assert_eq!(say(&server, "variable", "GIVEN").await.unwrap(), "yes");
    assert_eq!(say(&server, "variable", "HOME").await.unwrap(), "unset");
    assert_ne!(say(&server, "variable", "PATH").await.unwrap(), "unset");
}

async fn banners_and_malformed_tools_are_skipped() {
    let extra = r#",{"name":"bare"},{"name":"echo"},{"name":7},null"#;
    let (_folder, server) = start(r"printf 'Welcome\n\n\377{\n{}\n'", &[("EXTRA_TOOLS", extra)], PATIENCE);
    assert_eq!(settled(&server).await, Health::Ready);
    let offer = server.offer();
    assert_eq!((offer.tools.len(), offer.tools[10].schema.to_string()), (11, r#"{"type":"object"}"#.into()));
    assert_has(&offer.warnings[0], "3 left out");
}

async fn a_change_renews_the_lists() {
    let (_folder, server) = start("", &[], PATIENCE);
    say(&server, "grow", "").await.unwrap();
    until(&server, |server| server.offer().tools.iter().any(|tool| tool.name == "grown")).await;
}

async fn each_failed_start_has_its_cause() {
    let folder = TempDir::new().unwrap();
    let missing = cause(&launch(folder.path(), &["./absent --token swordfish"], &[], PATIENCE)).await;
    assert_eq!(missing, "Cannot start `./absent`: the command was not found. Check its command and PATH.");
    assert_has(&cause(&launch(&folder.path().join("gone"), &["sh"], &[], PATIENCE)).await, "does not exist");
    let told = launch(
        folder.path(),
        &["sh", "-c", "echo bad $1 >&2; exit 2", "-", "--key=swordfish"],
        &[],
        PATIENCE,
    );
    assert_eq!(cause(&told).await, "It exited with code 2.\nIts stderr ends with:\nbad [hidden]");

    for (prelude, timeout, expected) in [
        (
            "echo Usage: serve; exit 0",
            PATIENCE,
            "code 0. Its stdout must carry only MCP, but had: Usage: serve",
        ),
        ("exec yes", PATIENCE, "10000 lines in a row that are not MCP"),
        ("exec cat /dev/zero", PATIENCE, "a line of more than 16 MiB"),
        ("exec sleep 600", SHORT, "did not start within 3s"),
        ("exec sleep 600 >&-", PATIENCE, "It closed its stdout."),
        ("sleep 600 & kill -9 $$", PATIENCE, "It was ended by signal 9."),
        ("seq 200000 >&2; exit 1", PATIENCE, "199999\n200000"),
    ] {
        let cause = cause(&start(prelude, &[], timeout).1).await;
        assert!(cause.contains(expected) && cause.len() < 4096, "{prelude}: {cause}");
    }
}

async fn a_death_fails_the_call_once_and_restarts() {
    let (folder, server) = start("", &[("SECRET", "swordfish")], PATIENCE);
    let error = say(&server, "die", "").await.unwrap_err();
    assert_has(&error, "It exited with code 3.\nIts stderr ends with:\ndying with [hidden]");
    assert_eq!((server.health(), server.offer().tools.len()), (Health::Starting, 10));
    assert_eq!(say(&server, "echo", "back").await.unwrap(), "back");
    assert_eq!(count(&folder, "log", r#""name":"die""#), 1);
}

async fn after_giving_up_a_use_starts_it_again() {
    let (folder, server) = start("echo start >>starts", &[], PATIENCE);
    for _ in 0..6 {
        assert_eq!(settled(&server).await, Health::Ready);
        say(&server, "die", "").await.unwrap_err();
    }
    assert_has(&cause(&server).await, "exited with code 3");
    assert_eq!(count(&folder, "starts", "start"), 6);
    assert_eq!(say(&server, "echo", "back").await.unwrap(), "back");
}

async fn a_restart_ends_the_old_process_first() {
    let prelude = r#"[ -f pid ] && kill -0 "$(cat pid)" && echo overlap >>log; echo $$ >pid"#;
    let (folder, server) = start(prelude, &[], PATIENCE);
    let first = say(&server, "pid", "").await.unwrap();
    let restart = async {
        say(&server, "echo", "").await.unwrap();
        server.restart();
        assert_eq!(server.health(), Health::Starting);
    };
    assert_has(&tokio::join!(say(&server, "hang", ""), restart).0.unwrap_err(), "was not sent again");
    assert_ne!(say(&server, "pid", "").await.unwrap(), first);
    assert_eq!(count(&folder, "log", "overlap"), 0);
}

async fn a_hang_restarts_only_a_server_that_answers_no_ping() {
    let (folder, server) = start("", &[], SHORT);
    until(&server, |server| server.health() == Health::Ready).await;
    let first = say(&server, "pid", "").await.unwrap();
    assert_has(&say(&server, "hang", "").await.unwrap_err(), "did not answer");
    assert_eq!(say(&server, "pid", "").await.unwrap(), first);
    assert_eq!(count(&folder, "log", "notifications/cancelled"), 1);
    assert_has(&say(&server, "freeze", "").await.unwrap_err(), "did not answer");
    assert_ne!(say(&server, "pid", "").await.unwrap(), first);
}

async fn progress_resets_the_timeout() {
    let (_folder, server) = start("", &[], SHORT);
    until(&server, |server| server.health() == Health::Ready).await;
    assert_eq!(say(&server, "slow", "").await.unwrap(), "done");
}

/// A server with a descendant in a session of its own. All of them hold the pipe `alive` open.
const HOLDING: &str = "exec 3>alive; (trap '' TERM; exec $(command -v setsid) sleep 600) &";

/// Resolves, once every process that opened the folder's pipe `alive` has ended.
fn all_ended(folder: &Path) -> impl Future<Output = ()> + use<> {
    let pipe = folder.join("alive");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let reading = std::thread::spawn(|| File::open(pipe).unwrap().read_to_end(&mut Vec::new()).unwrap());
    blocking(|| assert_eq!(reading.join().unwrap(), 0))
}

async fn holding(folder: &Path) -> Server {
    let server = launch(folder, &["sh", "-c", &format!("{HOLDING}\n{STDIO_SCRIPT}")], &[], PATIENCE);
    say(&server, "spawn", "").await.unwrap();
    server
}

async fn dropping_it_ends_its_descendants() {
    let folder = TempDir::new().unwrap();
    let ended = all_ended(folder.path());
    drop(holding(folder.path()).await);
    ended.await;
}

pub async fn host() {
    let _server = holding(Path::new(".")).await;
    println!("ready");
    std::future::pending().await
}

async fn nothing_outlives_a_killed_host() {
    let folder = TempDir::new().unwrap();
    let ended = all_ended(folder.path());
    let mut command = Command::new(std::env::current_exe().unwrap());
    let mut host = command.arg(HOST).current_dir(&folder).stdout(Stdio::piped()).spawn().unwrap();
    let first = BufReader::new(host.stdout.take().unwrap()).lines().next();
    host.kill().and_then(|()| host.wait()).unwrap();
    assert_eq!(first.unwrap().unwrap(), "ready");
    ended.await;
}
