//! What the real binary survives: `cargo test --test faults`. It needs Linux, with `prlimit` and `unshare`.

#[allow(dead_code, unused_imports, reason = "the other tests use the rest")]
#[path = "../binary/support/mod.rs"]
mod support;

mod full_disk;
mod hostile_files;
mod hostile_repository;
mod killing;
mod soak;
mod syncing;

use std::process::Command;

use proptest::test_runner::{RngAlgorithm, TestRng};
use support::Project;

/// The same numbers each time.
fn seeded() -> TestRng {
    TestRng::deterministic_rng(RngAlgorithm::ChaCha)
}

/// Runs a program in the project's folder, and gives its output.
#[track_caller]
fn must_run(project: &Project, program: &str, arguments: &[&str]) -> String {
    let done = Command::new(program).args(arguments).current_dir(&project.root).output().unwrap();
    assert!(done.status.success(), "{program}: {}", String::from_utf8_lossy(&done.stderr));
    String::from_utf8(done.stdout).unwrap()
}
