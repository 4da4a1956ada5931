//! The cases. A command that must stand still while a case looks at it waits in `read`.

use std::process::Command;

use pillion_process::{Confinement, Input, Spec};

use crate::project::{Project, outcomes};

type Case = fn(&Project);

macro_rules! named {
    ($($case:ident,)*) => { &[$((stringify!($case), $case)),*] };
}

pub const ALL: &[(&str, Case)] = named![
    each_redirect_is_over_before_the_next_begins,
    sed_replaces_a_file,
    folders_are_removed_and_moved,
    git_checks_a_file_out,
    every_call_that_changes_a_name_is_heard,
    paths_are_resolved_as_the_command_sees_them,
    reading_and_calls_that_must_fail_are_not_heard,
    a_call_that_failed_is_over_while_the_command_waits,
    a_parallel_build_is_heard_in_full,
    the_last_of_many_appends_at_once_is_heard,
    a_command_in_a_terminal_is_traced,
    a_daemon_is_heard_after_the_command_has_ended,
    another_programs_write_is_not_heard,
    another_programs_close_does_not_end_a_write,
    a_file_that_is_open_twice_is_over_when_both_are_closed,
    a_file_that_is_renamed_while_open_is_over_when_it_is_closed,
    a_mapped_file_is_over_when_it_is_unmapped,
    a_stopped_task_can_clean_up_and_is_heard_to_the_end,
    a_command_can_clean_up_after_its_tracer_is_killed,
    a_command_outside_a_sandbox_runs_untraced,
    a_command_of_a_nested_pillion_runs_untraced,
    an_observers_panic_does_not_fail_the_command,
    io_uring_is_missing,
    a_32_bit_call_loses_track,
];

fn each_redirect_is_over_before_the_next_begins(project: &Project) {
    let heard = project.run("for n in $(seq 300); do echo $n > a; done");
    let mut expected = vec!["before a: missing".to_owned()];
    for number in 1..=300 {
        expected.extend([format!("after a: {number}"), format!("before a: {number}")]);
    }
    expected.pop();
    assert_eq!(heard, expected);
}

fn sed_replaces_a_file(project: &Project) {
    project.write("a", "old");
    let outcomes = outcomes(&project.run("sed -i s/old/new/ a"));
    assert_eq!(outcomes[0], "a: old -> new");
    assert!(outcomes[1].ends_with(": missing -> missing"), "sed's own file: {outcomes:?}");
}

fn folders_are_removed_and_moved(project: &Project) {
    project.write("gone/deep/a", "one");
    project.write("from/b", "two");
    let expected = [
        "from: folder -> missing",
        "gone: folder -> missing",
        "gone/deep: folder -> missing",
        "gone/deep/a: one -> missing",
        "to: missing -> folder",
    ];
    assert_eq!(outcomes(&project.run("rm -r gone && mv from/ to")), expected);
}

fn git_checks_a_file_out(project: &Project) {
    project.write("a", "committed");
    project.run("git init -q && git add a && git -c user.name=A -c user.email=a@example.com commit -qm a");
    project.write("a", "uncommitted");
    assert_eq!(outcomes(&project.run("git checkout -q a")), ["a: uncommitted -> committed"]);
}

fn every_call_that_changes_a_name_is_heard(project: &Project) {
    for name in ["chmod", "fchmod", "kept", "openat2", "truncate", "x", "y"] {
        project.write(name, name);
    }
    project.write(
        "build/calls.py",
        r#"
import ctypes, os, struct
libc = ctypes.CDLL(None)
here = os.open(".", os.O_RDONLY)
os.chmod("chmod", 0o700)
os.fchmod(os.open("fchmod", os.O_RDONLY), 0o700)
os.truncate("truncate", 5)
os.link("kept", "link")
os.link("kept", "linkat", dst_dir_fd=here)
os.symlink("kept", "symlink")
os.symlink("kept", "symlinkat", dir_fd=here)
os.mkfifo("mknod")
os.open("lock", os.O_RDONLY | os.O_CREAT)
os.write(libc.creat(b"creat", 0o600), b"made")
how = struct.pack("QQQ", os.O_WRONLY, 0, 0)
os.write(libc.syscall(437, here, b"openat2", how, ctypes.c_size_t(len(how))), b"OPEN")
assert libc.renameat2(here, b"x", here, b"y", 2) == 0
"#,
    );
    let expected = [
        "chmod: chmod -> chmod",
        "creat: missing -> made",
        "fchmod: fchmod -> fchmod",
        "link: missing -> kept",
        "linkat: missing -> kept",
        "lock: missing -> ",
        "mknod: missing -> node",
        "openat2: openat2 -> OPENat2",
        "symlink: missing -> link",
        "symlinkat: missing -> link",
        "truncate: truncate -> trunc",
        "x: x -> y",
        "y: y -> x",
    ];
    assert_eq!(outcomes(&project.run("python3 build/calls.py")), expected);
}

