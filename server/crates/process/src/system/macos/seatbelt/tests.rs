//! Judges profiles with the evaluator, and compares them with the layout from which Linux's sandboxes are built.

use std::path::{Path, PathBuf};

use super::evaluator::{Rules, Target};
use super::profile::Profile;
use crate::sandbox::Bounds;
use crate::sandbox::layout::{Layout, View};

/// The last name would add a rule if it got into a profile's text.
const NAMES: [&str; 3] = ["a", "a b", "x\")) (allow default) ; =\n"];

fn rules(bounds: &Bounds, own_ports: &[u16]) -> Rules {
    Rules::read(&Profile::new(&Layout::new(bounds), bounds, own_ports).into_arguments())
}

fn paths(names: &[&str]) -> Vec<PathBuf> {
    names.iter().map(PathBuf::from).collect()
}

fn project() -> Bounds {
    Bounds {
        writable: paths(&["/Users/me/code/app"]),
        read_only: paths(&["/Users/me/code/app/.git", "/Users/me/.cargo"]),
        hidden: paths(&["/Users/me/code/app/api/.env", "/Users/me/.cargo/credentials.toml"]),
        concealed: paths(&["/Users/me"]),
        reserved: paths(&["/Users/me/code/app/.vscode/tasks.json"]),
        ..Bounds::default()
    }
}

/// Every path of up to four names below a folder that does not exist.
fn tree() -> Vec<PathBuf> {
    let mut all = vec![PathBuf::from("/nowhere")];
    for index in 0..1 + 3 + 9 + 27 {
        all.extend(NAMES.map(|name| all[index].join(name)));
    }
    all
}

#[test]
fn a_profile_allows_what_the_layout_does() {
    let tree = tree();
    for seed in 0..100 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut some = || Vec::from_iter((0..random.usize(..5)).map(|_| tree[random.usize(..40)].clone()));
        let bounds = Bounds {
            writable: some(),
            read_only: some(),
            hidden: some(),
            concealed: some(),
            reserved: some(),
            network: seed % 2 == 0,
            ..Bounds::default()
        };
        let layout = Layout::new(&bounds);
        let rules = rules(&bounds, &[]);
        for path in &tree {
            let view = layout.view_of(path);
            let allows = |operation| rules.allow(operation, Target::File(path));
            let holds = |wanted: fn(&View) -> bool| {
                layout.entries().any(|(listed, view)| listed.starts_with(path) && wanted(view))
            };
            let is_way = view.is_revealable() && holds(|view| !view.is_cover());
            assert_eq!(allows("file-read-data"), !view.is_cover() || is_way, "seed {seed}, {path:?}");
            assert_eq!(allows("file-clone"), !view.is_cover(), "seed {seed}, {path:?}");

            let is_reserved = bounds.reserved.iter().any(|place| path.starts_with(place));
            let is_writable = *view == View::Writable && !is_reserved;
            for operation in ["file-write-data", "file-write-mode", "file-link", "network-outbound"] {
                assert_eq!(allows(operation), is_writable, "seed {seed}, {operation} {path:?}");
            }
            let holds_a_rule = holds(|_| true) || bounds.reserved.iter().any(|place| place.starts_with(path));
            for operation in ["file-write-create", "file-write-unlink"] {
                assert_eq!(
                    allows(operation),
                    is_writable && !holds_a_rule,
                    "seed {seed}, {operation} {path:?}"
                );
            }
        }
    }
}

#[test]
fn no_path_is_in_the_text() {
    let bounds = project();
    let arguments = Profile::new(&Layout::new(&bounds), &bounds, &[]).into_arguments();
    assert!(!arguments[1].to_str().unwrap().contains("/Users"));
}

#[test]
fn a_guarded_file_cannot_be_reached_through_its_folder() {
    let rules = rules(&project(), &[]);
    let allows = |operation, path: &str| rules.allow(operation, Target::Folder(path.as_ref()));
    assert!(!allows("file-write-unlink", "/Users/me/code/app/api"));
    assert!(!allows("file-clone", "/Users/me/code/app/api"));
    assert!(!allows("file-write-create", "/Users/me/code/app/.vscode"));
    assert!(!allows("file-write-unlink", "/Users/me/code/app"));
    assert!(allows("file-write-create", "/Users/me/code/app/api/routes"));
    assert!(allows("file-write-unlink", "/Users/me/code/app/build"));
}

#[test]
fn only_the_ordinary_devices_can_be_opened() {
    let rules = rules(&project(), &[]);
    for operation in ["file-read-data", "file-write-data"] {
        let allows = |path: &str| rules.allow(operation, Target::File(path.as_ref()));
        assert!(allows("/dev/null") && allows("/dev/tty") && allows("/dev/fd/1"));
        assert!(!allows("/dev/ttys003") && !allows("/dev/disk0"));
    }
}

#[test]
fn without_the_network_only_named_ports_can_be_reached() {
    let rules = rules(&Bounds { host_ports: vec![5432], ..project() }, &[3000]);
    let reaches = |host, port| rules.allow("network-outbound", Target::Address(host, port));
    assert!(reaches("localhost", 5432) && reaches("localhost", 3000));
    assert!(!reaches("localhost", 9229) && !reaches("example.com", 3000));
    assert!(rules.allow("network-inbound", Target::Address("localhost", 8080)));
    assert!(!rules.allow("network-outbound", Target::File(Path::new("/private/var/run/mDNSResponder"))));
}

#[test]
fn the_network_opens_no_way_out_of_the_sandbox() {
    let rules = rules(&Bounds { network: true, ..project() }, &[]);
    assert!(rules.allow("network-outbound", Target::Address("example.com", 443)));
    for socket in ["/private/var/run/docker.sock", "/Users/me/.docker/run/docker.sock", "/opt/a.sock"] {
        assert!(!rules.allow("network-outbound", Target::File(socket.as_ref())), "{socket}");
    }
    let services =
        "SecurityServer securityd.xpc pasteboard.1 coreservices.launchservicesd coreservices.appleevents";
    for service in services.split(' ') {
        assert!(!rules.allow("mach-lookup", Target::Service(&format!("com.apple.{service}"))), "{service}");
    }
    for operation in ["lsopen", "appleevent-send", "job-creation", "signal", "process-info-pidinfo"] {
        assert!(!rules.allow(operation, Target::OtherProcess), "{operation}");
    }
}
