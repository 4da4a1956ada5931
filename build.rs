//! Lays a release binary out for a quick and light start, on Linux with its usual linker.
//!
//! The system maps code 64 KiB at a time, so the functions of a start, scattered, would bring in half of the
//! binary. `server/start.ld` puts them side by side. A name in it that is out of date only loses its place.

use std::env::var;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=server/start.ld");
    let is = |name, value: &str| var(name).is_ok_and(|found| found == value);
    // Not every linker reads such a script.
    let has_own_linker = var("RUSTC_LINKER").is_ok()
        || var("CARGO_ENCODED_RUSTFLAGS").is_ok_and(|flags| flags.contains("link"));
    let is_usual =
        is("HOST", "x86_64-unknown-linux-gnu") && is("TARGET", "x86_64-unknown-linux-gnu") && !has_own_linker;
    if !is("PROFILE", "release") || !is_usual {
        return;
    }
    println!("cargo::rustc-link-arg-bins=-T{}/server/start.ld", env!("CARGO_MANIFEST_DIR"));
    // Unpacked, over a megabyte of relocations is read at every start.
    if glibc_minor_version().is_some_and(|minor| minor >= 36) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}

fn glibc_minor_version() -> Option<u32> {
    let printed =
        String::from_utf8(Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout).ok()?;
    printed.trim().strip_prefix("glibc 2.")?.split('.').next()?.parse().ok()
}
