//! OAuth, against the test server's own authority.

use std::os::unix::fs::PermissionsExt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use pillion_mcp::{Config, Health, Login, Logins, Server, Transport};
use pillion_mcp_server::{McpServer, Options, browse};
use tempfile::TempDir;
use url::Url;

use crate::{PATIENCE, assert_has, blocking, say, settled};

crate::tests![
    a_login_is_stored_used_and_forgotten,
    a_refused_token_is_refreshed_once_for_all_who_share_it,
    a_token_that_is_due_is_refreshed_first,
    a_revoked_login_is_needed_again,
    a_file_from_an_earlier_version_is_used_and_renewed,
    only_the_right_state_and_issuer_end_a_login,
    a_server_without_oauth_says_so,
];

struct Scene {
    remote: McpServer,
    folder: TempDir,
}

impl Scene {
    fn new(options: Options) -> Self {
        Self { remote: McpServer::start(Options { oauth: true, ..options }), folder: TempDir::new().unwrap() }
    }

    /// They share only the file, as two processes would.
    fn logins(&self) -> Logins {
        Logins::at(self.folder.path().join("new/logins.json"))
    }

    fn connect(&self) -> Server {
        let transport = Transport::Http { url: self.remote.url(), headers: vec![] };
        Server::start("web".into(), Config { transport, timeout: PATIENCE }, self.logins())
    }

    async fn begin(&self, client_id: Option<&str>) -> Login {
        self.logins().begin(&self.remote.url(), client_id).await.unwrap()
    }

    async fn log_in(&self) {
        let login = self.begin(None).await;
        let page = login.url().to_owned();
        assert_eq!(tokio::join!(login.finish(), blocking(move || browse(&page))), (Ok(()), 200));
    }
}

fn field(login: &Login, name: &str) -> String {
    Url::parse(login.url()).unwrap().query_pairs().find(|(key, _)| key == name).unwrap().1.into()
}

async fn a_login_is_stored_used_and_forgotten() {
    for modern in [false, true] {
        let scene = Scene::new(Options { modern, ..Options::default() });
        let server = scene.connect();
        assert_eq!(settled(&server).await, Health::NeedsLogin);
        assert_has(&say(&server, "echo", "").await.unwrap_err(), "needs a login");
        assert!(!scene.folder.path().join("new").exists());

        scene.log_in().await;
        let file = scene.folder.path().join("new/logins.json").metadata().unwrap();
        assert_eq!(file.permissions().mode() & 0o777, 0o600);
        assert_eq!(say(&server, "echo", "in").await.unwrap(), "in");

        assert_eq!([(); 2].map(|()| scene.logins().forget(&scene.remote.url())), [Ok(true), Ok(false)]);
        assert_has(&say(&server, "echo", "").await.unwrap_err(), "needs a login");
        assert_eq!(settled(&server).await, Health::NeedsLogin);
    }
}

async fn a_refused_token_is_refreshed_once_for_all_who_share_it() {
    let scene = Scene::new(Options::default());
    scene.log_in().await;
    let (one, two) = (scene.connect(), scene.connect());
    tokio::join!(one.settled(), two.settled());
    for round in 1..=2 {
        scene.remote.expire_tokens();
        assert_eq!(
            tokio::join!(say(&one, "echo", "1"), say(&two, "echo", "2")),
            (Ok("1".into()), Ok("2".into()))
        );
        assert_eq!(scene.remote.asked_for("POST /token").len(), 1 + round);
    }
}

async fn a_token_that_is_due_is_refreshed_first() {
    let scene = Scene::new(Options { short_tokens: true, ..Options::default() });
    scene.log_in().await;
    assert_eq!(say(&scene.connect(), "echo", "in").await.unwrap(), "in");
    let token = |method| scene.remote.asked_for(method)[0].headers["authorization"].clone();
    assert_ne!(token("initialize"), token("tools/call"));
}

async fn a_file_from_an_earlier_version_is_used_and_renewed() {
    let scene = Scene::new(Options::default());
    let stored = include_str!("earlier-logins.json").replace("ORIGIN", scene.remote.origin());
    std::fs::create_dir(scene.folder.path().join("new")).unwrap();
    std::fs::write(scene.folder.path().join("new/logins.json"), stored).unwrap();
    scene.remote.honour_tokens("stored-access", "stored-refresh");
    let server = scene.connect();
    assert_eq!(say(&server, "echo", "before").await.unwrap(), "before");
    assert_eq!(scene.remote.asked_for("tools/call")[0].headers["authorization"], "Bearer stored-access");

    scene.remote.expire_tokens();
    assert_eq!(say(&server, "echo", "after").await.unwrap(), "after");
    let credentials = BASE64_STANDARD.encode("stored-client:stored-secret");
    assert_eq!(
        scene.remote.asked_for("POST /token")[0].headers["authorization"],
        format!("Basic {credentials}")
    );
}

async fn a_revoked_login_is_needed_again() {
    let scene = Scene::new(Options::default());
    scene.log_in().await;
    let server = scene.connect();
    server.settled().await;
    scene.remote.revoke_tokens();
    assert_has(&say(&server, "echo", "").await.unwrap_err(), "needs a login");
    assert_eq!(settled(&server).await, Health::NeedsLogin);
    scene.log_in().await;
    server.restart();
    assert_eq!(settled(&server).await, Health::Ready);
}

async fn only_the_right_state_and_issuer_end_a_login() {
    let scene = Scene::new(Options::default());
    for (query, error) in
        [("error=access_denied", "refused: access_denied"), ("code=c&iss=other", "another authority")]
    {
        let login = scene.begin(Some("mine")).await;
        assert_eq!([field(&login, "client_id"), field(&login, "scope")], ["mine", "notes"]);
        let (back, state) = (field(&login, "redirect_uri"), field(&login, "state"));
        let pages = [format!("{back}?code=c&state=wrong"), format!("{back}?{query}&state={state}")];
        let (outcome, statuses) = tokio::join!(login.finish(), blocking(|| pages.map(|page| browse(&page))));
        assert_has(&outcome.unwrap_err().to_string(), error);
        assert_eq!(statuses, [400, 400]);
    }
    assert!(
        scene.remote.asked().iter().all(|asked| !["POST /register", "POST /token"].contains(&&*asked.method))
    );
}

async fn a_server_without_oauth_says_so() {
    let scene = Scene { remote: McpServer::start(Options::default()), folder: TempDir::new().unwrap() };
    assert_has(
        &scene.logins().begin(&scene.remote.url(), None).await.err().unwrap().to_string(),
        "offers no OAuth login",
    );
}
