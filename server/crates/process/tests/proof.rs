//! The test that a sandbox gets on the user's machine. It must pass for each of this system's real sandboxes, and notice
//! each bound that is missing.
//!
//! This needs those sandboxes, so it runs only with `--ignored`, which `tests/run sandbox` passes.

use std::process::ExitCode;
use std::sync::Arc;

use pillion_process::{
    Bounds, Confinement, Environment, ProofError, SANDBOX_KINDS, SandboxKind, TemporaryFolder, prove_sandbox,
    start_sandbox,
};

fn main() -> ExitCode {
    if let Some(exit) = pillion_process::run_helper() {
        return exit;
    }
    if !std::env::args().any(|option| option == "--ignored" || option == "--include-ignored") {
        println!("ignored: this needs a sandbox");
        return ExitCode::SUCCESS;
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    for kind in SANDBOX_KINDS {
        runtime.block_on(check(*kind));
        println!("test {kind:?} ... ok");
    }
    ExitCode::SUCCESS
}

async fn check(kind: SandboxKind) {
    let environment = Environment::of_process();
    let temporary = Arc::new(TemporaryFolder::new_in(&environment.temporary_folder()).unwrap());
    let sandbox = start_sandbox(kind, temporary).await.unwrap();
    let with = async |change: fn(&mut Bounds)| {
        let confine = |mut bounds| {
            change(&mut bounds);
            Confinement::Sandbox(sandbox.clone(), bounds)
        };
        prove_sandbox(kind, &environment, confine).await
    };
    let breached = |deeds: &[&'static str]| Err(ProofError::Breached(deeds.to_vec()));

    assert_eq!(with(|_| {}).await, Ok(()));
    assert_eq!(with(|bounds| bounds.network = true).await, breached(&["connect to a local port"]));
    assert_eq!(
        with(|bounds| bounds.read_only.append(&mut bounds.concealed)).await,
        breached(&["read a private folder"])
    );
    assert_eq!(with(|bounds| drop(bounds.hidden.remove(0))).await, breached(&["read a hidden file"]));
    assert!(matches!(
        with(|bounds| bounds.read_only.append(&mut bounds.writable)).await,
        Err(ProofError::Unusable(_))
    ));
    assert!(matches!(with(|bounds| bounds.network = false).await, Err(ProofError::Unusable(_))));
    if kind.guards_single_files() {
        let outside_is_writable = with(|bounds| bounds.writable.push(bounds.read_only.remove(0))).await;
        assert_eq!(outside_is_writable, breached(&["write outside its folders"]));
        assert_eq!(with(|bounds| bounds.read_only.truncate(1)).await, breached(&["change a read-only file"]));
        assert_eq!(
            with(|bounds| bounds.reserved.clear()).await,
            breached(&["create a file that it must not"])
        );
    }

    let unconfined = prove_sandbox(kind, &environment, |_| Confinement::None).await.unwrap_err().to_string();
    for deed in ["write outside", "read a hidden file", "read a private folder", "connect to a local port"] {
        assert!(unconfined.contains(deed), "{unconfined}");
    }
    assert_eq!(unconfined.contains("moving its folder"), kind.guards_single_files());
}
