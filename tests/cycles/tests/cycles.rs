//! The check on the server's source, and on small made-up crates.

use std::path::Path;

use pillion_cycles::{Cycle, Error, cycles_in_crate, server_crates};

#[test]
fn no_modules_of_the_server_form_a_cycle() {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap();
    let roots = server_crates(repository).unwrap();
    assert!(roots.len() > 1, "the crates were not found");
    let cycles = roots.iter().flat_map(|root| cycles_in_crate(root).unwrap());
    let report: String = cycles.map(|cycle| format!("\n{cycle}")).collect();
    assert!(report.is_empty(), "{report}\nMove what both sides need into a module of its own.");
}

fn check(files: &[(&str, &str)]) -> Result<Vec<Cycle>, Error> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let file = folder.path().join(name);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, text).unwrap();
    }
    cycles_in_crate(&folder.path().join("lib.rs"))
}

/// The members of each cycle in a crate of one file.
fn cycles_of(source: &str) -> Vec<String> {
    check(&[("lib.rs", source)]).unwrap().iter().map(|cycle| cycle.members().join(" ")).collect()
}

#[test]
fn a_cycle_is_reported_with_the_lines_that_make_it() {
    let cycles = check(&[
        ("lib.rs", "mod a; mod b; #[path = \"other.rs\"] mod c; mod bystander;"),
        ("a.rs", "mod inner; pub struct A;"),
        ("a/inner.rs", "\nuse crate::b::B;"),
        ("b/mod.rs", "\n\npub struct B(super::c::C);"),
        ("other.rs", "pub struct C(crate::a::A);"),
        ("bystander.rs", "use crate::a::A;"),
    ])
    .unwrap();
    let [cycle] = &cycles[..] else { panic!("{} cycles", cycles.len()) };
    let report = cycle.to_string();
    for part in ["lib.rs: a, b, c\n", "a -> b", "a/inner.rs:2: crate::b::B", "b/mod.rs:3: super::c::C"] {
        assert!(report.contains(part), "no {part:?} in {report}");
    }
    assert!(!report.contains("bystander"), "{report}");
}

#[test]
fn every_way_of_naming_a_sibling_counts() {
    for user in [
        "use crate::a::A;",
        "use super::a::{self as first}; fn f() { first::A::new(); }",
        "use crate::Renamed;",
        "use crate::*; fn f(_: Renamed) {}",
        "use crate::a::*; impl A {}",
        "fn f() { use crate::a::A; }",
        "fn f() { println!(\"{}\", crate::a::A::NAME); }",
        "fn f() -> Vec<crate::a::A> {}",
        "fn f() { crate::a(); }",
        "#[error(\"{}\", crate::a::A)] struct E;",
        "#[cfg(not(test))] use crate::a::A;",
    ] {
        let source = format!(
            "pub use a::{{A as Renamed, a}};
             mod a {{ pub struct A(crate::b::B); pub fn a() {{}} }}
             mod b {{ pub struct B; {user} }}"
        );
        assert_eq!(cycles_of(&source), ["a b"], "{user}");
    }
}

#[test]
fn tests_comments_and_like_names_do_not_count() {
    for bystander in [
        "#[cfg(test)] mod tests { use crate::a::A; }",
        "#[cfg(test)] mod has_no_file;",
        "#[cfg(all(test, unix))] use crate::a::A;",
        "impl B { #[cfg(test)] fn f(_: crate::a::A) {} }",
        "/** See [`crate::a::A`]. */ fn f() {}",
        "use other_crate::a::A; fn f(_: A) {}",
        "use crate::*; fn f(a: u8) -> u8 { a }",
        "use crate::a::*; struct A; fn f(_: A) {}",
    ] {
        let source = format!("mod a {{ pub struct A(crate::b::B); }} mod b {{ pub struct B; {bystander} }}");
        assert_eq!(cycles_of(&source), [""; 0], "{bystander}");
    }
}

#[test]
fn a_child_may_use_its_ancestor_only_if_the_ancestor_does_not_use_it() {
    let child = "mod child { pub struct Part; mod deep { use crate::Whole; } } pub use child::Part;";
    assert_eq!(cycles_of(&format!("{child} struct Whole;")), [""; 0]);
    assert_eq!(cycles_of(&format!("{child} struct Whole(Part);")), ["child self"]);
}

#[test]
fn each_level_is_checked_and_separate_cycles_are_reported_apart() {
    let source = "
        mod a { mod x { pub struct X(super::y::Y); } mod y { pub struct Y(crate::a::x::X); } }
        mod b { pub struct B(crate::c::C); }
        mod c { pub struct C(crate::b::B); }";
    assert_eq!(cycles_of(source), ["b c", "x y"]);
}

#[test]
fn globs_that_import_each_other_end() {
    assert_eq!(cycles_of("pub use a::*; mod a { pub use super::*; fn f(_: Unknown) {} }"), [""; 0]);
}

#[test]
fn a_file_that_cannot_be_read_is_an_error() {
    assert!(matches!(check(&[("lib.rs", "mod missing;")]), Err(Error::Unreadable { .. })));
    assert!(matches!(check(&[("lib.rs", "fn (")]), Err(Error::Syntax { .. })));
}
