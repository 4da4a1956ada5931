//! `:Pillion login`, `:Pillion logout` and the sign-in on a terminal, against the stand-in for OpenAI's sign-in server.

use pillion_chatgpt_issuer::{Issuer, VARIABLE, access_token};
use pillion_mcp_server::{browse, redirect_of};
use pillion_scripted_model::Reply;
use pillion_testkit::{Scratch, eventually};

use super::Plugin;
use crate::terminal::{Cleanup, Terminal};

/// In place of a browser, its `vim.ui.open` writes the address to a file.
fn start<'a>(scratch: &'a Scratch, issuer: &Issuer) -> Plugin<'a> {
    scratch.use_chatgpt("");
    let browser = "vim.ui.open = function(url) vim.fn.writefile({ url }, vim.env.HOME .. '/page') end";
    Plugin::configured(scratch, &format!("vim.env.{VARIABLE} = '{}'\n{browser}", issuer.url()), "a.txt")
}

/// Returns the page that Neovim has opened.
fn begin(editor: &Plugin) -> String {
    editor.command("Pillion login");
    editor.wait_for("Continue with ChatGPT at this page");
    let file = editor.scratch.top.join("page");
    let read = || std::fs::read_to_string(&file).ok().filter(|page| page.ends_with('\n'));
    let page = eventually(|| read().ok_or_else(|| editor.screen()));
    std::fs::remove_file(file).unwrap();
    page.trim_end().to_owned()
}

#[test]
fn a_sign_in_in_the_browser_lasts_until_the_logout() {
    let scratch = Scratch::with(&[("a.txt", "x\n")]);
    let issuer = Issuer::start();
    let editor = start(&scratch, &issuer);
    editor.command("Pillion ask hi");
    editor.wait_for(":Pillion login");

    assert_eq!(browse(&begin(&editor)), 200);
    editor.wait_for("You are signed in to ChatGPT as ada@example.invalid.");
    editor.wait_until_gone("Continue with ChatGPT");
    scratch.model.script([Reply::say("Hello from the plan.")]);
    editor.command("Pillion ask hi");
    editor.wait_for("Hello from the plan.");
    assert_eq!(scratch.model.last().header("authorization"), Some(&*format!("Bearer {}", access_token(1))));

    editor.command("Pillion logout");
    editor.wait_for("You are signed out of ChatGPT.");
    assert!(!issuer.is_anyone_signed_in());
    editor.quit();
}

#[test]
fn a_sign_in_is_cancelled_with_q_or_ends_with_a_pasted_address() {
    let scratch = Scratch::with(&[("a.txt", "x\n")]);
    let issuer = Issuer::start();
    let editor = start(&scratch, &issuer);
    let cancelled = redirect_of(&begin(&editor));
    editor.keys("q");
    editor.wait_for("The login was cancelled.");

    let address = redirect_of(&begin(&editor));
    for (pasted, answer) in [(cancelled, "is from another login"), (address, "You are signed in to ChatGPT")]
    {
        editor.keys("p");
        editor.wait_for("The address that the browser ended on:");
        editor.keys(&format!("{pasted}\r"));
        editor.wait_for(answer);
    }
    editor.wait_until_gone("Continue with ChatGPT");
    assert_eq!(editor.value("vim.fn.histnr('input') < 1"), "true");
    editor.quit();
}

#[test]
fn an_address_is_typed_into_a_terminal() {
    let scratch = Scratch::with(&[]);
    scratch.use_chatgpt("");
    let issuer = Issuer::start();
    let script = format!("{VARIABLE}={} pillion login chatgpt | tee printed; read -r _", issuer.url());
    let _cleanup = Cleanup(&scratch);
    let terminal = Terminal::start(&scratch, &["sh", "-c", &script]);
    terminal.wait_for("address here.");
    terminal.wait_for("/authorize?");
    terminal.wait_for_file("printed", |printed| printed.matches('\n').count() == 2);
    let address = redirect_of(scratch.read("printed").lines().last().unwrap());
    terminal.keys("wrong\r");
    terminal.wait_for("That is not the address");
    terminal.keys(&format!("{address}\r"));
    terminal.wait_for("You are signed in to ChatGPT");
}
