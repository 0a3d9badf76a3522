//! The tools that flakesight is measured beside.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::measure::timed;
use crate::support::Project;

/// What a team would write to find the tests that have both passed and failed.
const SCRIPT: &str = "
import sys
from junitparser import JUnitXml
results = {}
for report in sys.argv[1:]:
    for suite in JUnitXml.fromfile(report):
        for case in suite:
            results.setdefault((case.classname, case.name), set()).add(case.is_passed)
print([test for test, own in results.items() if len(own) > 1])
";

/// It only reads the reports.
pub fn xmllint(project: &Project, runs: usize) -> Duration {
    time(Command::new("xmllint").args(["--stream", "--noout"]), project, runs)
}

/// It is installed from PyPI, beside the build.
pub fn junitparser(project: &Project, runs: usize) -> Duration {
    let packages = Path::new(env!("CARGO_TARGET_TMPDIR")).join("python");
    if !packages.join("junitparser").exists() {
        run(Command::new("python3")
            .args(["-m", "pip", "install", "--quiet", "junitparser", "lxml", "--target"])
            .arg(&packages));
    }
    time(Command::new("python3").env("PYTHONPATH", packages).args(["-c", SCRIPT]), project, runs)
}

fn time(command: &mut Command, project: &Project, runs: usize) -> Duration {
    let reports = (0..runs).map(|run| PathBuf::from(format!("reports/run-{run}/junit.xml")));
    timed(|| run(command.args(reports).current_dir(&project.root)))
}

fn run(command: &mut Command) {
    let name = command.get_program().to_owned();
    let status = command.stdout(Stdio::null()).status();
    assert!(
        status.as_ref().is_ok_and(|status| status.success()),
        "the benchmark needs {name:?}: {status:?}"
    );
}
