//! Seeded sequences of typing, agent edits, commands that write, decisions, undo, restarts, rewinds and the
//! work of a second session. They run through the real binary, and an editor that delays and reorders as the
//! real ones do, formats as it saves, or reports its typing late. Each seed is also run with a second editor
//! on the session, which sends prompts, decides hunks and takes over the typing.
//!
//! Every keystroke types a character that no other does, so losing or doubling one shows at once.
//! `PILLION_SEEDS=FROM..TO` runs other seeds than the quick slice.

mod model;
mod play;
mod stretches;

use std::ops::Range;

use self::play::run;

const QUICK_SLICE: Range<u64> = 0..48;

#[test]
fn no_interleaving_loses_or_doubles_a_keystroke() {
    check_seeds(chosen_seeds(), false);
}

#[test]
fn no_interleaving_of_two_editors_does() {
    check_seeds(chosen_seeds(), true);
}

fn chosen_seeds() -> Range<u64> {
    std::env::var("PILLION_SEEDS").map_or(QUICK_SLICE, |seeds| {
        let (from, to) = seeds.split_once("..").expect("PILLION_SEEDS is FROM..TO");
        from.parse().unwrap()..to.parse().unwrap()
    })
}

/// Each of these has met a fault that few seeds do.
#[test]
fn nor_do_the_rare_ones() {
    check_seeds([1313, 1484, 1785, 1968, 2763, 2878, 3414, 8465, 9121], false);
    check_seeds([116, 146, 611, 838], true);
}

fn check_seeds(seeds: impl IntoIterator<Item = u64>, has_two_editors: bool) {
    let fails = |&seed: &u64| std::panic::catch_unwind(|| run(seed, has_two_editors)).is_err();
    assert_eq!(Vec::from_iter(seeds.into_iter().filter(fails).take(5)), [0; 0], "these seeds failed");
}
