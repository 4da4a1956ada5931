//! The laws of diffs and hunks, on seeded random text.

use std::collections::HashMap;

use fastrand::Rng;
use pillion_text::{Edit, EditShape, HunkId, HunkKind, Hunks, Rope, Span, apply_all, line_edits, lines};

const SEEDS: u64 = 400;

fn random_text(rng: &mut Rng) -> String {
    let lines = ["a\n", "b\n", "\n", "}\n", "😀é\n", "crlf\r\n", "let x = 1;\n"];
    let text: String = (0..rng.usize(..14)).map(|_| lines[rng.usize(..lines.len())]).collect();
    if rng.u8(..4) == 0 { text + "end" } else { text }
}

fn mutated(rng: &mut Rng, text: &str) -> String {
    let mut result = String::new();
    for line in lines(text) {
        match rng.u8(..8) {
            0 => {}
            1 => result += "agent\n",
            2 => result += &format!("added\n{line}"),
            _ => result += line,
        }
    }
    result
}

fn ids(hunks: &Hunks, kind: HunkKind) -> Vec<HunkId> {
    hunks.iter().filter(|hunk| hunk.kind == kind && !hunk.conflicted).map(|hunk| hunk.id).collect()
}

fn propose(hunks: &mut Hunks, wanted: &str) {
    hunks.propose(&line_edits(&hunks.view(), wanted), 1);
}

fn apply(hunks: &mut Hunks, wanted: &str) -> Vec<Edit> {
    hunks.apply(&line_edits(&hunks.view(), wanted), 1)
}

fn keystroke(rng: &mut Rng, text: &Rope) -> Edit {
    let start = rng.usize(..=text.len_chars());
    let end = (start + [0, 0, 1, 6][rng.usize(..4)]).min(text.len_chars());
    Edit::new(
        Span::new(text.char_to_byte(start), text.char_to_byte(end)),
        ["§", "§\n", "\n", ""][rng.usize(..4)],
    )
}

#[test]
fn a_diff_applies() {
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let (old, new) = (random_text(rng), random_text(rng));
        assert_eq!(apply_all(&old, &line_edits(&old, &new)), new, "seed {seed}");
    }
}

#[test]
fn the_order_of_decisions_does_not_matter() {
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let text = random_text(rng);
        let mut hunks = Hunks::new(Rope::from_str(&text));
        for _ in 0..2 {
            let wanted = mutated(rng, &hunks.view());
            propose(&mut hunks, &wanted);
            assert_eq!((hunks.view(), hunks.text().to_string()), (wanted, text.clone()), "seed {seed}");
        }
        let mut decisions: Vec<_> = hunks.iter().map(|hunk| (hunk.clone(), rng.bool())).collect();
        let accepted = decisions.iter().filter(|(_, accept)| *accept);
        let batch: Vec<_> = accepted.map(|(hunk, _)| Edit::new(hunk.span, &*hunk.other)).collect();
        rng.shuffle(&mut decisions);
        for (hunk, accept) in decisions {
            if accept {
                hunks.swap(hunk.kind, &[hunk.id]);
            } else {
                hunks.remove(|other| other.id == hunk.id);
            }
        }
        assert_eq!(hunks.text().to_string(), apply_all(&text, &batch), "seed {seed}");
    }
}

#[test]
fn reverting_every_applied_hunk_restores_the_text() {
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let text = random_text(rng);
        let (mut hunks, mut file) = (Hunks::new(Rope::from_str(&text)), text.clone());
        for _ in 0..3 {
            let wanted = mutated(rng, &file);
            file = apply_all(&file, &apply(&mut hunks, &wanted));
            assert_eq!(file, wanted, "seed {seed}");
        }
        let batch = hunks.swap(HunkKind::Applied, &ids(&hunks, HunkKind::Applied));
        assert_eq!(apply_all(&file, &batch), text, "seed {seed}");
    }
}

