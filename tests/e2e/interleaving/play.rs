//! Plays one seed's sequence, and checks the file after each step.

use fastrand::Rng;
use pillion_scripted_model::{Gate, Reply};
use pillion_testkit::{Editor, Scratch};
use serde_json::{Value, json};

use super::model::change;
use super::stretches::{is_own, own_places, places};
use crate::{done, read, shell, write};

const STEPS: usize = 14;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Habit {
    Plain,
    /// Like Neovim, it holds its changes back for a moment, and says that it applied a stale edit.
    Delays,
    /// Like Emacs, it takes an edit although it has typing that it has not reported.
    ReportsLate,
    /// The editor is a plugin, and runs a formatter in the saves that Pillion asks for.
    Formats,
}

/// Changes the agent's lines, and some that nobody has touched.
fn format(text: &str) -> String {
    text.replace("added ", "added: ").replace("é3 = ", "é3 := ")
}

struct Play<'a> {
    scratch: &'a Scratch,
    /// The editor that the user types in.
    editor: Editor,
    /// Another editor on the same session. It has the file open with nothing unsaved, and may be behind the disk.
    other: Option<Editor>,
    /// The other editor sends the next prompt, so the user must keep some unsaved typing in this one.
    other_prompts: bool,
    /// How many requests the model will have had when the running turn has made its edit.
    last_request: usize,
    rng: Rng,
    /// The params of `initialize`.
    client: Value,
    mode: &'static str,
    /// The file as it would be without the agent. It is known only while the user types in their own
    /// stretches, which the agent then leaves alone. Otherwise they type anywhere, inside hunks too.
    users_text: Option<String>,
    typed: Vec<char>,
    erased: Vec<char>,
    habit: Habit,
    cuts_edits_up: bool,
    /// The id of the session that all but the second session's edits are made in.
    session: Value,
    /// Names what the agent writes.
    serial: u32,
    /// Some of the agent's work may have left the review, so that only a rewind takes it back.
    was_kept: bool,
    log: Vec<String>,
}

pub fn run(seed: u64, has_two_editors: bool) {
    let mut rng = Rng::with_seed(seed);
    let ending = if rng.u8(..4) == 0 { "\r\n" } else { "\n" };
    let line = |at| match rng.u8(..8) {
        0..2 => format!("«{at} 𝄞 {at}»{ending}"),
        2..4 => format!("}}{ending}"),
        4 => ending.to_owned(),
        _ => format!("let é{at} = \"𝕏\";{ending}"),
    };
    let text = format!("{}«end end»{ending}", (0..12).map(line).collect::<String>());
    let scratch = Scratch::with(&[("a", &text), ("closed", "closed\n")]);
    scratch.configure("permissions.allow = ['shell(*)']");
    let habit = rng.choice([Habit::Plain, Habit::Delays, Habit::ReportsLate, Habit::Formats]).unwrap();
    let encoding = ["utf-8", "utf-16", "utf-32"][rng.usize(..3)];
    let client = json!({
        "clientInfo": { "name": if habit == Habit::Delays { "Neovim" } else { "other" } },
        "capabilities": {
            "general": { "positionEncodings": [encoding] },
            "experimental": if habit == Habit::Formats { json!({ "pillion": {} }) } else { json!({}) },
        },
    });
    let mode = ["suggest", "auto-edit"][rng.usize(..2)];
    let mut play = Play {
        editor: start(&scratch, mode, &client, habit, text.clone()),
        other: None,
        other_prompts: false,
        last_request: 0,
        scratch: &scratch,
        users_text: rng.bool().then_some(text),
        rng,
        habit,
        // This draws no random number, which would give the rare seeds other sequences.
        cuts_edits_up: matches!(seed % 7, 3 | 6),
        session: Value::Null,
        mode,
        typed: Vec::new(),
        erased: Vec::new(),
        serial: 0,
        was_kept: false,
        log: vec![format!("seed {seed}, {mode}, {habit:?}, {client}")],
        client,
    };
    play.session = play.new_session();
    play.agent_edits();
    if has_two_editors {
        play.second_editor_joins();
    }
    for _ in 0..STEPS {
        match play.rng.u8(..if has_two_editors { 36 } else { 24 }) {
            0..5 => play.types(3),
            5..11 => play.agent_edits(),
            11..15 => play.decides(),
            15..17 => play.rewinds(),
            17 => play.editor.save("a"),
            18 => play.restarts(),
            19 => play.changes_mode(),
            20..23 => play.agent_runs_a_command(),
            23 => play.second_session_edits(),
            24..28 => play.other_editor_takes_over(),
            28..33 => play.other_editor_prompts(),
            _ => play.other_editor_drops_a_hunk(),
        }
        play.check("after a step");
    }
    play.decides_all_in_any_order();
    play.takes_everything_back();
}

