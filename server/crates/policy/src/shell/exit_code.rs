//! Tells whether a line's exit code is that of the programs in it, which it is not in `cargo test | tail`.

use pillion_protocol::ShellKind;
use tree_sitter::Node;

use super::candidates::{Candidates, DEEPEST_SYNTAX, SHELLS, children, is_one_of, syntax_of, words};
use super::read_only::{leading_cd, plain_commands};

/// The commands that only prepare the shell for the next one.
const PREPARING: &str = ". export set source";

/// Whether the line fails whenever a program in it does. The plain utilities do not count.
pub(crate) fn shows_failures(shell: ShellKind, line: &str) -> bool {
    if shell == ShellKind::Bash {
        return script_shows_failures(line, 0);
    }
    // For the other shells, this is known only of plain commands that are joined by `&&`.
    let line = leading_cd(shell, line).map_or(line, |(_, rest)| rest).trim();
    plain_commands(shell, line).is_some()
        && !line.replace("&&", "").replace(">&", "").contains(['|', ';', '&', '\n'])
}

fn script_shows_failures(line: &str, depth: usize) -> bool {
    syntax_of(line).is_some_and(|tree| !tree.root_node().has_error() && shows(tree.root_node(), line, depth))
}

fn shows(node: Node<'_>, line: &str, depth: usize) -> bool {
    if depth > DEEPEST_SYNTAX {
        return false;
    }
    let is_plain = |part: &Node<'_>| {
        let text = &line[part.byte_range()];
        let only_prepares = matches!(part.kind(), "command" | "declaration_command")
            && text.split(' ').next().is_some_and(|program| is_one_of(PREPARING, program));
        only_prepares || !Candidates::of(text).runs_other_programs()
    };
    let part_shows = |part: &Node<'_>| shows(*part, line, depth + 1);
    let has_token = |token: &str| node.children(&mut node.walk()).any(|child| child.kind() == token);
    let mut parts = children(node);
    parts.retain(|part| part.kind() != "comment");
    let all_show = || parts.iter().all(part_shows);
    let only_the_last_counts =
        || parts.split_last().is_none_or(|(last, before)| before.iter().all(is_plain) && part_shows(last));
    match node.kind() {
        "list" if has_token("&&") => all_show(),
        "pipeline" if line.starts_with("set -") && line.contains("o pipefail") && !line.contains("set +") => {
            all_show()
        }
        "program" | "subshell" | "compound_statement" | "list" | "pipeline" => {
            !has_token("&") && only_the_last_counts()
        }
        // What follows the start of a here-document on its line is a part of the redirect.
        "redirected_statement" => parts.iter().all(|part| match part.kind() {
            "heredoc_redirect" => children(*part).iter().all(|inner| inner.kind().starts_with("heredoc")),
            kind => kind.ends_with("redirect") || part_shows(part),
        }),
        "command" => match words(node, line).as_slice() {
            [shell, flag, script, ..] if is_one_of(SHELLS, shell) && flag.ends_with('c') => {
                script_shows_failures(script, depth + 1)
            }
            _ => true,
        },
        _ => is_plain(&node),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_shows_a_failure_only_if_nothing_takes_its_exit_code() {
        let showing = [
            "cargo test",
            "cd sub && make 2>&1 && ./run > out",
            "cd sub; A=1 pytest -k 'a | b'",
            "source venv/bin/activate; export A=1; pytest",
            "echo 1 | ./run",
            "set -o pipefail; pytest | tail",
            "python3 - <<'END'\nprint(1 | 2)\nEND",
            "bash -c 'make && ./run' # both",
        ];
        let hiding = [
            "cargo test 2>&1 | tail -20",
            "cd sub && pytest | grep FAILED",
            "pytest; echo $?",
            "pytest || true",
            "make\n./run",
            "set -e; make && ./run; echo done",
            "pytest &",
            "! pytest",
            "(pytest | head) && echo done",
            "bash -c 'pytest | tail'",
            "python3 - <<'END' | tail\nprint(1)\nEND",
            "for name in a b; do pytest $name; done",
        ];
        showing.iter().for_each(|line| assert!(shows_failures(ShellKind::Bash, line), "{line}"));
        hiding.iter().for_each(|line| assert!(!shows_failures(ShellKind::Bash, line), "{line}"));
    }
}
