//! Roles: the files in `agents/`, and the explorer that is built in.

use std::os::unix::fs::symlink;

use pillion_mcp_server::{McpServer, Options};
use pillion_scripted_model::{Api, Model, Reply};
use pillion_testkit::{AcpClient, Editor, Scratch, assert_has, assert_lacks};
use serde_json::{Value, json};

use super::{agent, with_helpers};
use crate::{done, edit, read, results, shell, write};

const NO_SUCH_TOOL: &str = "Forbidden: your role does not have that tool.";

/// Writes a role of the user's. `fields` are further lines of its front matter.
fn add_role(scratch: &Scratch, name: &str, fields: &str) {
    let text = format!("---\ndescription: About {name}.\n{fields}\n---\nThe prompt of {name}.\n");
    scratch.write(&format!("../home/agents/{name}.md"), text);
}

fn in_role(role: &str) -> Reply {
    agent("a", json!({ "role": role }))
}

fn tools_of(model: &Model) -> String {
    model.last().tools().join(" ")
}

fn listed(scratch: &Scratch) -> String {
    let mut client = AcpClient::start(scratch, "suggest");
    client.prompt("/agents");
    client.said()
}

#[test]
fn the_explorer_only_reads_in_any_mode_and_its_first_request_is_small() {
    let (scratch, a, _) = with_helpers(&[("x", "1\n")], "permissions.allow = ['shell(*)']");
    scratch.write("../home/skills/one/SKILL.md", "---\nname: one\ndescription: A skill.\n---\n");
    let python = Reply::tool("repl", json!({ "code": "open('z', 'w')" }));
    let delegate = Reply::tool("agent", json!({ "task": "Write y" }));
    a.script([
        read("x"),
        shell("ls"),
        shell("touch y"),
        edit("x", "1", "2"),
        write("y", ""),
        python,
        delegate,
        done(),
    ]);
    results(&scratch, [agent("a", json!({ "role": "explorer", "mode": "full-auto" }))]);

    let last = a.last();
    let said = last.contents("tool");
    assert_has!(said[0], "1");
    assert_lacks!(said[1], "Forbidden");
    assert_has!(said[2], "Forbidden: plan mode");
    assert_eq!(said[3..], [NO_SUCH_TOOL; 4]);
    assert_eq!((scratch.snapshot().len(), &*scratch.read("x")), (1, "1\n"));

    assert_eq!(tools_of(&a), "read list grep shell symbols");
    let system = last.contents("system").concat();
    assert_has!(system, "`path:line`");
    assert!(!system.contains("A skill.") && !system.contains("# Roles"), "{system}");
    let [own, main] = [&a, &scratch.model].map(|model| model.requests()[0].body.to_string().len());
    assert!(own * 2 < main, "{own} and {main}");
    assert_has!(scratch.model.last().contents("system")[0], "# Roles for `agent`\n- explorer: Read-only.");
}

#[test]
fn a_file_gives_the_prompt_tools_and_model_and_a_new_one_comes_as_a_note() {
    let (scratch, a, _) = with_helpers(&[("x", "1\n")], "");
    results(&scratch, []);
    let first = scratch.model.last();
    add_role(&scratch, "fixer", "tools: [read, edit]\nmodel: a/one");
    add_role(&scratch, "far", "model: openai/any");
    a.script([read("x"), edit("x", "1", "2"), shell("ls"), done()]);
    let call = |role: &str| Reply::tool("agent", json!({ "role": role, "task": "Mend x" }));
    scratch.model.script([call("fixr"), call("far"), call("Fixer"), done()]);
    let run =
        scratch.run_with_variables(&["exec", "--continue", "go"], &[("OPENAI_API_KEY", "sk-not-a-real-key")]);

    let last = scratch.model.last();
    assert!(last.extends(&first));
    assert_has!(last.told(), "- fixer: About fixer.");
    assert_lacks!(last.body, "The prompt of fixer.");
    let said = last.contents("tool");
    assert_eq!(said[0], "There is no role `fixr`. Did you mean `fixer`?");
    assert_has!(said[1], "openai");
    assert_eq!(said[2], "The subagent fixer-1 reports:\nFinished.");
    assert_has!(run.stderr, "Subagent (Fixer): Mend x");
    assert_has!(a.last().contents("system")[0], "The prompt of fixer.");
    assert_eq!(tools_of(&a), "read edit");
    assert_eq!(a.last().result(), NO_SUCH_TOOL);
    assert_eq!(scratch.read("x"), "2\n");
}

#[test]
fn its_limits_hold_for_its_own_subagents() {
    let (scratch, a, b) = with_helpers(&[("x", "Not for the boss.\n")], "");
    add_role(&scratch, "boss", "tools: agent list");
    add_role(&scratch, "worker", "tools: list, read, shell\nmode: full-auto");
    let worker = json!({ "name": "b", "model": "b/one", "role": "worker", "task": "Repeat @x" });
    a.script([Reply::tool("agent", worker), done()]);
    b.script([shell("touch y"), read("x"), done()]);
    results(&scratch, [in_role("boss")]);
    assert_eq!(tools_of(&b), "list");
    assert_eq!(b.last().contents("tool"), [NO_SUCH_TOOL; 2]);
    assert_lacks!(b.last().body, "Not for the boss.");
}

