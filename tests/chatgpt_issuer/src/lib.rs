//! A stand-in for the server that signs users in with ChatGPT. Its page agrees at once and redirects the browser.
//! It refuses a request that departs from the flow that OpenAI documents. Each refresh token is good once, and a
//! second use of one ends the whole sign-in.

mod authorize;
mod id_token;
mod token;

use std::collections::{HashMap, HashSet};
use std::io;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};
use pillion_mcp_server::http::{self, Request};
use serde_json::{Value, json};

/// The variable that points Pillion at the stand-in.
pub const VARIABLE: &str = "PILLION_CHATGPT_ISSUER";
const RESOURCE: &str = "https://api.openai.com/v1";

/// The query or the form of a request.
pub type Fields = HashMap<String, String>;

/// How the issuer and its user behave. The default is a sign-in that goes well.
#[derive(Default)]
pub struct Behaviour {
    pub user_denies: bool,
    pub user_withholds_plan: bool,
    pub omits_client_id: bool,
    /// Laid over the claims of each ID token.
    pub claims: Value,
    pub forges_signature: bool,
    /// The token endpoint and the revocation endpoint answer with this status, and repeat the request's form.
    pub fails_with: Option<u16>,
    /// A refresh is recorded, but not answered until this is unset.
    pub holds_refreshes: bool,
}

#[derive(Default)]
struct State {
    behaviour: Behaviour,
    /// The path and the fields of each request.
    requests: Vec<(String, Fields)>,
    clients: Vec<String>,
    /// For each unused code, the query that it was given for, with the client id that was issued.
    codes: HashMap<String, Fields>,
    /// For each refresh token that is still good, its client.
    refresh_tokens: HashMap<String, String>,
    used_refresh_tokens: HashSet<String>,
    grants: usize,
}

struct Shared {
    origin: String,
    state: Mutex<State>,
    behaviour_changed: Condvar,
}

pub struct Issuer(Arc<Shared>);

impl Issuer {
    pub fn start() -> Self {
        Self::start_at(Ipv4Addr::LOCALHOST)
    }

    pub fn start_at(loopback: Ipv4Addr) -> Self {
        let listener = TcpListener::bind((loopback, 0)).expect("loopback is up");
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let shared = Arc::new(Shared { origin, state: Mutex::default(), behaviour_changed: Condvar::new() });
        let served = shared.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = served.clone();
                std::thread::spawn(move || serve(&shared, &stream));
            }
        });
        Self(shared)
    }

    pub fn url(&self) -> &str {
        &self.0.origin
    }

    pub fn behave(&self, behaviour: Behaviour) {
        self.0.state.lock().behaviour = behaviour;
        self.0.behaviour_changed.notify_all();
    }

    /// As when the user disconnects Pillion in ChatGPT's settings.
    pub fn revoke_everything(&self) {
        self.0.state.lock().refresh_tokens.clear();
    }

    pub fn is_anyone_signed_in(&self) -> bool {
        !self.0.state.lock().refresh_tokens.is_empty()
    }

    /// The query of each visit to the sign-in page.
    pub fn authorizations(&self) -> Vec<Fields> {
        self.requests("/authorize")
    }

    pub fn refreshes(&self) -> usize {
        self.requests("/token").iter().filter(|form| form.contains_key("refresh_token")).count()
    }

    fn requests(&self, path: &str) -> Vec<Fields> {
        let state = self.0.state.lock();
        state.requests.iter().filter(|(asked, _)| asked == path).map(|(_, fields)| fields.clone()).collect()
    }
}

/// The access token of an issuer's grant with this number, from one.
pub fn access_token(grant: usize) -> String {
    format!("plan-access-{grant}")
}

pub fn refresh_token(grant: usize) -> String {
    format!("plan-refresh-{grant}")
}

fn serve(shared: &Shared, stream: &TcpStream) -> io::Result<()> {
    let request = Request::read(stream)?;
    let fields = if request.verb == "POST" { http::form(&request.body) } else { request.query };
    let origin = &shared.origin;
    let mut state = shared.state.lock();
    state.requests.push((request.path.clone(), fields.clone()));
    while state.behaviour.holds_refreshes && fields.contains_key("refresh_token") {
        shared.behaviour_changed.wait(&mut state);
    }
    if let Some(status) = state.behaviour.fails_with.filter(|_| request.verb == "POST") {
        let error = json!({ "error": { "message": format!("Out of order for {fields:?}") } });
        return http::json(stream, status, &[], &error);
    }
    let answer = match request.path.as_str() {
        "/.well-known/openid-configuration" => Ok(json!({
            "issuer": origin,
            "authorization_endpoint": format!("{origin}/authorize"),
            "token_endpoint": format!("{origin}/token"),
            "revocation_endpoint": format!("{origin}/revoke"),
            "jwks_uri": format!("{origin}/keys"),
        })),
        "/keys" => Ok(id_token::key_set()),
        "/authorize" => match authorize::redirect(&mut state, fields) {
            Ok(address) => return http::head(stream, 302, &[("Location", address.as_str())]),
            Err(error) => Err(error),
        },
        "/token" => token::grant(&mut state, origin, &fields),
        "/revoke" => token::revoke(&mut state, &fields),
        _ => return http::head(stream, 404, &[]),
    };
    match answer {
        Ok(body) => http::json(stream, 200, &[], &body),
        Err(error) => http::json(stream, 400, &[], &json!({ "error": error })),
    }
}

/// A missing field reads as empty.
fn field<'a>(fields: &'a Fields, name: &str) -> &'a str {
    fields.get(name).map_or("", String::as_str)
}
