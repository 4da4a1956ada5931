//! Conversations and results that outgrow the model's window.

use pillion_scripted_model::{Gate, Reply, Request};
use pillion_testkit::{AcpClient, Editor, Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::{done, numbered_lines, read, results, shell, turn};

fn with_window(tokens: u64) -> Scratch {
    let scratch = Scratch::with(&[("a", "alpha\n")]);
    scratch.configure(&format!("models.\"script/one\".context_window = {tokens}"));
    scratch.model.limit_window(tokens);
    scratch
}

fn asks_for_a_summary(request: &Request) -> bool {
    request.told().contains("about to be replaced by a summary")
}

/// Thirty reads in one turn. `summary` is given the number of its request.
fn read_thirty(scratch: &Scratch, mut summary: impl FnMut(u32) -> Reply + Send + 'static) -> String {
    (0..30).for_each(|at| scratch.write(&format!("f{at}"), format!("file {at}\n{}", numbered_lines(200))));
    let (mut files, mut summaries) = (0..30, 0..);
    scratch.model.improvise(move |request| match asks_for_a_summary(request) {
        true => summary(summaries.next().unwrap()),
        false => files.next().map_or(done(), |at| read(&format!("f{at}"))),
    });
    let said = scratch.run(&["exec", "Read every file, and never use tabs."]).exits(0).stderr;
    let requests = scratch.model.requests();
    let steps: Vec<_> = requests.iter().filter(|request| !asks_for_a_summary(request)).collect();
    assert_eq!(steps.len(), 31, "a request overflowed");
    for (at, step) in steps.iter().skip(1).enumerate() {
        assert_has!(step.told(), "Read every file, and never use tabs.");
        assert_has!(step.result(), &format!("file {at}\n"));
    }
    assert_eq!(scratch.entries("result").len(), 30);
    said
}

/// Row 37.
#[test]
fn a_long_turn_is_compacted_in_its_course_even_if_a_summary_fails() {
    let scratch = with_window(8000);
    read_thirty(&scratch, |at| {
        if at == 0 { Reply::error(400, "no") } else { Reply::say(&format!("Summary {at}.")) }
    });
    let compactions = scratch.entries("compaction");
    assert!((3..12).contains(&compactions.len()), "{}", compactions.len());
    assert_eq!(compactions[0]["summary"], "Summary 1.");

    // A summary is asked for at the end of the conversation, which the provider has cached.
    let requests = scratch.model.requests();
    let asked = requests.iter().position(asks_for_a_summary).unwrap();
    assert!(requests[asked].extends(&requests[asked - 1]));

    let before = scratch.model.last();
    scratch.run(&["exec", "--continue", "Thanks"]).exits(0);
    assert!(scratch.model.requests()[requests.len()].extends(&before));
}

#[test]
fn a_model_that_writes_no_summary_gets_a_shortened_transcript() {
    let scratch = with_window(8000);
    assert_has!(read_thirty(&scratch, |_| read("a")), "The model wrote no summary");
    assert_has!(scratch.model.last().told(), "You called read");
}

#[test]
fn compacting_by_hand_keeps_the_prompts_and_the_plan_and_the_log_keeps_all() {
    let scratch = Scratch::with(&[("a", "alpha\n"), ("AGENTS.md", "Use tabs.")]);
    let mut client = AcpClient::start(&scratch, "plan");
    client.prompt("/compact");
    assert_has!(client.said(), "nothing to compact");
    scratch.model.script([
        read("a"),
        Reply::say("1. Rename ").finish("length"),
        Reply::say("alpha."),
        Reply::say("Yes, that is safe."),
        Reply::say("Chatter."),
        Reply::say("In short."),
    ]);
    for prompt in ["Plan it", "Is it safe?", "/mode suggest", "Keep the API", "/compact the names"] {
        client.prompt(prompt);
    }
    assert_has!(scratch.model.last().told(), "above all: the names");
    assert_has!(client.said(), "Compacted the conversation");
    scratch.model.script([done()]);
    client.prompt("Go on");

    let last = scratch.model.last();
    for kept in
        ["Plan it", "Keep the API", "1. Rename alpha.", "that is safe", "In short.", "Go on", "Use tabs."]
    {
        assert_has!(last.body, kept);
    }
    assert_lacks!(last.body, "Chatter.");
    assert_has!(scratch.wait_for_history("Chatter."), "compacted here");
    let mut again = AcpClient::connect(&scratch, &[], json!({}));
    again.load(&scratch.session_id());
    assert_has!(again.said(), "Chatter.");
}

#[test]
fn compact_is_reached_from_an_lsp_editor_and_from_exec_and_can_be_rewound() {
    let scratch = Scratch::with(&[("a", "alpha\n")]);
    let mut editor = Editor::start(&scratch, "suggest");
    turn(&scratch, &mut editor, "one", [read("a")]);
    turn(&scratch, &mut editor, "two", []);
    scratch.model.script([Reply::say("First summary.")]);
    editor.prompt("/compact");
    editor.hear("Compacted the conversation");
    editor.hear("Done.");

    scratch.model.script([done(), Reply::say("Second summary.")]);
    scratch.run(&["exec", "--continue", "three"]).exits(0);
    assert_has!(scratch.model.last().told(), "First summary.");
    assert_has!(scratch.run(&["exec", "--continue", "/compact"]).exits(0).stderr, "Compacted");

    scratch.run(&["sessions", "rewind", &scratch.session_id(), "2", "--yes"]).exits(0);
    scratch.model.script([done()]);
    scratch.run(&["exec", "--continue", "four"]).exits(0);
    assert_has!(scratch.model.last().result(), "alpha");
    assert_lacks!(scratch.model.last().told(), "summary.");
}

#[test]
fn a_compaction_waits_for_a_provider_that_is_down_and_by_hand_for_a_real_summary() {
    let scratch = Scratch::with(&[("long", &numbered_lines(900))]);
    scratch.configure("providers.script.retries = 0\nmodels.\"script/one\".context_window = 20_000");
    scratch.model.script([read("long"), read("long"), read("long"), done().using(17_000, 0, 10, 0)]);
    scratch.run(&["exec", "one"]).exits(0);
    scratch.model.script([Reply::error(529, "overloaded")]);
    assert_has!(scratch.run(&["exec", "--continue", "two"]).exits(75).stderr, "Compacting");
    scratch.model.script([Reply::say("Half a").finish("length"), Reply::error(400, "not today")]);
    assert_has!(scratch.run(&["exec", "--continue", "/compact"]).exits(1).stderr, "not today");
    assert!(scratch.entries("compaction").is_empty());
}

#[test]
fn reasoning_that_fills_the_window_is_shed() {
    let scratch = Scratch::with(&[("a", "alpha\n")]);
    scratch.configure("models.\"script/one\".context_window = 32_000");
    let thinking = |input| {
        Reply::think("Long thoughts").call("read", json!({ "path": "a" })).using(input, 0, 9000, 9000)
    };
    results(&scratch, [thinking(2000), thinking(11_000), thinking(20_000)]);
    let kept: Vec<_> = scratch.model.requests().iter().map(|request| request.reasoning().len()).collect();
    assert_eq!((kept, scratch.model.last().contents("tool").len()), (vec![0, 1, 2, 0], 3));
}

#[test]
fn the_limit_on_output_leaves_room_for_the_input() {
    let scratch = Scratch::with(&[("a", "alpha\n")]);
    scratch.configure("models.\"script/one\" = { context_window = 32_000, max_output = 30_000 }");
    results(&scratch, [read("a").using(10_000, 0, 0, 0)]);
    assert!((18_000..22_000).contains(&scratch.model.last().body["max_tokens"].as_u64().unwrap()));
}

#[test]
fn a_cancelled_compaction_changes_nothing() {
    let (scratch, gate) = (Scratch::with(&[("a", "alpha\n")]), Gate::default());
    scratch.model.script([read("a"), done(), Reply::say("Half a").hold(&gate), done()]);
    let mut client = AcpClient::start(&scratch, "suggest");
    client.prompt("one");
    let turn = client.begin("/compact");
    pillion_testkit::eventually(|| {
        (scratch.model.requests().len() == 3).then_some(()).ok_or("not asked".to_owned())
    });
    client.cancel();
    assert_eq!(client.finish(turn)["result"]["stopReason"], "cancelled");
    client.prompt("two");
    assert!(scratch.model.last().extends(&scratch.model.requests()[1]));
    assert_lacks!(scratch.model.last().body, "Half a");
}

#[test]
fn a_prompt_larger_than_the_window_does_not_end_the_session() {
    let scratch = with_window(8000);
    scratch.model.encore("Yes.");
    let prompt = format!("Start here.\n{}End here.", numbered_lines(9000));
    assert_has!(
        scratch.run_with_input(&["exec"], prompt.as_bytes()).exits(0).stderr,
        "too long to stay whole"
    );
    for part in ["Start here.", "End here.", "Page through it"] {
        assert_has!(scratch.model.last().told(), part);
    }
    scratch.run(&["exec", "--continue", "again"]).exits(0);
    assert_eq!(scratch.entries("prompt")[0]["text"], prompt);
}

#[test]
fn an_oversized_result_spills_to_a_file_that_the_model_can_page_through() {
    let scratch = with_window(8000);
    let page = Reply::given(|request| {
        let output = request.report()["output"].as_str().unwrap().to_owned();
        let path = output.split_once(" lines are in ").unwrap().1.split_once(". Page").unwrap().0;
        Reply::tool("read", json!({ "path": path, "offset": 1500, "limit": 2 }))
    });
    let results = results(&scratch, [shell("seq 3000"), page]);
    assert!(results[0].len() < 6000 && results[0].contains("\n3000\n"), "{}", results[0]);
    assert_lacks!(results[0], "\n1500\n");
    assert_has!(results[1], "1501\t1501");
    assert_has!(crate::results(&scratch, [shell("seq 20000")])[0], "`read_log` has all the output");
}

#[test]
fn a_fork_pages_through_its_own_copy_of_an_oversized_result() {
    let scratch = with_window(8000);
    results(&scratch, [shell("seq 3000")]);
    let original = scratch.session_id();
    let fork = scratch.run(&["sessions", "fork", &original]).exits(0).stdout;
    scratch.run(&["sessions", "delete", &original]).exits(0);

    let page = Reply::given(|request| {
        let output = request.contents("tool").concat();
        let path = output.split_once(" lines are in ").unwrap().1.split_once(". Page").unwrap().0;
        Reply::tool("read", json!({ "path": path, "offset": 1500, "limit": 2 }))
    });
    scratch.model.script([page, done()]);
    scratch.run(&["exec", "--resume", fork.trim(), "Look at the middle."]).exits(0);
    assert_has!(scratch.model.last().result(), "1501\t1501");
}

#[test]
fn parallel_reads_share_the_room_and_say_where_to_go_on() {
    let scratch = with_window(8000);
    scratch.write("long", numbered_lines(1500));
    let many = (0..4).fold(Reply::default(), |reply, _| reply.call("read", json!({ "path": "long" })));
    for result in results(&scratch, [many]) {
        let next: usize = result
            .split_once("Go on with offset ")
            .unwrap()
            .1
            .trim_end_matches([']', '.', '\n'])
            .parse()
            .unwrap();
        assert_has!(result, &format!("line {}\n[", next - 1));
    }
    assert_eq!(scratch.model.requests().len(), 2);
}