fn start(scratch: &Scratch, mode: &str, client: &Value, habit: Habit, text: String) -> Editor {
    let mut editor = Editor::start_with(scratch, mode, client.clone());
    editor.open_with("a", text);
    editor.holds_edits = true;
    editor.delays_changes = habit == Habit::Delays;
    editor.reports_late = habit == Habit::ReportsLate;
    editor.formatter = (habit == Habit::Formats).then_some(format);
    editor
}

impl Drop for Play<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.log.join("\n"));
        }
    }
}

impl Play<'_> {
    fn text(&self) -> String {
        self.editor.text("a").to_owned()
    }

    fn note(&mut self, what: String) {
        self.log.push(format!("{what}\n    {:?}", self.text()));
    }

    #[track_caller]
    fn check(&mut self, when: &str) {
        let text = self.text();
        let wrong = |characters: &[char], count| {
            characters.iter().copied().find(|c| text.matches(*c).count() != count)
        };
        assert_eq!((wrong(&self.typed, 1), wrong(&self.erased, 0)), (None, None), "{when}: {text:?}");
    }

    /// Up to `most` keystrokes.
    fn types(&mut self, most: usize) {
        for _ in 0..self.rng.usize(..=most) {
            let text = self.text();
            if !self.typed.is_empty() && self.rng.u8(..8) == 0 && !self.other_prompts {
                let character = self.typed.swap_remove(self.rng.usize(..self.typed.len()));
                self.editor.replace("a", &character.to_string(), "");
                self.users_text.iter_mut().for_each(|text| text.retain(|other| other != character));
                self.erased.push(character);
                self.note(format!("erases {character}"));
                continue;
            }
            let character = self.new_character();
            let ending = if text.contains('\r') { "\r\n" } else { "\n" };
            let keys =
                [format!("{character}"), format!("{character}{ending}"), format!("{ending}{character}")];
            let keys = &keys[self.rng.usize(..6).saturating_sub(3)];
            let at = self.place_for(keys);
            self.editor.type_over("a", at..at, keys);
            self.typed.push(character);
            self.note(format!("types {keys:?}"));
        }
    }

    fn new_character(&self) -> char {
        char::from_u32(0x1F600 + (self.typed.len() + self.erased.len()) as u32).unwrap()
    }

    /// Picks where in the buffer these go, and puts them into `users_text`.
    fn place_for(&mut self, keys: &str) -> usize {
        let text = self.text();
        match &mut self.users_text {
            Some(users_text) => {
                let places = own_places(users_text);
                let which = self.rng.usize(..places.len());
                users_text.insert_str(places[which], keys);
                own_places(&text)[which]
            }
            None => self.rng.choice(places(&text).collect::<Vec<_>>()).unwrap(),
        }
    }

    /// Serves the editor until `is_over`. With `racing`, keystrokes get in before and after each edit.
    fn serve(&mut self, racing: bool, is_over: impl Fn(&Editor) -> bool) {
        let mut may_be_misplaced = false;
        loop {
            self.editor.until(|editor| is_over(editor) || !editor.held_edits.is_empty());
            let Some(request) = self.editor.held_edits.pop_front() else { return };
            // While an edit stands in the wrong place, nobody can say where a keystroke belongs.
            let racing = racing && !may_be_misplaced;
            if racing && self.rng.u8(..3) == 0 {
                self.types(2);
            }
            let before = self.text();
            may_be_misplaced = self.editor.reports_late && self.editor.has_unsent_changes();
            self.editor.reports_first = self.rng.bool() && !self.editor.reports_late;
            self.editor.cuts_edits_up = self.cuts_edits_up;
            self.editor.apply(&request);
            self.note(format!("gets {}", request["params"]["edit"]["documentChanges"][0]["edits"]));
            if may_be_misplaced {
                self.editor.flush();
                continue;
            }
            self.check("after an edit");
            if racing && self.text() != before && self.rng.u8(..12) == 0 {
                self.editor.undo();
                // Undoing a decision or a rewind leaves the agent's text in the file as the user's own.
                self.users_text = None;
                self.note("undoes it".to_owned());
            }
            if racing {
                self.types(1);
            }
            self.editor.flush();
        }
    }

    fn request(&mut self, racing: bool, method: &str, params: Value) -> Value {
        self.note(format!("{method} {params}"));
        self.editor.flush();
        let id = self.editor.wire.request(method, params);
        self.serve(racing, |editor| editor.wire.response(id).is_some());
        let response = self.editor.wire.response(id).unwrap().clone();
        self.log.push(format!(
            "    -> {:.300}",
            response["error"].to_string() + &response["result"]["kept"].to_string()
        ));
        response
    }

    fn new_session(&mut self) -> Value {
        let params = json!({ "cwd": self.scratch.project, "mcpServers": [] });
        self.request(false, "session/new", params)["result"]["sessionId"].clone()
    }

    fn resume(&mut self) {
        let params = json!({ "sessionId": self.session, "cwd": self.scratch.project });
        let response = self.request(false, "session/resume", params);
        assert!(response["error"].is_null(), "{response}");
    }

    fn begin_turn(&mut self, session: Value) -> u64 {
        self.editor.flush();
        let prompt = json!([{ "type": "text", "text": "go" }]);
        let sender = self.other.as_mut().filter(|_| self.other_prompts).unwrap_or(&mut self.editor);
        sender.wire.request("session/prompt", json!({ "sessionId": session, "prompt": prompt }))
    }

    fn end_turn(&mut self, racing: bool, prompt: u64) {
        let (model, last_request) = (&self.scratch.model, self.last_request);
        let other_prompts = self.other_prompts;
        self.serve(racing, |editor| {
            if other_prompts {
                model.requests().len() == last_request
            } else {
                editor.wire.response(prompt).is_some()
            }
        });
        let sender = self.other.as_mut().filter(|_| other_prompts).unwrap_or(&mut self.editor);
        sender.until(|sender| sender.wire.response(prompt).is_some());
        assert_eq!(sender.wire.response(prompt).unwrap()["result"]["stopReason"], "end_turn");
    }

    /// Runs a turn up to its last reply before `done`, which the model is then holding back.
    fn begin_held_turn<const COUNT: usize>(&mut self, replies: [Reply; COUNT]) -> u64 {
        let (scratch, asked) = (self.scratch, self.scratch.model.requests().len());
        self.last_request = asked + COUNT + 1;
        scratch.model.script(replies);
        let prompt = self.begin_turn(self.session.clone());
        self.serve(false, |_| scratch.model.requests().len() == asked + COUNT);
        prompt
    }

    /// The model reads, thinks while the user types, and then changes what it read.
    fn agent_edits(&mut self) {
        let (gate, mut rng, keeps_out) = (Gate::default(), self.rng.fork(), self.users_text.is_some());
        self.serial += 10;
        let (serial, held) = (self.serial, gate.clone());
        let change = Reply::given(move |request| {
            let lines = request.result().lines().filter_map(|line| line.split_once('\t'));
            change(&mut rng, &lines.map(|(_, line)| line).collect::<Vec<_>>(), serial, keeps_out)
                .held_by(&held)
        });
        let prompt = self.begin_held_turn([read("closed").call("read", json!({ "path": "a" })), change]);
        if self.rng.u8(..8) == 0 && !self.other_prompts {
            self.second_session_edits();
        }
        self.types(2);
        self.scratch.model.script([done()]);
        gate.open();
        self.end_turn(true, prompt);
        let request = self.scratch.model.last();
        let call = request.messages().iter().rev().find(|message| message["tool_calls"].is_array()).unwrap();
        self.note(format!("agent {}\n    -> {:?}", call["tool_calls"][0]["function"], request.result()));
    }

    /// The user saves, and types on while a command changes the saved file and two others.
    fn agent_runs_a_command(&mut self) {
        // A command would wait for the proposals.
        self.request(false, "_pillion/review/decide", json!({ "decision": "reject" }));
        self.editor.save("a");
        self.serial += 10;
        let (text, serial, gate) = (self.text(), self.serial, Gate::default());
        let starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).zip(1..);
        let free = starts.filter(|(at, _)| *at < text.len() && !is_own(&text[..*at]));
        let (_, line) = self.rng.choice(free.collect::<Vec<_>>()).unwrap();
        let ending = if text.contains('\r') { "\\r" } else { "" };
        let command =
            format!("sed -i '{line}i ran {serial}{ending}' a; echo {serial} | tee -a closed > made");
        let prompt = self.begin_held_turn([shell(&command).held_by(&gate)]);
        self.types(2);
        self.scratch.model.script([done()]);
        gate.open();
        self.end_turn(true, prompt);
        self.note(format!("runs {command}\n    -> {:?}", self.scratch.model.last().result()));
        assert_eq!(self.scratch.read("made"), format!("{serial}\n"));
    }

    /// Another session adds a character, which the user keeps. To the first session that is the user's own.
    fn second_session_edits(&mut self) {
        let formatter = self.editor.formatter.take();
        let (second, character, mut text) = (self.new_session(), self.new_character(), self.text());
        self.request(false, "session/set_mode", json!({ "sessionId": second, "modeId": "auto-edit" }));
        text.insert(self.place_for(&character.to_string()), character);
        self.scratch.model.script([read("a"), write("a", &text), done()]);
        let prompt = self.begin_turn(second.clone());
        self.end_turn(false, prompt);
        assert_eq!(self.text(), text, "{}", self.scratch.model.last().result());
        self.typed.push(character);
        self.request(false, "_pillion/review/decide", json!({ "sessionId": second, "decision": "keep" }));
        self.request(false, "session/close", json!({ "sessionId": second }));
        self.resume();
        self.editor.formatter = formatter;
    }

    fn decides(&mut self) {
        let hunks = self.editor.hunks("a");
        let Some(hunk) = self.rng.choice(&hunks) else { return };
        let verbs = if hunk["kind"] == "proposed" { ["accept", "reject"] } else { ["revert", "keep"] };
        let verb = verbs[self.rng.usize(..2)];
        self.was_kept |= ["accept", "keep"].contains(&verb);
        let chosen = if self.rng.u8(..4) == 0 { Value::Null } else { json!([hunk["id"]]) };
        self.log.push(format!("    of {hunk}"));
        let response =
            self.request(true, "_pillion/review/decide", json!({ "decision": verb, "hunks": chosen }));
        assert!(response["error"].is_null(), "{response}");
    }

    /// Returns the preview, if it was carried out.
    fn rewind(&mut self, racing: bool, to: Value, conversation: bool) -> Option<Value> {
        let preview = self.request(false, "_pillion/rewind/preview", to)["result"].clone();
        if racing {
            self.types(1);
        }
        let confirmed = self.request(
            racing,
            "_pillion/rewind/confirm",
            json!({ "id": preview["id"], "conversation": conversation }),
        );
        assert!(racing || confirmed["error"].is_null(), "{confirmed}");
        confirmed["error"].is_null().then_some(preview)
    }

    fn rewinds(&mut self) {
        let turns = self.editor.ask("_pillion/rewind/turns", json!({}))["turns"].as_array().unwrap().clone();
        // The first turn stays, so that there is always one to go back to the start by.
        let Some(turn) = self.rng.choice(&turns[1..]).map(|turn| turn["turn"].clone()) else { return };
        let (racing, conversation) = (self.rng.bool(), self.rng.bool());
        let before = self.text();
        self.was_kept = true;
        if self.rewind(racing, json!({ "turn": turn }), conversation).is_some() && self.rng.u8(..3) == 0 {
            self.rewind(racing, json!({ "undo": true }), conversation);
            assert!(racing || self.text() == before, "an undone rewind must leave {before:?}");
        }
    }

    /// The server goes and comes back, while the editor keeps its unsaved text.
    fn restarts(&mut self) {
        let summary = |hunks: Vec<Value>| -> Vec<_> {
            hunks
                .iter()
                .map(|hunk| format!("{} {} {}", hunk["range"], hunk["other"], hunk["conflicted"]))
                .collect()
        };
        let before = summary(self.editor.hunks("a"));
        self.editor.wire.close();
        self.editor = start(self.scratch, self.mode, &self.client, self.habit, self.text());
        self.resume();
        self.note("restarts".to_owned());
        assert_eq!(summary(self.editor.hunks("a")), before);
    }

    fn second_editor_joins(&mut self) {
        let mut other = start(self.scratch, self.mode, &self.client, self.habit, self.scratch.read("a"));
        other.ask("session/resume", json!({ "sessionId": self.session, "cwd": self.scratch.project }));
        self.other = Some(other);
    }

    /// The user saves, and goes on in the other editor, which loads the file anew.
    fn other_editor_takes_over(&mut self) {
        self.editor.save("a");
        self.editor.hunks("a");
        let text = self.text();
        std::mem::swap(&mut self.editor, self.other.as_mut().unwrap());
        if self.rng.bool() {
            self.editor.close("a");
            self.editor.open_with("a", text);
        } else {
            self.editor.type_over("a", 0..self.text().len(), &text);
        }
        self.note("turns to the other editor".to_owned());
        self.resume();
    }

    /// The edit must come to this editor, since it has unsaved text.
    fn other_editor_prompts(&mut self) {
        let character = self.new_character();
        let at = self.place_for(&character.to_string());
        self.editor.type_over("a", at..at, &character.to_string());
        self.typed.push(character);
        self.editor.hunks("a");
        self.note(format!("types {character}, and the other editor prompts"));
        self.other_prompts = true;
        self.agent_edits();
        self.other_prompts = false;
        self.resume();
    }

    fn other_editor_drops_a_hunk(&mut self) {
        let hunks = self.editor.hunks("a");
        let Some(hunk) = self.rng.choice(&hunks) else { return };
        let verb = if hunk["kind"] == "proposed" { "reject" } else { "keep" };
        self.was_kept |= verb == "keep";
        self.note(format!("the other editor says {verb} to {hunk}"));
        let decision = json!({ "decision": verb, "hunks": [hunk["id"]] });
        assert_eq!(self.other.as_mut().unwrap().ask("_pillion/review/decide", decision)["decided"], 1);
        assert!(self.editor.hunks("a").iter().all(|left| left["id"] != hunk["id"]));
        self.resume();
    }

    fn changes_mode(&mut self) {
        self.mode = if self.mode == "suggest" { "auto-edit" } else { "suggest" };
        self.request(false, "session/set_mode", json!({ "sessionId": self.session, "modeId": self.mode }));
    }

    /// Whatever the order, the outcome is the one that the hunks as listed make plain.
    fn decides_all_in_any_order(&mut self) {
        self.editor.formatter = None;
        let (hunks, mut expected) = (self.editor.hunks("a"), self.text());
        let span = |hunk: &Value| self.editor.span(&expected, &hunk["range"]);
        // A proposal that is built on an applied hunk depends on it.
        let is_under = |hunk: &Value| {
            let overlaps = |other: &Value| span(other)[0] < span(hunk)[1] && span(hunk)[0] < span(other)[1];
            hunk["kind"] == "applied"
                && hunks.iter().any(|other| other["kind"] == "proposed" && overlaps(other))
        };
        let may_swap = |hunk: &Value| hunk["conflicted"] == false && !is_under(hunk);
        let tosses: Vec<bool> = hunks.iter().map(|hunk| may_swap(hunk) && self.rng.bool()).collect();
        // The parts of one change are one decision, which the first part's toss makes.
        let swaps_with_its_parts = |at: usize| {
            let link = &hunks[at]["part"]["link"];
            let is_part =
                |other: &usize| *other == at || !link.is_null() && hunks[*other]["part"]["link"] == *link;
            let parts = Vec::from_iter((0..hunks.len()).filter(is_part));
            tosses[parts[0]] && parts.iter().all(|part| may_swap(&hunks[*part]))
        };
        let swaps = (0..hunks.len()).map(swaps_with_its_parts);
        let mut decisions: Vec<_> =
            hunks.iter().zip(swaps).map(|(hunk, swaps)| (span(hunk), hunk, swaps)).collect();
        decisions.sort_by_key(|(span, hunk, _)| (*span, hunk["kind"] == "proposed"));
        for ([start, end], hunk, _) in decisions.iter().rev().filter(|(.., swaps)| *swaps) {
            expected.replace_range(start..end, hunk["other"].as_str().unwrap());
        }
        self.log.push(format!("    of {}", json!(hunks)));
        // Half of the runs leave their hunks for "reject everything".
        if self.rng.bool() {
            return;
        }
        self.was_kept = true;
        self.rng.shuffle(&mut decisions);
        for (_, hunk, swaps) in decisions {
            let verb = [["keep", "revert"], ["reject", "accept"]][usize::from(hunk["kind"] == "proposed")]
                [usize::from(swaps)];
            self.request(false, "_pillion/review/decide", json!({ "decision": verb, "hunks": [hunk["id"]] }));
        }
        assert_eq!((self.text(), self.editor.hunks("a")), (expected, Vec::new()));
        self.check("after the decisions");
    }

    /// Rejecting and reverting do that by themselves, unless something was accepted or kept.
    fn takes_everything_back(&mut self) {
        let before = self.text();
        self.request(false, "_pillion/review/decide", json!({ "decision": "reject" }));
        assert_eq!(self.text(), before, "rejecting changes no text");
        self.request(false, "_pillion/review/decide", json!({ "decision": "revert" }));
        if self.was_kept {
            self.rewind(false, json!({ "turn": 1 }), false);
        }
        self.check("at the end");
        if let Some(users_text) = &self.users_text {
            assert_eq!((&self.text(), &*self.scratch.read("closed")), (users_text, "closed\n"));
            assert!(!self.scratch.path("made").exists());
        }
        // The server's copy of the buffer is the editor's.
        self.scratch.model.script([read("a"), done()]);
        let prompt = self.begin_turn(self.session.clone());
        self.end_turn(false, prompt);
        let numbered: String =
            self.text().lines().zip(1..).map(|(line, number)| format!("{number}\t{line}\n")).collect();
        let request = self.scratch.model.last();
        assert_eq!(request.result().split("[Conflict").next().unwrap(), numbered);
    }
}
