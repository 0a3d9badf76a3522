//! What the real binary survives: `cargo test --test faults`. It needs Linux, with `prlimit`, `unshare` and `bindfs`.

#[allow(dead_code, unused_imports, reason = "the other tests use the rest")]
#[path = "../binary/support/mod.rs"]
mod support;

mod full_disk;
mod hostile_files;
mod hostile_repository;
mod killing;
mod network_drive;
mod running;
mod soak;
mod syncing;

use std::process::Command;

use proptest::test_runner::{RngAlgorithm, TestRng};
use support::Project;

/// The same numbers each time.
fn seeded() -> TestRng {
    TestRng::deterministic_rng(RngAlgorithm::ChaCha)
}

/// Runs the test `name` again in a process that has its own mounts, where any user may mount a drive.
/// It gives `true` in that process, and `false` in the first one once the test has passed.
#[track_caller]
fn is_in_own_mounts(name: &str) -> bool {
    const INSIDE: &str = "FLAKESIGHT_TEST_MAY_MOUNT";
    if std::env::var_os(INSIDE).is_some() {
        return true;
    }
    let mut again = Command::new("unshare");
    again.args(["--map-root-user", "--mount"]).arg(std::env::current_exe().unwrap());
    let done = again.args([name, "--nocapture"]).env(INSIDE, "1").output().unwrap();
    let [stdout, stderr] = [&done.stdout, &done.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(stdout.contains(" 1 passed"), "{stdout}{stderr}");
    false
}

/// Unmounts the drive that is the project's root, so that its folder can be deleted.
fn unmount(project: &Project) {
    must_run(project, "umount", &["--lazy", project.root.to_str().unwrap()]);
}

/// Runs a program in the project's folder, and gives its output.
#[track_caller]
fn must_run(project: &Project, program: &str, arguments: &[&str]) -> String {
    let done = Command::new(program).args(arguments).current_dir(&project.root).output().unwrap();
    assert!(done.status.success(), "{program}: {}", String::from_utf8_lossy(&done.stderr));
    String::from_utf8(done.stdout).unwrap()
}
