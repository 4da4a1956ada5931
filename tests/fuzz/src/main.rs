//! Fuzzes the parser that `PILLION_PARSER` names.
#![no_main]

use std::sync::LazyLock;

use pillion_fuzz::{CHECKS, Check};

static CHECK: LazyLock<Check> = LazyLock::new(|| {
    let wanted = std::env::var("PILLION_PARSER").unwrap_or_default();
    CHECKS.iter().find(|(name, _)| *name == wanted).expect("PILLION_PARSER names a folder of `inputs`").1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| CHECK(input));
