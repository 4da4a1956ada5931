//! A model that follows a script. It speaks five APIs over real HTTP on loopback, releases chunks when
//! told to, and refuses a history that the real provider would.

pub mod calls;
mod http;
mod pairing;
mod reply;
mod request;
pub mod story;
mod wire;

use std::collections::{HashMap, VecDeque};
use std::net::TcpListener;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

pub use pairing::check_pairing;
pub use reply::{Gate, Reply};
pub use request::{Request, report_in};
pub use wire::Api;

type Objection = Box<dyn Fn(&Request) -> Option<Reply> + Send>;
type Encore = Box<dyn FnMut(&Request) -> Reply + Send>;

#[derive(Default)]
struct State {
    script: VecDeque<Reply>,
    /// Answers when the script has run out. Without it, that is a fault.
    encore: Option<Encore>,
    /// By path, the status and body for what is no request for a reply.
    pages: HashMap<String, (u16, String)>,
    window: Option<u64>,
    objection: Option<Objection>,
    requests: Vec<Request>,
    visits: Vec<Request>,
    faults: Vec<String>,
}

pub struct Model {
    port: u16,
    state: Arc<Mutex<State>>,
}

impl Model {
    pub fn start() -> Self {
        Self::answering(answer)
    }

    /// For the benchmark, in which other agents take part: it neither judges a request nor keeps it.
    pub fn lenient(reply: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let serial = AtomicUsize::new(0);
        Self::answering(move |_, request| {
            request.api = request.api.or(request.path.ends_with("/responses").then_some(Api::Responses));
            match request.api {
                Some(_) => reply(request).resolve(request, serial.fetch_add(1, Ordering::Relaxed), false),
                // Gemini CLI asks such things aside, and would try again for minutes.
                None if request.path.ends_with(":generateContent") => {
                    let content =
                        serde_json::json!({ "role": "model", "parts": [{ "text": r#"{"aside": true}"# }] });
                    Reply::page(
                        200,
                        serde_json::json!({ "candidates": [{ "content": content, "finishReason": "STOP" }] })
                            .to_string(),
                    )
                }
                None => Reply::page(404, String::new()),
            }
        })
    }

    fn answering(answer: impl Fn(&Mutex<State>, &mut Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("loopback is up");
        let (port, state) = (listener.local_addr().unwrap().port(), Arc::<Mutex<State>>::default());
        let (served, answer) = (state.clone(), Arc::new(answer));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (state, answer) = (served.clone(), answer.clone());
                std::thread::spawn(move || http::serve(stream, |request| answer(&state, request)));
            }
        });
        Self { port, state }
    }

    pub fn origin(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn base_url(&self) -> String {
        self.origin() + "/v1"
    }

    /// Adds replies, one for each request to come.
    pub fn script(&self, replies: impl IntoIterator<Item = Reply>) {
        self.state.lock().unwrap().script.extend(replies);
    }

    pub fn encore(&self, text: &str) {
        let text = text.to_owned();
        self.improvise(move |_| Reply::say(&text));
    }

    /// For where the number of requests is the product's to choose.
    pub fn improvise(&self, encore: impl FnMut(&Request) -> Reply + Send + 'static) {
        self.state.lock().unwrap().encore = Some(Box::new(encore));
    }

    /// From now on a request gets the error that `objection` has for it, if any, and uses up no scripted reply.
    pub fn object(&self, objection: impl Fn(&Request) -> Option<Reply> + Send + 'static) {
        self.state.lock().unwrap().objection = Some(Box::new(objection));
    }

    /// Any other path is not found.
    pub fn page(&self, path: &str, status: u16, body: impl ToString) {
        self.state.lock().unwrap().pages.insert(path.to_owned(), (status, body.to_string()));
    }

    /// From now on it counts each request's tokens, and refuses one with more.
    pub fn limit_window(&self, tokens: u64) {
        self.state.lock().unwrap().window = Some(tokens);
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().requests.clone()
    }

    /// The requests that asked for no reply.
    pub fn visits(&self) -> Vec<Request> {
        self.state.lock().unwrap().visits.clone()
    }

    pub fn last(&self) -> Request {
        self.requests().pop().expect("the model has had a request")
    }
}

fn answer(state: &Mutex<State>, request: &mut Request) -> Reply {
    let state = &mut *state.lock().unwrap();
    let Some(api) = request.api else {
        state.visits.push(request.clone());
        let page = state.pages.get(request.path.split('?').next().unwrap()).cloned();
        let (status, body) = page.unwrap_or((404, "Not found".to_owned()));
        return Reply::page(status, body);
    };
    let read = request.read_conversation();
    state.requests.push(request.clone());
    if let Some(window) = state.window.filter(|window| read.is_ok() && request.tokens() > *window) {
        return Reply::error(400, &api.overflow(request.tokens(), window));
    }
    if let Some(refusal) =
        state.objection.as_ref().filter(|_| read.is_ok()).and_then(|object| object(request))
    {
        return refusal;
    }
    let next = read.and_then(|()| {
        let next = state.script.pop_front().or_else(|| Some(state.encore.as_mut()?(request)));
        next.ok_or_else(|| format!("the script has run out at {:?}", request.messages().last()))
    });
    match next {
        Ok(reply) => reply.resolve(request, state.requests.len(), state.window.is_some()),
        Err(fault) => {
            state.faults.push(fault.clone());
            Reply::error(400, &fault)
        }
    }
}

/// A test fails if the model was asked what it should not have been, or not asked what it should.
impl Drop for Model {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let state = self.state.lock().unwrap();
            assert_eq!(state.faults, [""; 0]);
            assert_eq!(state.script.len(), 0, "replies were left in the script");
        }
    }
}
