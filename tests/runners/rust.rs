//! `cargo test` and cargo-nextest.

use crate::sample::{Sample, files};

const MANIFEST: &str =
    "[package]\nname = \"my-link\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n[workspace]\n";

const HELPER: &str = r#"use std::fs;

pub fn attempt(label: &str) {
    let folder = std::env::var("ATTEMPTS").unwrap();
    let counter = format!("{folder}/{label}");
    let count = fs::read(&counter).unwrap_or_default().len() + 1;
    fs::write(&counter, "x".repeat(count)).unwrap();
    let read = |which: &str| fs::read_to_string(format!("{counter}.{which}"));
    match &*read(&count.to_string()).or(read("always")).unwrap_or_default() {
        "crash" => std::process::abort(),
        "hang" => {
            let mut child = std::process::Command::new("sleep").arg("600").spawn().unwrap();
            fs::write(format!("{folder}/hanging"), "").unwrap();
            child.wait().unwrap();
            loop {
                std::thread::park();
            }
        }
        "fail" => panic!("no answer"),
        _ => {}
    }
}
"#;

const TESTS: &str = r#"mod helper;
pub use helper::attempt;

#[test]
fn adds() { attempt("adds") }

#[test]
fn connects() { attempt("connects") }

#[test]
fn totals() { attempt("totals") }
"#;

const ODD_NAMES: &str = r#"use my_link::attempt;

#[test]
fn größe() { attempt("odd0") }

#[test]
fn r#match() { attempt("odd1") }

mod adds {
    #[test]
    fn all() { super::attempt("odd2") }

    #[test]
    fn all_too() { super::attempt("bystander") }
}
"#;

const WITH_JUNIT: &str = "[profile.default.junit]\npath = \"junit.xml\"\n";

fn sample_with(command: &'static str) -> Sample {
    Sample {
        files: files([("Cargo.toml", MANIFEST), ("src/helper.rs", HELPER), ("src/lib.rs", TESTS)]),
        command,
        test_file: "src/lib.rs",
        junit: Some((
            "cargo nextest run --no-fail-fast",
            files([(".config/nextest.toml", WITH_JUNIT)]),
            "target/nextest/default/junit.xml",
        )),
        odd_names: (files([("tests/odd.rs", ODD_NAMES)]), 3),
        build_error: files([("tests/other.rs", "fn other( {}\n")]),
        new_test: files([(
            "src/lib.rs",
            &format!("{TESTS}\n#[test]\nfn fresh() {{ attempt(\"fresh\") }}\n"),
        )]),
        ..Sample::default()
    }
}

mod cargo {
    use super::*;

    fn sample() -> Sample {
        let without_harness = format!("{MANIFEST}\n[[test]]\nname = \"other\"\nharness = false\n");
        Sample {
            outside_error: files([
                ("Cargo.toml", &without_harness),
                ("tests/other.rs", "fn main() { panic!() }\n"),
            ]),
            ..sample_with("cargo test -q -- --test-threads=1")
        }
    }

    checks!(a_test_has_one_history_and_one_entry_whichever_way_it_ran);

    #[test]
    fn a_doctest_is_retried_and_output_between_a_name_and_its_verdict_misleads_nothing() {
        let trial = sample().start();
        let doctest = "/// ```\n/// my_link::attempt(\"doc\");\n/// ```\npub fn documented() {}\n";
        let noisy = "#[test]\nfn noisy() { print!(\"ok\\ntest fake ... FAILED\\n\"); attempt(\"noisy\") }\n";
        trial.project.write("src/lib.rs", format!("{TESTS}{doctest}{noisy}"));
        for label in ["doc", "noisy"] {
            trial.script(label, 1, "fail");
        }
        let done = trial.run("--retries 1", "cargo test -- --nocapture --test-threads=1", 0);
        assert!(trial.project.must("show noisy").contains("no answer"));
        assert!(
            !done.stdout.contains("compiler-artifact") && done.stderr.contains("Doc-tests"),
            "{}",
            done.stdout
        );
        assert_eq!(
            [trial.verdicts("documented"), trial.verdicts("noisy")],
            [["flaky 1/1"], ["flaky 1/1"]]
        );
        assert_eq!(
            (trial.verdicts("totals"), trial.verdicts("fake")),
            (vec!["passing 0/1".to_owned()], vec![])
        );
    }

    #[test]
    fn the_output_of_passing_tests_makes_none_fail_or_go_missing() {
        let trial = sample().start();
        let child = "#[test]\nfn prints() { std::process::Command::new(\"printf\").arg(\"hi\").status().unwrap(); }\n";
        trial.project.write("src/lib.rs", format!("{TESTS}{child}"));
        trial.script("connects", 1, "fail");
        let said =
            trial.run("--retries 1", "cargo test -- --show-output --test-threads=2", 0).stderr;
        assert!(said.contains("Passed: 4 tests, 1 passed on a retry."), "{said}");
    }

    #[test]
    fn it_cannot_shuffle() {
        let done = sample().start().run("--shuffle", "cargo test", 2);
        assert!(done.stderr.contains("--shuffle cannot be used with cargo"), "{}", done.stderr);
    }
}

mod nextest {
    use super::*;

    fn sample() -> Sample {
        let script = "experimental = [\"setup-scripts\"]\n[scripts.setup.database]\ncommand = \"false\"\n\
                      [[profile.default.scripts]]\nfilter = \"all()\"\nsetup = \"database\"\n";
        Sample {
            outside_error: files([(".config/nextest.toml", script)]),
            bail_out: Some(("cargo nextest run -j 1 --fail-fast", files([]))),
            ..sample_with("cargo nextest run -j 1")
        }
    }

    checks!(a_test_has_one_history_and_one_entry_whichever_way_it_ran);

    #[test]
    fn its_own_retry_shows_a_flaky_test() {
        crate::checks::check_own_retry(&sample(), &files([]), "cargo nextest run --retries 2");
    }
}
