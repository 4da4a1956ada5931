//! MCP servers as a session meets them. The client itself has its tests in its crate.

use pillion_mcp_server::{McpServer, Options, STDIO_SCRIPT, browse};
use pillion_scripted_model::Reply;
use pillion_testkit::{AcpClient, Editor, Scratch, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::{done, results, results_in};

fn over_http(options: Options, more: &str) -> (Scratch, McpServer) {
    let (scratch, server) = (Scratch::with(&[]), McpServer::start(options));
    scratch.configure(&format!("mcp.web.url = '{}'\n{more}", server.url()));
    (scratch, server)
}

fn with_script() -> Scratch {
    Scratch::with(&[("serve.sh", STDIO_SCRIPT)])
}

fn tool(name: &str, text: &str) -> Reply {
    Reply::tool(&format!("mcp__{name}"), json!({ "text": text }))
}

fn mcp(action: &str, mut more: Value) -> Reply {
    (more["action"], more["server"]) = (action.into(), "web".into());
    Reply::tool("mcp", more)
}

#[test]
fn a_few_tools_are_listed_and_the_first_request_stays_under_11_kb() {
    let (scratch, _server) = over_http(Options::default(), "web.searxng = 'http://127.0.0.1/'");
    scratch.write("../home/skills/one/SKILL.md", "---\nname: one\ndescription: A skill.\n---\n");
    scratch.write("../home/memory.md", "- A note");
    scratch.write("AGENTS.md", "Use tabs.");
    let scratch = scratch.in_git();
    scratch.model.script([tool("web__echo", "hi"), tool("web__fail", ""), tool("web__image", ""), done()]);
    AcpClient::start(&scratch, "full-auto").prompt("go");
    let (first, last) = (&scratch.model.requests()[0], scratch.model.last());
    assert_has!(first.tools().join(" "), "web_search skill memory agent mcp ask plan mcp__web__echo");
    assert!(first.body.to_string().len() < 11_000, "{}", first.body.to_string().len());
    assert_eq!((last.contents("tool")[0], last.images().len()), ("hi", 1));
    assert_eq!(scratch.entries("result")[1]["status"], "failed");
}

#[test]
fn many_tools_are_reached_through_one_and_a_change_leaves_the_prompt_whole() {
    let (scratch, server) = over_http(Options { fillers: 300, ..Options::default() }, "");
    let said = results(
        &scratch,
        [
            mcp("list", json!({})),
            mcp("describe", json!({ "tool": "echo" })),
            mcp("call", json!({ "tool": "echo", "arguments": { "text": "hi" } })),
            tool("web__echo", "unlisted"),
            mcp("read", json!({ "uri": "note://first" })),
            tool("web__ecko", ""),
            tool("wbe__echo", ""),
        ],
    );
    let expected = [
        "- filler_299",
        "Arguments: {",
        "hi",
        "unlisted",
        "note",
        "Did you mean `echo`?",
        "no MCP server `wbe`",
    ];
    said.iter().zip(expected).for_each(|(said, expected)| assert_has!(said, expected));
    let before = scratch.model.last();
    assert_lacks!(before.tools().join(" "), "mcp__");
    assert!(scratch.model.requests()[0].body.to_string().len() < 11_000);

    server.set_fillers(0);
    scratch.model.script([done()]);
    scratch.run(&["exec", "--continue", "--mode", "full-auto", "go on"]).exits(0);
    assert!(scratch.model.last().extends(&before));
}

#[test]
fn a_call_passes_the_gate_under_either_name() {
    let hook =
        "[[hooks.before_tool]]\ntools = ['mcp__web__hang']\ncommand = '''echo '{\"deny\": \"hooked\"}' '''";
    let (scratch, server) = over_http(
        Options::default(),
        &format!("permissions = {{ deny = ['mcp(web fail)'], allow = ['mcp__web__image'] }}\n{hook}"),
    );
    let call = |name: &str| mcp("call", json!({ "tool": name }));
    let said = results_in(
        "auto-edit",
        &scratch,
        [call("echo"), tool("web__fail", ""), call("fail"), call("hang"), call("image")],
    );
    let expected = ["--allow 'mcp(web echo)'", "Forbidden", "Forbidden", "hooked"];
    said.iter().zip(expected).for_each(|(said, expected)| assert_has!(said, expected));
    assert_has!(results_in("plan", &scratch, [call("image")])[0], "Forbidden: plan mode");
    assert_eq!(
        Vec::from_iter(server.asked_for("tools/call").iter().map(|asked| &asked.params["name"])),
        ["image"]
    );
}

#[test]
fn a_server_that_dies_hangs_or_never_starts_ends_no_session() {
    let scratch = with_script();
    let entries = "mcp.sh = { command = 'sh', args = ['serve.sh'], env = { SECRET = '${MY_TOKEN}' } }\n\
                   mcp.slow = { command = 'sh', args = ['serve.sh'], timeout_ms = 3000 }\n\
                   mcp.missing.command = 'no-such-program'";
    scratch.configure(entries);
    let calls = [
        tool("sh__die", ""),
        tool("sh__echo", "back"),
        tool("sh__variable", "OPENAI_API_KEY"),
        tool("slow__hang", ""),
        tool("missing__any", ""),
    ];
    scratch.model.script(calls.into_iter().chain([done()]));
    let variables = [("MY_TOKEN", "swordfish"), ("OPENAI_API_KEY", "sk-of-the-provider")];
    let run = scratch.run_with_variables(&["exec", "--mode", "full-auto", "go"], &variables).exits(0);
    let expected =
        ["failed before it answered", "back", "unset", "did not answer within", "is not available"];
    let last = scratch.model.last();
    last.contents("tool").iter().zip(expected).for_each(|(said, expected)| assert_has!(said, expected));
    assert_has!(run.stderr, "The MCP server `missing` failed.");
    let roster = scratch.run_with_variables(&["mcp", "list"], &variables).exits(0).stdout;
    assert_has!(roster, "sh (sh serve.sh): ready, 10 tools");
    assert_lacks!(format!("{roster}{}{}", run.stderr, last.body), "swordfish");
    scratch.wait_for_processes(0);
}

#[test]
fn a_late_server_is_waited_for_by_its_call() {
    let scratch = with_script();
    scratch.configure("mcp.sh = { command = 'sh', args = ['-c', 'until [ -e go ]; do sleep 0.05; done; exec sh serve.sh'] }");
    scratch.model.script([tool("sh__echo", "late"), done()]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    let turn = client.begin("go");
    client.until(|client| !client.updates("tool_call_update").is_empty());
    scratch.write("go", "");
    client.finish(turn);
    assert_eq!(scratch.model.last().result(), "late");
    assert_has!(scratch.model.last().contents("system")[0], "- sh: no tools yet");
}

#[test]
fn a_projects_servers_start_only_once_it_is_trusted_and_a_faulty_entry_costs_only_itself() {
    let scratch = with_script();
    let servers = json!({ "mcpServers": {
        "my.sh": { "type": "stdio", "command": "sh", "args": ["serve.sh"], "env": { "LOG": "started" } },
        "typed": { "command": "sh", "args": "swordfish" },
        "empty": {},
        "unset": { "url": "${NO_SUCH_VARIABLE}" },
        "off": { "command": "no-such-program" },
    } });
    scratch.write(".mcp.json", servers.to_string());
    scratch.configure("mcp.off.enabled = false\nmcp.misspelt.comand = 'sh'");
    assert_has!(results(&scratch, [tool("my_sh__echo", "hi")])[0], "There is no MCP server");
    assert!(!scratch.path("started").exists());
    assert_has!(scratch.run(&["trust"]).exits(0).stdout, "serve.sh");

    scratch.model.script([
        tool("my_sh__echo", "hi"),
        crate::read(".mcp.json"),
        crate::edit(".mcp.json", "serve", "other"),
        done(),
    ]);
    let warnings = scratch.run(&["exec", "--mode", "full-auto", "go"]).exits(0).stderr;
    for part in [
        "config.toml: the MCP server `misspelt` is not used: it has no key `comand`. Did you mean `command`?\n",
        ".mcp.json: the MCP server `typed` is not used: `args` must be a list of strings.\n",
        ".mcp.json: the MCP server `empty` is not used: it needs either",
        ".mcp.json: the MCP server `unset` is not used: the variable NO_SUCH_VARIABLE is not set.",
    ] {
        assert_has!(warnings, part);
    }
    assert_lacks!(warnings, "`off`");
    assert_eq!(scratch.model.last().contents("tool")[0], "hi");
    assert_has!(scratch.model.last().result(), "this file controls what may run");

    scratch.configure(
        "mcp.'@acme/db' = { command = 'sh', args = ['serve.sh'] }\npermissions.deny = ['mcp(@acme/db)']",
    );
    assert_has!(results(&scratch, [tool("acme_db__echo", "hi")])[0], "Forbidden");
}

#[test]
fn sessions_share_a_server_and_none_outlives_pillion() {
    let scratch = with_script();
    scratch.configure("mcp.sh = { command = 'sh', args = ['serve.sh'] }");
    let mut client = AcpClient::start(&scratch, "full-auto");
    let pids = [(); 2].map(|()| {
        client.new_session();
        scratch.model.script([tool("sh__spawn", ""), tool("sh__pid", ""), done()]);
        client.prompt("go");
        scratch.model.last().result().to_owned()
    });
    assert_eq!(pids[0], pids[1]);
    client.wire.kill();
    scratch.wait_for_processes(0);
}

#[test]
fn a_login_from_the_chat_brings_the_servers_tools_and_prompts() {
    let (scratch, _server) = over_http(Options { oauth: true, ..Options::default() }, "");
    assert_eq!(scratch.run(&["mcp", "list", "--json"]).json()[0]["health"], "needs_login");
    let mut client = AcpClient::start(&scratch, "full-auto");
    client.prompt("/mcp login web");
    browse(client.said().split(['<', '>']).nth(1).unwrap());
    client.until(|client| {
        client.updates("available_commands_update").iter().any(|list| list.to_string().contains("web:greet"))
    });
    assert_has!(client.said(), "You are logged in to `web`.");

    let mut editor = Editor::start(&scratch, "full-auto");
    editor.prompt("/web:greet");
    editor.hear("That prompt needs `name`.");
    crate::turn(&scratch, &mut editor, "/web:greet the world", [tool("web__echo", "hi")]);
    assert_has!(scratch.model.last().told().split_once("<pillion>").unwrap().1, "the world");
    assert_eq!(scratch.model.last().result(), "hi");

    assert_has!(scratch.run(&["mcp", "logout", "web"]).exits(0).stdout, "no longer");
    assert_has!(scratch.run(&["mcp", "list"]).exits(0).stdout, "needs a login");
}