#[test]
fn swapping_never_removes_what_the_user_typed() {
    for seed in 0..SEEDS * 5 {
        let rng = &mut Rng::with_seed(seed);
        let mut hunks = Hunks::new(Rope::from_str(&random_text(rng)));
        let kind = if rng.bool() { HunkKind::Proposed } else { HunkKind::Applied };
        let wanted = mutated(rng, &hunks.view());
        match kind {
            HunkKind::Proposed => propose(&mut hunks, &wanted),
            HunkKind::Applied => drop(apply(&mut hunks, &wanted)),
        }
        for _ in 0..6 {
            hunks.follow(&keystroke(rng, hunks.text()));
            let spans: Vec<_> = hunks.iter().map(|hunk| hunk.span).collect();
            assert!(spans.windows(2).all(|pair| pair[0].end <= pair[1].start), "seed {seed}");
        }
        let typed = hunks.text().to_string().matches('§').count();
        hunks.swap(kind, &ids(&hunks, kind));
        assert_eq!(hunks.text().to_string().matches('§').count(), typed, "seed {seed}");
    }
}

#[test]
fn a_hunk_moves_with_typing_beside_it_and_conflicts_with_typing_in_it() {
    let mut hunks = Hunks::new(Rope::from_str("one\ntwo\nthree\n"));
    propose(&mut hunks, "one\nTWO\nthree\n");
    let mut check = |start, end, typed: &str, view: &str| {
        hunks.follow(&Edit::new(Span::new(start, end), typed));
        assert_eq!(hunks.view(), view);
    };
    check(3, 3, "\nabove", "one\nabove\nTWO\nthree\n");
    check(13, 13, "\nbelow", "one\nabove\nTWO\nbelow\nthree\n");
    check(10, 10, "x", "one\nabove\nxtwo\nbelow\nthree\n");
    check(10, 11, "", "one\nabove\nTWO\nbelow\nthree\n");
}

#[test]
fn an_edit_does_what_was_wanted_whatever_the_review_holds() {
    for seed in 0..SEEDS * 5 {
        let rng = &mut Rng::with_seed(seed);
        let mut hunks = Hunks::new(Rope::from_str(&random_text(rng)));
        for _ in 0..8 {
            let (text, view) = (hunks.text().to_string(), hunks.view());
            let wanted = mutated(rng, &view);
            let batch = line_edits(&view, &wanted);
            let landed = match rng.u8(..6) {
                0 | 1 => hunks.apply(&batch, 1),
                2 => {
                    hunks.propose(&batch, 1);
                    Vec::new()
                }
                3 => {
                    hunks.propose_together(Edit::new(Span::new(0, view.len()), &wanted), 1);
                    assert!(ids(&hunks, HunkKind::Proposed).len() <= 1, "seed {seed}");
                    Vec::new()
                }
                _ => {
                    hunks.follow(&keystroke(rng, hunks.text()));
                    continue;
                }
            };
            assert_eq!(
                (hunks.view(), hunks.text().to_string()),
                (wanted, apply_all(&text, &landed)),
                "seed {seed}"
            );
            assert!(
                Hunks::restored(hunks.text().clone(), hunks.iter().cloned().collect()).is_some(),
                "seed {seed}: {hunks:?}"
            );
        }
    }
}

#[test]
fn an_undo_settles_its_hunk_wherever_the_editor_says_that_it_was() {
    let text = "a\n}\nb\n}\nend\n";
    for (at, lines) in [(4, "b\n}\n"), (2, "}\nb\n"), (3, "\nb\n}")] {
        let mut hunks = Hunks::new(Rope::from_str(text));
        apply(&mut hunks, "a\n}\nend\n");
        hunks.follow(&Edit::new(Span::at(at), lines));
        assert!(hunks.text() == text && hunks.is_empty(), "{hunks:?}");
    }
}

#[test]
fn a_hunk_at_the_end_never_runs_into_a_line_typed_after_it() {
    let mut hunks = Hunks::new(Rope::from_str("a\nend"));
    propose(&mut hunks, "a\nEND");
    hunks.follow(&Edit::new(Span::at(5), "\nmine"));
    assert_eq!(hunks.view(), "a\nEND\nmine");
}