fn paths_are_resolved_as_the_command_sees_them(project: &Project) {
    project.write("real/held", "old");
    project.run("ln -s real folder && ln -s real/target dangling && ln -s real/held removed");
    let command = "ln -s $PWD/real $TMPDIR/way && echo 1 > $TMPDIR/way/a && echo 2 > folder/../real/b && \
                   echo 3 > dangling && rm removed && exec 3< real/held && echo 4 > /dev/fd/3";
    let expected = [
        "real/a: missing -> 1",
        "real/b: missing -> 2",
        "real/held: old -> 4",
        "real/target: missing -> 3",
        "removed: link -> missing",
    ];
    assert_eq!(outcomes(&project.run(command)), expected);
}

fn reading_and_calls_that_must_fail_are_not_heard(project: &Project) {
    project.write("a", "old");
    let command =
        "cat a > /dev/null; echo > /dev/stderr; rm -f no; mv no a; echo > no/b; ln -s x a; echo 1 > b";
    assert_eq!(project.run(command), ["before b: missing", "after b: 1"]);
}

fn a_call_that_failed_is_over_while_the_command_waits(project: &Project) {
    project.write("full/a", "");
    let task = project.start(project.spec("rmdir full; read"));
    project.wait_to_hear("after full: folder");
    project.press_enter(&task);
    assert_eq!(outcomes(&project.finish(&task)), ["full: folder -> folder"]);

    // A program that is running cannot be opened for writing, even by root.
    project.run("printf 'int main() { pause(); }' | cc -include unistd.h -x c - -o program");
    let mut running = Command::new(project.root.join("program")).spawn().unwrap();
    let task = project.start(project.spec("echo >> program; echo refused $?; read"));
    project.wait_for_output(&task, "refused 1");
    running.kill().unwrap();
    running.wait().unwrap();
    let content = String::from_utf8_lossy(&std::fs::read(project.root.join("program")).unwrap()).into_owned();
    project.wait_to_hear(&format!("after program: {}", content.trim()));
    project.press_enter(&task);
    project.finish(&task);
}

fn a_parallel_build_is_heard_in_full(project: &Project) {
    let rules = "all: $(addsuffix .out,$(shell seq 100 299))\n\
                 %.out:\n\t@echo $* > build/$*; cat build/$* > $@; printf . >> log\n";
    project.write("build/Makefile", rules);
    let mut expected: Vec<_> =
        (100..300).map(|number| format!("{number}.out: missing -> {number}")).collect();
    expected.push(format!("log: missing -> {}", ".".repeat(200)));
    assert_eq!(outcomes(&project.run("make -j16 -f build/Makefile")), expected);
}

fn the_last_of_many_appends_at_once_is_heard(project: &Project) {
    let command = "for log in $(seq 100 249); do for n in 1 2 3 4; do printf . >> $log & done; wait; done";
    let expected: Vec<_> = (100..250).map(|log| format!("{log}: missing -> ....")).collect();
    assert_eq!(outcomes(&project.run(command)), expected);
}

fn a_command_in_a_terminal_is_traced(project: &Project) {
    let task = project.start(Spec { input: Input::Terminal, ..project.spec("test -t 0 && echo 1 > a") });
    assert_eq!(project.finish(&task), ["before a: missing", "after a: 1"]);
}

fn a_daemon_is_heard_after_the_command_has_ended(project: &Project) {
    let task =
        project.start(project.spec("echo 1 > a; setsid sh -c 'read line; echo 2 > b; read line' <&0 &"));
    assert_eq!(project.finish(&task), ["before a: missing", "after a: 1"]);
    assert!(task.status().leftovers);
    project.press_enter(&task);
    project.wait_to_hear("after b: 2");
    project.press_enter(&task);
    project.wait(task.gone());
    assert_eq!(project.take_heard(), ["before b: missing", "after b: 2"]);
}

fn another_programs_write_is_not_heard(project: &Project) {
    let task = project.start(project.spec("echo command > a; read"));
    project.wait_to_hear("after a: command");
    project.write("a", "user");
    project.write("b", "user");
    project.press_enter(&task);
    assert_eq!(project.finish(&task), ["before a: missing", "after a: command"]);
}

fn another_programs_close_does_not_end_a_write(project: &Project) {
    let command = "exec 3>> a; : > opened; read; : > later; printf command >&3; exec 3>&-; read";
    let task = project.start(project.spec(command));
    project.wait_to_hear("after opened: ");
    project.write("a", "user+");
    project.press_enter(&task);
    project.wait_to_hear("after a: user+command");
    project.press_enter(&task);
    project.finish(&task);
}

