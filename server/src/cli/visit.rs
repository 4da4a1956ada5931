//! Carries out a subcommand in the other Pillion in which its session is live. Both ends are here.

use std::io::{IsTerminal, Read};

use futures_util::future::BoxFuture;
use pillion_config::folders::Folders;
use pillion_doors::exit::Exit;
use pillion_doors::host::{Guest, Hello, Holder, Visit};
use pillion_doors::rpc::{self, Framing, Handler, Outcome, Peer};
use pillion_engine::Hub;
use pillion_process::system::terminal::interruption;
use serde::Deserialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::caller::{self, Caller};
use crate::terminal::fail;

/// Has the holder carry out this process's command line, and prints what comes of it. `None` if the holder has ended
/// meanwhile, so that the subcommand can run here. `prompt` is that of `exec`.
pub async fn run(
    hub: &Hub,
    folders: &Folders,
    holder: Holder,
    prompt: Option<String>,
) -> Result<Option<Exit>, pillion_engine::Error> {
    let visit = if prompt.is_some() { Visit::WithPrompts } else { Visit::WithoutPrompts };
    let mut hello = Hello::of_this_process(hub.config.environment());
    hello.prompt = prompt;
    hello.stdout_is_terminal = std::io::stdout().is_terminal();
    let interrupted = interruption();
    let Some(stream) = holder.visit(hub, folders, hello, visit).await? else { return Ok(None) };
    let pass_on_interruption = async {
        interrupted.await;
        stream.finish_writing();
        // A second Ctrl-C does not wait for the other process.
        interruption().await;
    };
    let peer = Peer::new(std::io::sink(), Framing::Lines);
    let mut printer = Printer::default();
    tokio::select! {
        () = rpc::serve(stream.clone(), &peer, &mut printer) => {}
        () = pass_on_interruption => return Ok(Some(Exit::Cancelled)),
    }
    Ok(Some(
        printer
            .exit
            .unwrap_or_else(|| fail(Exit::Failed, "The Pillion in which the session was live has ended.")),
    ))
}

#[derive(Default)]
struct Printer {
    exit: Option<Exit>,
}

impl Handler for Printer {
    fn handle(&mut self, method: String, _: Option<&Value>, params: Value) -> BoxFuture<'static, Outcome> {
        let text = params[0].as_str().unwrap_or_default();
        match &*method {
            caller::STDOUT => Caller::default().write_stdout(text),
            caller::STDERR => Caller::default().write_stderr(text),
            caller::EXIT => self.exit = Exit::deserialize(&params[0]).ok(),
            _ => {}
        }
        Box::pin(async { Ok(Value::Null) })
    }

    fn is_finished(&self) -> bool {
        self.exit.is_some()
    }
}

/// Runs a guest's subcommand. The guest sends nothing, and the end of its side stands for Ctrl-C.
pub async fn serve(guest: &Guest, subcommand: impl Future<Output = Exit>) {
    let peer = Peer::new(guest.stream.clone(), Framing::Lines);
    let interrupted = CancellationToken::new();
    let on_end = interrupted.clone().drop_guard();
    let mut input = guest.stream.clone();
    std::thread::spawn(move || drop((input.read(&mut [0]), on_end)));
    let exit = Caller::guest(guest.hello.clone(), peer.clone(), interrupted).run(subcommand).await;
    peer.notify(caller::EXIT, [exit]);
    peer.finish().await;
}