/// For each hunk of a whole-file write, the index of the first hunk that it is linked with.
fn decisions_of(old: &str, new: &str) -> Vec<usize> {
    let found = [HunkKind::Proposed, HunkKind::Applied].map(|kind| {
        let before = Hunks::new(Rope::from_str(old));
        let mut hunks = before.clone();
        match kind {
            HunkKind::Proposed => propose(&mut hunks, new),
            HunkKind::Applied => drop(apply(&mut hunks, new)),
        }
        hunks.link_parts(kind, &before, EditShape::WholeFile);
        let mut first = HashMap::new();
        let numbered = hunks.iter().enumerate();
        Vec::from_iter(
            numbered.map(|(at, hunk)| hunk.link.map_or(at, |link| *first.entry(link).or_insert(at))),
        )
    });
    assert_eq!(found[0], found[1], "proposed and applied hunks are linked alike");
    found[0].clone()
}

#[test]
fn parts_that_need_each_other_are_linked() {
    for (old, new, expected) in [
        ("a\nb\nc\nd\ne\n", "if (x) {\na\nB\nc\n}\nd\nE\n", &[0, 1, 0, 3][..]),
        ("f(\na\n)\nb\nif x then\nc\nend\n", "a\nb\nc\n", &[0, 0, 2, 2]),
        ("a\nb\n", "<div>\na\n</div>\nb\n<br/>\n", &[0, 0, 2]),
        ("a()\n\nb()\n\nc()\n", "with lock:\n  a()\n\n  b()\n\nc(1)\n", &[0, 0, 2]),
        ("moved()\na\nb\nc\n", "a\nb\nc\nmoved()\n", &[0, 0]),
        ("import os\na\nb\nc\nd\n", "import os\nimport re\na\nB\nc\nre.sub()\n", &[0, 1, 0]),
        ("let old = 1;\na\nshow(old);\n", "let new = 1;\na\nshow(new);\n", &[0, 0]),
        ("fn unused() {}\na\nunused();\nb\n", "a\nb\n", &[0, 0]),
    ] {
        assert_eq!(decisions_of(old, new), expected, "{new}");
    }
}

#[test]
fn parts_that_stand_alone_are_not() {
    for (old, new) in [
        ("let x = 1;\na\nshow(x);\n", "let x = 2;\na\nprint(x);\n"),
        ("a\nb\nc\n", "log(\"(\");\nb\nlog(')');\n"),
        ("a\nb\nlet c: Vec<T>;\n", "let d: Box<T>;\nb\nc\n"),
        ("a\nb\nif c: return\n", "if a: return\nb\nc\n"),
        ("a\nb\nc\n", "let item = 1;\nb\nlet item = 2;\n"),
    ] {
        assert_eq!(decisions_of(old, new), [0, 1], "{new}");
    }
}

#[test]
fn ten_thousand_nested_parts_are_linked_in_pairs() {
    let line = |at: usize| format!("line {at}\n");
    let old: String = (0..10_000).map(line).collect();
    let new: String =
        (0..10_000).map(|at| format!("{}\n{}", if at < 5000 { "{" } else { "}" }, line(at))).collect();
    assert!(decisions_of(&old, &new).into_iter().eq((0..5000).chain((0..5000).rev())));
}

#[test]
fn an_edit_that_joins_parts_of_two_changes_makes_them_one() {
    let mut hunks = Hunks::new(Rope::from_str("a\nb\nc\n"));
    for wanted in ["{\na\n}\nb\n(\nc\n)\n", "{\na\n}\nB\n(\nc\n)\n"] {
        let before = hunks.clone();
        propose(&mut hunks, wanted);
        hunks.link_parts(HunkKind::Proposed, &before, EditShape::WholeFile);
    }
    assert_eq!(Vec::from_iter(hunks.linked_parts().values().map(|part| part.count)), [3, 3, 3]);
}