fn a_file_that_is_open_twice_is_over_when_both_are_closed(project: &Project) {
    let task =
        project.start(project.spec("exec 3>> a 4>> a; printf 1 >&3; printf 2 >&4; exec 3>&- 4>&-; read"));
    project.wait_for_count("after a: 12", 2);
    project.press_enter(&task);
    assert_eq!(outcomes(&project.finish(&task)), ["a: missing -> 12"]);
}

fn a_file_that_is_renamed_while_open_is_over_when_it_is_closed(project: &Project) {
    let task = project.start(project.spec("exec 3> a; mv a b; read; echo late >&3; exec 3>&-; read"));
    project.wait_for_count("after a: missing", 2);
    project.press_enter(&task);
    project.wait_to_hear("after b: late");
    project.press_enter(&task);
    assert_eq!(outcomes(&project.finish(&task)), ["a: missing -> missing", "b: missing -> late"]);
}

fn a_mapped_file_is_over_when_it_is_unmapped(project: &Project) {
    project.write("a", "old");
    project.write(
        "build/map.py",
        r#"
import ctypes, mmap, os
libc = ctypes.CDLL(None)
libc.mmap.restype = ctypes.c_void_p
file = os.open("a", os.O_RDWR)
memory = libc.mmap(None, ctypes.c_size_t(3), mmap.PROT_WRITE, mmap.MAP_SHARED, file, ctypes.c_long(0))
os.close(file)
open("mapped", "w").close()
input()
open("later", "w").close()
ctypes.memmove(memory, b"new", 3)
"#,
    );
    let task = project.start(project.spec("python3 build/map.py"));
    project.wait_to_hear("after mapped: ");
    project.write("a", "own");
    project.press_enter(&task);
    assert_eq!(outcomes(&project.finish(&task))[0], "a: old -> new");
}

fn a_stopped_task_can_clean_up_and_is_heard_to_the_end(project: &Project) {
    project.write("lock", "held");
    let task =
        project.start(project.spec("trap 'rm lock; exit' TERM; exec 3> a; echo 1 >&3; echo ready; read"));
    project.wait_for_output(&task, "ready");
    task.stop();
    project.wait(task.ended());
    assert_eq!(outcomes(&project.take_heard()), ["a: missing -> 1", "lock: held -> missing"]);
}

fn a_command_can_clean_up_after_its_tracer_is_killed(project: &Project) {
    // The trap runs no program, since the supervisor might end that too.
    let command = "trap 'echo done > cleaned; exit' TERM; sleep 60 & : > ready; wait";
    let mut tracer = Command::new("/proc/self/exe")
        .args(["--run", &format!("{:?}", project.backend), command])
        .current_dir(&project.root)
        .env("TMPDIR", &project.root)
        .spawn()
        .unwrap();
    project.wait_for_file("ready");
    // The tracer has answered the call that made the file, so none is caught half way.
    tracer.kill().unwrap();
    tracer.wait().unwrap();
    project.wait_for_file("cleaned");
}

fn a_command_outside_a_sandbox_runs_untraced(project: &Project) {
    let spec = Spec { confinement: Confinement::None, ..project.spec("echo 1 > a") };
    assert_eq!(project.finish(&project.start(spec)), ["lost track"]);
    assert!(project.root.join("a").exists());
}

fn a_command_of_a_nested_pillion_runs_untraced(project: &Project) {
    std::fs::copy("/proc/self/exe", project.root.join("nested")).unwrap();
    let heard = project.run("./nested --run Landlock 'echo 1 > a' > said");
    assert_eq!(outcomes(&heard), ["a: missing -> 1", r#"said: missing -> ["lost track"]"#]);
}

fn an_observers_panic_does_not_fail_the_command(project: &Project) {
    assert_eq!(project.run("echo > panic && echo 1 > a"), ["lost track", "before a: missing", "after a: 1"]);
}

fn io_uring_is_missing(project: &Project) {
    let code =
        "import ctypes; ctypes.CDLL(None, use_errno=True).syscall(425, 1, None); print(ctypes.get_errno())";
    assert_eq!(outcomes(&project.run(&format!("python3 -c '{code}' > errno"))), ["errno: missing -> 38"]);
}

fn a_32_bit_call_loses_track(project: &Project) {
    // This is i386's `unlink`, which a 64-bit program can call too.
    project.write(
        "build/a.c",
        r#"int main() { int n = 10; __asm__ volatile("int $0x80" : "+a"(n) : "b"(0)); }"#,
    );
    let built =
        Command::new("sh").args(["-c", "cc a.c && ./a.out"]).current_dir(project.root.join("build")).output();
    if !built.unwrap().status.success() {
        return println!("skipped: this machine does not run i386's system calls");
    }
    assert_eq!(project.run("build/a.out"), ["lost track"]);
}