#[test]
fn its_limits_hold_for_mcp_tools_however_they_are_called() {
    let server = McpServer::start(Options::default());
    let (scratch, a, _) =
        with_helpers(&[], &format!("mcp.web.url = '{0}'\nmcp.other.url = '{0}'", server.url()));
    add_role(&scratch, "none", "tools: read");
    add_role(&scratch, "one", "tools: mcp__web__echo");
    add_role(&scratch, "server", "tools: mcp__web");
    add_role(&scratch, "not-server", "disallowedTools: mcp__web");
    let through = |server: &str, mut more: Value| {
        more["server"] = server.into();
        Reply::tool("mcp", more)
    };
    let allowed = |role: &str| {
        let echo = json!({ "action": "call", "tool": "echo", "arguments": { "text": "hi" } });
        a.script([
            Reply::tool("mcp__web__echo", json!({ "text": "hi" })),
            through("web", echo.clone()),
            through("web", json!({ "action": "read", "uri": "note://first" })),
            through("other", echo),
            done(),
        ]);
        results(&scratch, [in_role(role)]);
        Vec::from_iter(a.last().contents("tool").iter().map(|said| !said.starts_with("Forbidden: your role")))
    };
    assert_eq!(allowed("none"), [false; 4]);
    assert_lacks!(a.last().contents("system")[0], "MCP");
    assert_eq!(allowed("one"), [true, true, false, false]);
    assert_eq!(tools_of(&a), "mcp mcp__web__echo");
    assert_has!(a.last().contents("system")[0], "reaches\n- web: echo(text)\n\n");
    assert_eq!(allowed("server"), [true, true, true, false]);
    assert_eq!(allowed("not-server"), [false, false, false, true]);
}

#[test]
fn the_providers_own_search_counts_as_the_tool() {
    let scratch = Scratch::with(&[]);
    scratch.speak(Api::Anthropic, "providers.script.web_search = true");
    add_role(&scratch, "searcher", "tools: WebSearch");
    let call = |role: &str| Reply::tool("agent", json!({ "role": role, "task": "Look" }));
    results(&scratch, [call("explorer"), done(), call("searcher"), done()]);
    scratch.model.script([done()]);
    scratch.run(&["exec", "--no-tools", "go"]).exits(0);
    let may_search = scratch
        .model
        .requests()
        .into_iter()
        .map(|request| request.body["tools"].to_string().contains("web_search"));
    assert_eq!(Vec::from_iter(may_search), [true, false, true, true, true, false]);
}

#[test]
fn it_stays_through_a_restart_and_a_fork_whatever_becomes_of_its_file() {
    let (scratch, a, _) = with_helpers(&[], "");
    add_role(&scratch, "careful", "tools: read, shell\nmode: plan");
    a.script([done()]);
    results(&scratch, [in_role("careful")]);
    let first = a.last();
    let go_on = |more: Value| {
        a.script([write("x", ""), shell("touch x"), done()]);
        scratch.model.script([agent("a", more), done()]);
        scratch.run(&["exec", "--mode", "full-auto", "--continue", "go on"]).exits(0);
        assert!(a.last().extends(&first));
        assert_lacks!(a.last().told(), "The prompt of");
        assert_has!(a.last().result(), "Forbidden: plan mode");
        assert!(!scratch.path("x").exists());
    };
    add_role(&scratch, "careful", "");
    go_on(json!({ "role": "careful" }));
    std::fs::remove_file(scratch.home.join("agents/careful.md")).unwrap();
    scratch.run(&["sessions", "fork", &scratch.session_id()]).exits(0);
    go_on(json!({ "mode": "full-auto" }));

    scratch.model.script([in_role("explorer"), Reply::tool("agent", json!({ "action": "list" })), done()]);
    scratch.run(&["exec", "--continue", "go on"]).exits(0);
    let last = scratch.model.last();
    assert_has!(last.contents("tool").concat(), "The subagent a keeps the role that it began with.");
    assert_eq!(last.result(), "a: ended, role careful, model a/one, mode plan\n");
}

