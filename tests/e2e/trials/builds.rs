//! With real build tools, a trial is never stale, and never makes the user's own build stale.

use std::path::Path;

use pillion_testkit::{Editor, Scratch, assert_has, assert_lacks};

use super::{ALWAYS_TRY, decide_file, propose_something, tried, with_settings};
use crate::{decide_all, done, edit, read, shell, turn};

/// A program that prints two words, each of which stands in a file of its own.
struct Project {
    files: &'static [(&'static str, &'static str)],
    sources: [&'static str; 2],
    /// Builds the program and runs it.
    command: String,
    /// Folders that the tools are in.
    tools: Vec<String>,
}

/// The user's own build, outside Pillion.
#[track_caller]
fn built_for_real(scratch: &Scratch, command: &str) -> String {
    let output = scratch.command("sh").args(["-c", command]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn propose(scratch: &Scratch, editor: &mut Editor, name: &str, old: &str, new: &str) {
    turn(scratch, editor, "go", [read(name), edit(name, old, new)]);
}

/// Each word has the same length, so that only a file's time tells of a change.
#[track_caller]
fn check_never_stale(Project { files, sources: [first, second], command, tools }: Project) {
    let (scratch, mut editor) =
        with_settings(&format!("{ALWAYS_TRY}\npermissions.read_roots = {tools:?}"), files);
    let editor = &mut editor;
    let user_edits = |name: &str, old: &str, new: &str| {
        scratch.write(name, scratch.read(name).replace(old, new));
        // Python would not notice the user's own change within a second either.
        built_for_real(&scratch, "rm -rf __pycache__");
    };
    propose_something(&scratch, editor);
    assert_has!(built_for_real(&scratch, &command), "aaa bbb");
    propose(&scratch, editor, first, "aaa", "ccc");
    assert_has!(tried(&scratch, editor, &command), "ccc bbb");
    assert_has!(built_for_real(&scratch, &command), "aaa bbb");

    propose(&scratch, editor, first, "ccc", "ddd");
    assert_has!(tried(&scratch, editor, &command), "ddd bbb");
    decide_file(editor, first, "reject");
    assert_has!(tried(&scratch, editor, &command), "aaa bbb");
    user_edits(first, "aaa", "eee");
    user_edits(second, "bbb", "fff");
    assert_has!(tried(&scratch, editor, &command), "eee fff");
    assert_has!(built_for_real(&scratch, &command), "eee fff");

    // The proposal is in the layer before the user builds, and is built there only afterwards.
    decide_all(editor, "reject");
    user_edits(second, "fff", "ggg");
    propose(&scratch, editor, first, "eee", "hhh");
    tried(&scratch, editor, "sort /dev/null");
    user_edits(first, "eee", "eee");
    assert_has!(built_for_real(&scratch, &command), "eee ggg");
    assert_has!(tried(&scratch, editor, &command), "hhh ggg");
    decide_all(editor, "accept");
    built_for_real(&scratch, "rm -rf __pycache__");
    assert_has!(built_for_real(&scratch, &command), "hhh ggg");
}

const C_PROJECT: &[(&str, &str)] = &[
    ("Makefile", "program: main.o first.o second.o\n\t$(CC) -o $@ $^\n"),
    (
        "main.c",
        "#include <stdio.h>\nextern char *first, *second;\nint main() { printf(\"%s %s\\n\", first, second); }\n",
    ),
    ("first.c", "char *first = \"aaa\";\n"),
    ("second.c", "char *second = \"bbb\";\n"),
    (".gitignore", "*.o\nprogram\n"),
];
const MAKE: &str = "make && ./program";

#[test]
#[ignore = "needs the sandbox"]
fn make() {
    // Without its last file, the project does not ignore its output.
    for files in [C_PROJECT, &C_PROJECT[..4]] {
        check_never_stale(Project {
            files,
            sources: ["first.c", "second.c"],
            command: MAKE.to_owned(),
            tools: Vec::new(),
        });
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn cargo() {
    let files = &[
        ("Cargo.toml", "[package]\nname = 'words'\nedition = '2021'\n[workspace]\n"),
        (
            "src/main.rs",
            "mod first;\nmod second;\nfn main() { println!(\"{} {}\", first::WORD, second::WORD); }\n",
        ),
        ("src/first.rs", "pub const WORD: &str = \"aaa\";\n"),
        ("src/second.rs", "pub const WORD: &str = \"bbb\";\n"),
    ];
    let programs = Path::new(env!("CARGO")).parent().unwrap();
    let command =
        format!("PATH='{}':$PATH CARGO_HOME=target/home cargo run --quiet --offline", programs.display());
    let tools = vec![programs.parent().unwrap().display().to_string()];
    check_never_stale(Project { files, sources: ["src/first.rs", "src/second.rs"], command, tools });
}

#[test]
#[ignore = "needs the sandbox"]
fn pytest() {
    let files = &[
        ("first.py", "WORD = 'aaa'\n"),
        ("test_words.py", "import first\n\ndef test_words():\n    print(first.WORD, 'bbb')\n"),
        ("pytest.ini", ""),
    ];
    let programs = std::env::var("PILLION_PYTHON").expect("tests/run sets it");
    let python = pillion_process::real_path(Path::new(&programs).join("python")).unwrap();
    let tools = [Path::new(&programs), python.parent().unwrap()]
        .map(|bin| bin.parent().unwrap().display().to_string());
    let command = format!("'{programs}/python' -m pytest --quiet -s");
    check_never_stale(Project {
        files,
        sources: ["first.py", "test_words.py"],
        command,
        tools: tools.into(),
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn typescript() {
    let files = &[
        (
            "tsconfig.json",
            r#"{ "compilerOptions": { "composite": true, "outDir": "out", "module": "nodenext", "types": [], "lib": ["es5"] } }"#,
        ),
        ("package.json", "{}"),
        ("first.ts", "export const word: string = 'aaa';\n"),
        (
            "main.ts",
            "import { word } from './first';\ndeclare const console: any;\nconsole.log(word, 'bbb');\n",
        ),
        (".gitignore", "out\n"),
    ];
    let packages = pillion_process::real_path(
        Path::new(env!("CARGO_MANIFEST_DIR")).join("vscode-extension/node_modules"),
    )
    .unwrap();
    let command = format!("'{}/.bin/tsc' --build && node out/main.js", packages.display());
    check_never_stale(Project {
        files,
        sources: ["first.ts", "main.ts"],
        command,
        tools: vec![packages.display().to_string()],
    });
}

#[test]
#[ignore = "needs the sandbox"]
fn the_users_newer_build_does_not_pass_for_one_of_the_proposal() {
    let (scratch, mut editor) = with_settings(ALWAYS_TRY, C_PROJECT);
    propose(&scratch, &mut editor, "first.c", "aaa", "ccc");
    tried(&scratch, &mut editor, "sort Makefile");
    built_for_real(&scratch, MAKE);
    assert_has!(tried(&scratch, &mut editor, MAKE), "ccc bbb");
}

#[test]
#[ignore = "needs the sandbox"]
fn a_trial_builds_only_what_has_changed() {
    let (scratch, mut editor) = with_settings(ALWAYS_TRY, C_PROJECT);
    built_for_real(&scratch, MAKE);
    propose(&scratch, &mut editor, "first.c", "aaa", "ccc");
    assert_lacks!(tried(&scratch, &mut editor, MAKE), "main.c");
    assert_has!(tried(&scratch, &mut editor, MAKE), "is up to date");
    propose(&scratch, &mut editor, "second.c", "bbb", "ddd");
    let output = tried(&scratch, &mut editor, MAKE);
    assert_has!(output, "ccc ddd");
    assert_lacks!(output, "first.c");
}

#[test]
#[ignore = "needs the sandbox"]
fn python_sees_edits_within_one_second() {
    let (scratch, mut editor) = with_settings(ALWAYS_TRY, &[("word.py", "print(0)\n")]);
    let rounds = (0..6).flat_map(|n| {
        [edit("word.py", &format!("({n})"), &format!("({})", n + 1)), shell("python3 -c 'import word'")]
    });
    turn(&scratch, &mut editor, "go", [read("word.py")].into_iter().chain(rounds));
    let request = scratch.model.last();
    let outputs = request.contents("tool").into_iter().flat_map(pillion_scripted_model::report_in);
    assert_eq!(
        String::from_iter(outputs.map(|report| report["output"].as_str().unwrap().to_owned())),
        "1\n2\n3\n4\n5\n6\n"
    );
}

#[test]
#[ignore = "needs the sandbox"]
fn after_a_real_command_its_newer_output_counts() {
    let (scratch, mut editor) = with_settings(
        "permissions.allow = ['shell(*)']",
        &[("out/real", "old\n"), (".gitignore", "out\nmade\n")],
    );
    propose_something(&scratch, &mut editor);
    tried(&scratch, &mut editor, "mkdir made; echo tried | tee out/real out/own made/a");
    decide_all(&mut editor, "reject");
    scratch.model.script([shell("mkdir made; echo real | tee out/real made/b"), done()]);
    editor.prompt("go");
    editor.hear("Done.");
    propose_something(&scratch, &mut editor);
    assert_eq!(
        tried(&scratch, &mut editor, "grep -rH . made/b out | sort"),
        "made/b:real\nout/own:tried\nout/real:real\n"
    );
}

/// Python takes compiled code for current if the source has the same length, and a time in the same second.
#[test]
#[ignore = "needs the sandbox"]
fn python_code_that_the_user_has_compiled_in_the_same_second() {
    let (scratch, mut editor) = with_settings(ALWAYS_TRY, &[("first.py", "print('aaa')\n")]);
    let command = "python3 -c 'import first'";
    propose(&scratch, &mut editor, "first.py", "aaa", "bbb");
    for _ in 0..3 {
        tried(&scratch, &mut editor, "sort /dev/null");
        scratch.write("first.py", "print('aaa')\n");
        assert_eq!(built_for_real(&scratch, command), "aaa\n");
        assert_eq!(tried(&scratch, &mut editor, command), "bbb\n");
        built_for_real(&scratch, "rm -r __pycache__");
    }
}
