//! What `flakesight run` costs: `cargo bench --bench run`, with the PATH that `.ci/runners` prints.

#[allow(dead_code, reason = "the other benchmark uses the rest")]
#[path = "scale/measure.rs"]
mod measure;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/binary/support/mod.rs"]
mod support;

use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, Stdio};

use measure::{Times, peak_memory, shown, timed};
use support::{Done, Project};

const ROUNDS: usize = 11;

fn main() {
    let wanted = Vec::from_iter(std::env::args().skip(1).filter(|word| !word.starts_with('-')));
    let is_wanted = |name: &str| wanted.is_empty() || wanted.iter().any(|one| one == name);
    println!(
        "| Suite | Tests | Alone | `run` adds | Middle half of the rounds |\n|---|--:|--:|--:|--:|"
    );
    let suites: [(_, fn() -> Project, _); 4] = [
        (
            "networkx",
            networkx,
            "pytest -q -p no:randomly networkx/classes networkx/readwrite networkx/utils networkx/algorithms/tree",
        ),
        ("pytest", empty_python_tests, "pytest -q -p no:randomly"),
        ("jest", empty_jest_tests, "node_modules/.bin/jest"),
        ("go", empty_go_tests, "go test -count=1 ./..."),
    ];
    for (name, make, command) in suites.into_iter().filter(|suite| is_wanted(suite.0)) {
        println!("| {name} | {} |", overhead(&make(), command));
    }
    if is_wanted("output") {
        println!("\n| Output of `go test -v` | Peak memory |\n|--:|--:|");
        for megabytes in [10, 2000] {
            println!("| {megabytes} MB | {} |", memory_with_output(megabytes));
        }
    }
}

/// The two take turns, and each round's difference counts, so that a slow minute hits both.
fn overhead(project: &Project, line: &str) -> String {
    let words = Vec::from_iter(line.split(' '));
    let ours = || project.command(&[&["run", "--"], &words[..]].concat());
    let plain = || {
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).current_dir(&project.root);
        command
    };
    let time =
        |mut command: Command| timed(|| assert_eq!(Done::from(&mut command).code, 0, "{line}"));
    time(plain());
    let said = Done::from(&mut ours()).stderr;
    let tests =
        said.rsplit_once("Passed: ").and_then(|(_, rest)| rest.split(' ').next()).expect(&said);

    let (mut alone, mut added) = (Vec::new(), Vec::new());
    for round in 0..ROUNDS {
        let (without, with) = if round % 2 == 0 {
            (time(plain()), time(ours()))
        } else {
            let with = time(ours());
            (time(plain()), with)
        };
        alone.push(without);
        added.push((with.as_secs_f64() - without.as_secs_f64()) * 1000.0);
    }
    added.sort_by(f64::total_cmp);
    let (alone, [low, median, high]) =
        (Times::new(alone).median(), [1, 2, 3].map(|it| added[it * ROUNDS / 4]));
    let percent = median / alone.as_secs_f64() / 10.0;
    format!(
        "{tests} | {} | {median:.0} ms ({percent:.1}%) | {low:.0} to {high:.0} ms",
        shown(alone)
    )
}

/// A real project, whose wheel has its tests.
fn networkx() -> Project {
    let project = Project::in_folder("networkx");
    let mut pip = Command::new("python");
    pip.args(["-m", "pip", "install", "--quiet", "networkx==3.4.2", "--target"]).arg(&project.root);
    assert_eq!(Done::from(&mut pip).code, 0, "the benchmark needs pip");
    project
}

/// With 100 files of 30 tests that do nothing, which is the worst case.
fn with_empty_tests(path: &str, start: &str, test: &str) -> Project {
    let project = Project::in_folder("empty");
    for file in 0..100 {
        let tests = (0..30).map(|number| test.replace('#', &format!("{file}_{number}")));
        project.write(
            path.replace('#', &file.to_string()),
            start.to_owned() + &String::from_iter(tests),
        );
    }
    project
}

fn empty_python_tests() -> Project {
    with_empty_tests("test_#.py", "", "def test_#():\n    pass\n")
}

fn empty_jest_tests() -> Project {
    let project = with_empty_tests("#.test.js", "", "test('case #', () => {});\n");
    project.write("package.json", "{}");
    let modules = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/runners/node_modules");
    Command::new("ln").arg("-s").arg(modules).current_dir(&project.root).status().unwrap();
    project
}

fn empty_go_tests() -> Project {
    let start = "package shop\n\nimport \"testing\"\n\n";
    let project = with_empty_tests("a#_test.go", start, "func Test_#(t *testing.T) {}\n");
    project.write("go.mod", "module example.test/shop\n\ngo 1.19\n");
    project
}

/// Go's output passes through flakesight. That of most runners goes straight to the terminal.
fn memory_with_output(megabytes: usize) -> String {
    let project = Project::in_folder("loud");
    project.write("go.mod", "module example.test/loud\n\ngo 1.19\n");
    let test = format!(
        "package loud\n\nimport (\n\"fmt\"\n\"strings\"\n\"testing\"\n)\n\nfunc TestLoud(t *testing.T) {{\n\
         for i := 0; i < {megabytes}*1000; i++ {{ fmt.Println(strings.Repeat(\"x\", 999)) }}\n}}\n"
    );
    project.write("loud_test.go", test);
    let mut command = project.command(&["run", "--", "go", "test", "-v"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    // While the last megabyte waits to be read, the process is still there to be asked.
    let (mut output, most) = (child.stdout.take().unwrap(), (megabytes as u64 - 1) * 1_000_000);
    assert_eq!(io::copy(&mut (&mut output).take(most), &mut io::sink()).unwrap(), most);
    let peak = peak_memory(child.id());
    io::copy(&mut output, &mut io::sink()).unwrap();
    assert!(child.wait().unwrap().success());
    peak
}
