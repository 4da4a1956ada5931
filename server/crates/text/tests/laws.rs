//! The laws of diffs and hunks, on seeded random text.

use fastrand::Rng;
use pillion_text::{Edit, HunkId, HunkKind, Hunks, Rope, Span, apply_all, line_edits, lines};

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
            hunks.propose(&wanted);
            assert_eq!((hunks.view(), hunks.text().to_string()), (wanted, text.clone()), "seed {seed}");
        }
        let mut decisions: Vec<_> = hunks.iter().map(|hunk| (hunk.clone(), rng.bool())).collect();
        let accepted = decisions.iter().filter(|(_, accept)| *accept);
        let batch: Vec<_> = accepted.map(|(hunk, _)| Edit::new(hunk.span, &*hunk.other)).collect();
        rng.shuffle(&mut decisions);
        for (hunk, accept) in decisions {
            if accept {
                hunks.swap(&[hunk.id]);
            } else {
                hunks.remove(&[hunk.id]);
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
            file = apply_all(&file, &hunks.apply(&wanted));
            assert_eq!(file, wanted, "seed {seed}");
        }
        let batch = hunks.swap(&ids(&hunks, HunkKind::Applied));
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
            HunkKind::Proposed => drop(hunks.propose(&wanted)),
            HunkKind::Applied => drop(hunks.apply(&wanted)),
        }
        for _ in 0..6 {
            hunks.follow(&keystroke(rng, hunks.text()));
            let spans: Vec<_> = hunks.iter().map(|hunk| hunk.span).collect();
            assert!(spans.windows(2).all(|pair| pair[0].end <= pair[1].start), "seed {seed}");
        }
        let typed = hunks.text().to_string().matches('§').count();
        hunks.swap(&ids(&hunks, kind));
        assert_eq!(hunks.text().to_string().matches('§').count(), typed, "seed {seed}");
    }
}

#[test]
fn a_hunk_moves_with_typing_beside_it_and_conflicts_with_typing_in_it() {
    let mut hunks = Hunks::new(Rope::from_str("one\ntwo\nthree\n"));
    hunks.propose("one\nTWO\nthree\n");
    let mut check = |start, end, typed: &str, view: &str| {
        hunks.follow(&Edit::new(Span::new(start, end), typed));
        assert_eq!(hunks.view(), view);
    };
    check(3, 3, "\nabove", "one\nabove\nTWO\nthree\n");
    check(13, 13, "\nbelow", "one\nabove\nTWO\nbelow\nthree\n");
    check(10, 10, "x", "one\nabove\nxtwo\nbelow\nthree\n");
    check(10, 11, "", "one\nabove\nTWO\nbelow\nthree\n");
}