#[test]
fn a_file_for_claude_code_works_once_the_project_is_trusted() {
    let file = "\u{feff}---\r\nname: Code Reviewer\r\ndescription: Use when: code has changed #now\r\n\
                tools: Read, Grep, Glob, Bash, MultiEdit, TodoWrite, SlashCommand, WebFetch(domain:a.org, b.org)\r\n\
                model: sonnet\r\ncolor: blue\r\n---\r\n\r\nReview it.\r\n";
    let explorer =
        "---\ndescription: Ours.\nmodel: inherit\npermissionMode: plan\ntools:\u{a0}*\n---\nExplore it.";
    let scratch = Scratch::with(&[
        (".claude/agents/review/code.md", file),
        (".claude/agents/explorer.md", explorer),
        (".claude/agents/README.md", "Our agents."),
    ]);
    let before = listed(&scratch);
    assert_has!(before, "  built in, mode plan, tools: read list grep symbols shell\n");
    assert_has!(before, "not loaded until /trust");
    assert_lacks!(before, "code-reviewer");

    let mut editor = Editor::start(&scratch, "suggest");
    editor.prompt("go");
    editor.hear("Trust? Use this project's own roles");
    drop(editor);
    assert_has!(scratch.run(&["trust"]).exits(0).stdout, "the roles in .claude/agents");
    let after = listed(&scratch);
    assert_has!(after, "explorer: Ours.\n  .claude/agents/explorer.md, mode plan, all tools\n");
    assert_has!(after, "code-reviewer: Use when: code has changed #now\n");
    assert_has!(after, "code.md is loaded without a tool: `WebFetch(domain:a.org, b.org)` names arguments");
    assert!(!after.contains("built in") && !after.contains("README"), "{after}");

    results(&scratch, [Reply::tool("agent", json!({ "role": "code-reviewer", "task": "Look" })), done()]);
    let own = scratch.model.requests().into_iter().find(|request| request.told() == "Look").unwrap();
    assert_eq!(own.model(), scratch.model.last().model());
    assert_eq!(own.tools(), ["read", "list", "grep", "edit", "shell", "task", "todo"]);
    assert_has!(own.contents("system")[0], "\nReview it.\n");
}

#[test]
fn a_bad_file_is_named_with_its_cause_and_never_gives_more_than_it_meant() {
    let scratch = Scratch::with(&[]);
    let cases = [
        ("tools:\n  write: false", "its `tools` must be a list of names."),
        ("tools:", "its `tools` is blank."),
        ("tool: read", "its field `tool` would have no effect. Write `tools`."),
        ("allowed-tools: [read]", "its field `allowed-tools` would have no effect. Write `tools`."),
        (
            "disallowed_tools: shell",
            "its field `disallowed_tools` would have no effect. Write `disallowedTools`.",
        ),
        (
            "disallowedTools: Wrte",
            "in its `disallowedTools`, there is no tool `Wrte`. Did you mean `write`?\n",
        ),
        (
            "mode: read-only",
            "`read-only` is not a mode. The modes are plan, suggest, auto-edit, full-auto.\n",
        ),
        ("mode: [plan]", "its `mode` must be text."),
        ("name: '?'", "its `name` has no letter or digit."),
        ("tools: [read", "its front matter is not valid YAML at line"),
    ];
    cases.iter().enumerate().for_each(|(at, (fields, _))| add_role(&scratch, &format!("bad{at}"), fields));
    scratch.write("../home/agents/bare.md", "Only a prompt.");
    scratch.write("../home/agents/empty.md", "---\ndescription: Empty.\n---\n");
    add_role(&scratch, "typo", "tools:\n  - read\n  - grpe");
    scratch.write("../outside.md", "---\ndescription: Outside.\n---\nText");
    scratch.write(".pillion/agents/.keep", "");
    symlink("../../../outside.md", scratch.path(".pillion/agents/link.md")).unwrap();
    scratch.run(&["trust"]).exits(0);

    scratch.model.script([done()]);
    let warnings = scratch.run(&["exec", "go"]).exits(0).stderr;
    for (at, (_, cause)) in cases.iter().enumerate() {
        assert_has!(warnings, &format!("agents/bad{at}.md is not used: {cause}"));
    }
    assert_has!(warnings, "bare.md is not used: its front matter has no `description`.");
    assert_has!(warnings, "empty.md is not used: it has no prompt.");
    assert_has!(warnings, "link.md is not used: it leads to a file that the model may not read.");
    assert_has!(warnings, "typo.md is loaded without a tool: there is no tool `grpe`. Did you mean `grep`?");
    assert_has!(scratch.model.last().contents("system")[0], "reports briefly.\n- typo: About typo.\n\n");
    scratch.model.encore("OK");
    assert_has!(scratch.run(&["doctor"]).stdout, "bad0.md is not used");
}

#[test]
fn a_model_that_cannot_start_subagents_is_told_of_no_role() {
    let scratch = Scratch::with(&[]);
    scratch.configure("agents.max_depth = 0");
    results(&scratch, []);
    assert_lacks!(scratch.model.last().body, "explorer");
}

#[test]
fn a_role_without_the_task_tool_still_gets_the_result_of_a_slow_command() {
    let (scratch, a, _) = with_helpers(&[], "tasks.wait_ms = 1");
    add_role(&scratch, "tester", "tools: read, shell");
    let go = scratch.path("go");
    let waiting = Reply::given(move |_| {
        std::fs::write(go, "").unwrap();
        Reply::say("Waiting.")
    });
    a.script([shell("until [ -e go ]; do sleep 0.01; done; echo $((6 * 7))"), waiting, done()]);
    results(&scratch, [in_role("tester")]);
    assert_has!(a.last().told(), "\n42\n");
}
