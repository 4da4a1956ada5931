//! The words for calls, tasks, approvals and other waits, the same in every editor.

use pillion_config::Project;
use pillion_engine::Session;
use pillion_process::Task;
use pillion_protocol::{
    Answer, Approval, CallKind, Card, EndedTask, Ending, LastRun, Outcome, PlanStatus, PlanStep, Question,
    TaskState, TaskStatus, TurnStatus, dollars,
};
use pillion_text::{exactly, one_line};

const MOST_SHOWN_CHARACTERS: usize = 128 << 10;
const ON_TRIALS: &str = "A trial runs on the proposals, with no network. Your files stay as they are, and what it changes is proposed too.";

/// What the call waits for, if there is more to say than that it needs approval.
pub fn waiting_for(question: &Question) -> Option<String> {
    match question {
        Question::Permission { why, .. } => why.clone(),
        Question::Trust(_) | Question::Spending { .. } | Question::Choice { .. } => None,
        Question::Undecided { files, .. } if question.offers_trial() => {
            Some(format!("try it or first review {}", files.join(", ")))
        }
        Question::Undecided { files, .. } => Some(format!("first review {}", files.join(", "))),
        Question::Unsaved { files } => Some(format!("first save {}", files.join(", "))),
    }
}

/// One line that says what waits, and for what.
pub fn approval_line(approval: &Approval) -> String {
    match (waiting_for(&approval.question), &approval.question) {
        (_, Question::Trust(_)) => format!("Trust? {}", approval.card.title),
        (_, Question::Spending { more }) => format!("Spend {} more? {}", dollars(*more), approval.card.title),
        (_, Question::Choice { .. }) => format!("Question: {}", approval.card.title),
        (None, _) => format!("Allow? {}", approval.card.title),
        (Some(why), Question::Permission { .. }) => format!("Allow ({why})? {}", approval.card.title),
        (Some(first), _) => format!("Waiting, {first}: {}", approval.card.title),
    }
}

/// An answer's name. `Always` shows the rules that it would save.
pub fn answer_label(answer: &Answer, question: &Question) -> String {
    match (answer, question) {
        (Answer::Always | Answer::AlwaysExactly, _) => {
            format!("Always allow {}", question.rules_saved_by(answer).join(", "))
        }
        (Answer::Once, Question::Permission { once_lasts: true, .. }) => "Allow for this session".to_owned(),
        (Answer::Once, Question::Permission { why: Some(why), .. }) => format!("Allow once ({why})"),
        (Answer::Once, Question::Spending { more }) => format!("Spend {} more", dollars(*more)),
        (Answer::Deny { .. }, Question::Spending { .. }) => "Stop here".to_owned(),
        (Answer::Deny { .. }, Question::Choice { refusal, .. }) => (*refusal).to_owned(),
        (Answer::Chosen(option), _) => option.clone(),
        (Answer::Once, _) => "Allow once".to_owned(),
        (Answer::Try, _) => "Try on the proposals".to_owned(),
        (Answer::AlwaysTry, _) => "Always try".to_owned(),
        (Answer::AcceptAllAndRun, _) => "Accept all and run".to_owned(),
        (Answer::SaveAndRun, _) => "Save and run".to_owned(),
        (Answer::RunAsIs, _) => "Run as is".to_owned(),
        (Answer::Trust, _) => "Trust".to_owned(),
        (Answer::Deny { .. } | Answer::Nobody { .. }, _) => "Deny".to_owned(),
    }
}

/// Markdown for all that a title has no room for: the whole command or input, and where it would run.
pub fn details(approval: &Approval) -> Vec<String> {
    let shell = approval.shell.language();
    let fields = [("command", shell), ("input", shell), ("code", "python")].into_iter();
    let shown = |(name, language)| {
        Some(fenced(language, &exactly(approval.card.input[name].as_str()?, MOST_SHOWN_CHARACTERS)))
    };
    let mut details: Vec<_> =
        fields.filter(|_| approval.card.kind == CallKind::Execute).filter_map(shown).collect();
    match &approval.question {
        Question::Permission { facts, .. } if !facts.is_empty() => details.push(fenced("", &facts.join("\n"))),
        question if question.offers_trial() => details.push(ON_TRIALS.to_owned()),
        Question::Trust(project) if project.text.is_empty() && project.others.is_empty() => {
            details.push(format!("The model will follow them.\n\n{}", project_settings(project)));
        }
        Question::Trust(project) => details.push(format!(
            "They can run commands outside the sandbox, allow others, and choose where your code and keys go.\n\n{}",
            project_settings(project)
        )),
        // The title holds only one short line of the question.
        Question::Choice { .. } => {
            let whole = approval.card.input["question"].as_str().filter(|whole| *whole != approval.card.title);
            details.extend(whole.map(|whole| fenced("", &exactly(whole, MOST_SHOWN_CHARACTERS))));
        }
        _ => {}
    }
    details
}

