//! `go test`.

use crate::sample::{Sample, files};

const HELPER: &str = r#"package link

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

func attempt(t *testing.T, label string) {
	counter := os.Getenv("ATTEMPTS") + "/" + label
	before, _ := os.ReadFile(counter)
	os.WriteFile(counter, append(before, 'x'), 0o600)
	action, missing := os.ReadFile(fmt.Sprint(counter, ".", len(before)+1))
	if missing != nil {
		action, _ = os.ReadFile(counter + ".always")
	}
	switch string(action) {
	case "crash":
		syscall.Kill(os.Getpid(), syscall.SIGKILL)
	case "hang":
		child := exec.Command("sleep", "600")
		child.Start()
		os.WriteFile(os.Getenv("ATTEMPTS")+"/hanging", nil, 0o600)
		child.Wait()
		t.Fatal("its child has ended")
	case "fail":
		t.Fatal("no answer")
	}
}
"#;

const TESTS: &str = r#"package link

import "testing"

func TestAdds(t *testing.T) { attempt(t, "adds") }

func TestConnects(t *testing.T) { attempt(t, "connects") }

func TestTotals(t *testing.T) { attempt(t, "totals") }
"#;

const ODD_NAMES: &str = r#"package link

import (
	"fmt"
	"testing"
)

func TestOdd(t *testing.T) {
	names := []string{"a.c", "it's \"so\"", "f(x) [y | ^$ \\ *+?", "größe ✓", "with/slash", "twice", "twice", ""}
	for number, name := range names {
		label := fmt.Sprint("odd", number)
		t.Run(name, func(t *testing.T) { attempt(t, label) })
	}
	t.Run("abc", func(t *testing.T) { attempt(t, "bystander") })
}
"#;

const FAILING_MAIN: &str = "package other\n\nimport (\n\t\"os\"\n\t\"testing\"\n)\n\n\
    func TestMain(m *testing.M) {\n\tm.Run()\n\tos.Exit(1)\n}\n\nfunc TestOne(t *testing.T) {}\n";

fn sample() -> Sample {
    let with_new_test =
        format!("{TESTS}\nfunc TestFresh(t *testing.T) {{ attempt(t, \"fresh\") }}\n");
    Sample {
        files: files([
            ("go.mod", "module example.test/link\n\ngo 1.19\n"),
            ("helper_test.go", HELPER),
            ("link_test.go", TESTS),
        ]),
        // For a list of packages, Go shows a package's events only once the packages before it are done.
        command: "go test ./... -count=1",
        test_file: "link_test.go",
        odd_names: (files([("odd_test.go", ODD_NAMES)]), 8),
        build_error: files([(
            "other/other_test.go",
            "package other\n\nimport \"testing\"\n\nfunc TestOther(t *testing.T) { missing() }\n",
        )]),
        outside_error: files([("other/other_test.go", FAILING_MAIN)]),
        bail_out: Some(("go test -failfast ./...", files([]))),
        new_test: files([("link_test.go", &with_new_test)]),
        ..Sample::default()
    }
}

checks!(a_seed_gives_one_order_and_each_repeat_another);

#[test]
fn a_test_has_one_history_and_one_entry_with_a_file_of_events() {
    let trial = sample().start();
    trial.script("connects", "always", "fail");
    trial.project.write("go-test.json", trial.run_plainly("go test -json ./...").stdout);
    trial.add_entry("--known-failures");
    trial.run("", "go test ./...", 0);
    assert_eq!(trial.verdicts("connects"), ["broken 2/2"]);
}

#[test]
fn the_output_is_what_go_would_have_printed() {
    let trial = sample().start();
    let without_times =
        |text: String| regex::Regex::new(r"\d+\.\d+s").unwrap().replace_all(&text, "").into_owned();
    for (action, code) in [("", 0), ("fail", 1)] {
        trial.script("connects", "always", action);
        for command in ["go test -count=1 ./...", "go test", "go test -v -count=1 ./..."] {
            let (plain, ours) =
                (trial.run_plainly(command).stdout, trial.run("", command, code).stdout);
            // With -json, Go does not end a list of packages with one more `FAIL`.
            let plain =
                plain.strip_suffix("s\nFAIL\n").map_or(plain.clone(), |rest| format!("{rest}s\n"));
            assert_eq!(without_times(ours), without_times(plain), "{command}");
        }
    }
}

#[test]
fn repeats_do_not_come_from_the_cache_and_a_test_of_another_package_is_not_retried() {
    let trial = sample().start();
    let other = |text: &str| {
        text.replace("package link", "package other").replace("\"connects\"", "\"bystander\"")
    };
    trial.write(&files([
        ("other/helper_test.go", &other(HELPER)),
        ("other/link_test.go", &other(TESTS)),
    ]));
    trial.script("connects", 1, "fail");
    trial.run("--retries 1 --repeat 3", "go test -p 1 ./...", 0);
    assert_eq!([trial.attempts("connects"), trial.attempts("bystander")], [4, 3]);
}

#[test]
fn a_parent_that_fails_by_itself_is_retried_with_all_its_subtests() {
    let trial = sample().start();
    let source = "package link\n\nimport \"testing\"\n\nfunc TestParent(t *testing.T) {\n\tleaked := false\n\
                  \tt.Run(\"leaky\", func(t *testing.T) { leaked = true })\n\
                  \tt.Run(\"flaky\", func(t *testing.T) { attempt(t, \"flaky\") })\n\
                  \tif leaked {\n\t\tt.Error(\"leak\")\n\t}\n}\n";
    trial.project.write("parent_test.go", source);
    trial.script("flaky", 1, "fail");
    let said = trial.run("--retries 1", "go test", 1).stderr;
    assert!(
        said.contains("TestParent failed") && said.contains("flaky passed on a retry"),
        "{said}"
    );
}

#[test]
fn a_later_step_that_only_the_retry_reaches_fails_the_job() {
    let trial = sample().start();
    trial.script("connects", 1, "fail");
    trial.run("--retries 1 --runner go", "sh -c 'go test \"$@\" && exit 3' sh", 2);
}

#[test]
fn more_new_tests_than_a_command_line_holds_are_all_repeated() {
    let trial = sample().start();
    let test = |number| {
        format!(
            "func Test{}{number}(t *testing.T) {{ attempt(t, \"many\") }}\n",
            "Long".repeat(100)
        )
    };
    let tests = String::from_iter((0..700).map(test));
    trial.project.write("many_test.go", format!("package link\n\nimport \"testing\"\n\n{tests}"));
    trial.run("--repeat-new 1 --base HEAD", "go test", 0);
    assert_eq!([trial.attempts("many"), trial.attempts("adds")], [1400, 1]);
}