/// Markdown for all that trusting a project covers.
pub fn project_settings(project: &Project) -> String {
    let text = project.problem.clone().unwrap_or(pillion_text::to_lf(&project.text).to_string());
    let skills = project.skills.iter().map(|folder| format!("the skills in {folder}"));
    let roles = project.roles.iter().map(|folder| format!("the roles in {folder}"));
    let others =
        project.others.iter().filter(|name| *name != ".mcp.json").map(|name| name.escape_debug().to_string());
    let own = (!text.is_empty()).then(|| ".pillion/config.toml".to_owned());
    let names = own.into_iter().chain(others).chain(skills).chain(roles).collect::<Vec<_>>().join("\n# and ");
    let settings =
        (!names.is_empty()).then(|| fenced("toml", &exactly(&format!("# {names}\n{text}"), usize::MAX)));
    let mcp = project.mcp.as_ref().map(|text| {
        fenced("json", &exactly(&format!("// .mcp.json\n{}", pillion_text::to_lf(text)), usize::MAX))
    });
    settings.into_iter().chain(mcp).collect::<Vec<_>>().join("\n")
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn waiting_for_agents(session: &Session) -> String {
    let running = session.agents().into_iter().filter(|agent| agent.is_running);
    awaited_agents(&Vec::from_iter(running.map(|agent| agent.name)))
}

pub fn awaited_agents(agents: &[String]) -> String {
    match agents {
        [] => "Waiting for the subagents".to_owned(),
        [name] => format!("Waiting for the subagent {name}"),
        names => format!("Waiting for the subagents {}", names.join(", ")),
    }
}

pub fn call_line(card: &Card, outcome: &Outcome) -> String {
    let mark = if outcome.status.went_well() { '✓' } else { '✗' };
    match outcome.gist.as_str() {
        "" => format!("{mark} {}", card.title),
        gist if card.tool == "ask" && card.title.ends_with('?') => format!("{mark} {} {gist}", card.title),
        gist => format!("{mark} {}: {gist}", card.title),
    }
}

pub fn step_line(step: &PlanStep) -> String {
    let mark = match step.status {
        PlanStatus::Pending => ' ',
        PlanStatus::InProgress => '>',
        PlanStatus::Completed => 'x',
    };
    format!("[{mark}] {}", step.content)
}

/// A `!command`'s line and all of its output.
pub fn own_command_output(card: &Card, outcome: &Outcome) -> String {
    let output = Some(&outcome.text).filter(|text| !text.trim().is_empty());
    call_line(card, outcome) + &output.map(|text| format!("\n{}", fenced("", text))).unwrap_or_default()
}

/// The output to show as a task ends: all of it if the user started the task, and otherwise the last lines of one
/// that has failed.
pub fn final_output(task: &EndedTask) -> String {
    let has_failed = task.status.state == TaskState::Exited && task.status.exit_code != Some(0);
    match (task.origin.is_users, has_failed) {
        (true, _) => last_lines(&task.last_output, usize::MAX),
        (false, true) => last_lines(&task.last_output, 10),
        (false, false) => String::new(),
    }
}

pub fn last_lines(output: &str, count: usize) -> String {
    let lines: Vec<_> = output.lines().collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}

pub fn task_line(task: &Task) -> String {
    status_line(&task.id, &task.command, task.status())
}

pub fn ended_task_line(task: &EndedTask) -> String {
    status_line(&task.id, &task.command, task.status)
}

fn status_line(id: &str, command: &str, status: TaskStatus) -> String {
    format!("Task {id} (`{}`) {status}.", one_line(command, 60))
}

/// How a trial ended, and whether that still says anything about the text under review.
pub fn last_run_line(run: &LastRun) -> String {
    let command = code_span(&one_line(&run.command, 60));
    let status = TaskStatus { leftovers: false, ..run.status };
    let result = match run.has_passed() {
        Some(true) => "passed".to_owned(),
        Some(false) => status.to_string(),
        None => "ran".to_owned(),
    };
    let line = match (run.is_current, run.has_changed_files) {
        (false, _) => format!("The text has changed since {command} {result}."),
        (true, false) if run.has_passed().is_none() => {
            format!("On this text, {command} ran, but its exit code does not tell how it went.")
        }
        (true, false) => format!("On this text, {command} {result}."),
        (true, true) => format!("{command} {result}, and left this text."),
    };
    match run.is_current && run.had_left_out {
        true => format!("{line} It also had changes that no proposal holds."),
        false => line,
    }
}

/// Why a turn ended, unless it simply finished.
pub fn ending_line(ending: &Ending) -> Option<String> {
    ending
        .message
        .clone()
        .or_else(|| (ending.status == TurnStatus::Cancelled).then(|| "Cancelled.".to_owned()))
}

fn most_backticks(text: &str) -> usize {
    text.split(|character| character != '`').map(str::len).max().unwrap_or(0)
}

/// Inline code that nothing in `line` can close.
pub fn code_span(line: &str) -> String {
    match most_backticks(line) {
        0 => format!("`{line}`"),
        longest => format!("{0} {line} {0}", "`".repeat(longest + 1)),
    }
}

/// A code block that nothing in `text` can close.
pub fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat(most_backticks(text).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end_matches('\n'))
}

pub const OFFER_TO_CONTINUE: &str = "The last turn was interrupted. /continue goes on with it.";

/// Tells of the messages that waited for a turn which was interrupted. `None` if there are none.
pub fn unsent_messages(session: &Session) -> Option<String> {
    let held = session.queued().into_iter().filter(|queued| queued.is_held);
    let texts = Vec::from_iter(held.map(|queued| queued.text));
    (!texts.is_empty())
        .then(|| format!("Not sent, since the turn was interrupted:\n\n{}", texts.join("\n\n")))
}
