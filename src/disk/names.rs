//! What the names of files and folders say about them.

use std::path::Path;

use crate::model::REGISTER_FILES;

/// A folder that holds one of these is a cache or a virtual environment.
pub const CACHE_MARKS: [&str; 3] = ["pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"];

/// Whether a folder holds dependencies or a tool's own state. The project's reports and tests are
/// never in such a folder.
pub fn is_dependency_folder(name: &str) -> bool {
    matches!(
        name,
        "node_modules"
            | "bower_components"
            | "vendor"
            | "Pods"
            | "site-packages"
            | "venv"
            | ".venv"
            | "__pycache__"
            | ".pytest_cache"
            | ".mypy_cache"
            | ".ruff_cache"
            | ".gradle"
            | ".yarn"
            | ".git"
            | ".hg"
            | ".svn"
            | ".jj"
            | ".idea"
            | ".flakesight"
    )
}

/// Whether a folder holds test data. Reports in it are input to tests, not their results.
pub fn is_test_data_folder(path: &Path) -> bool {
    let is_in_source_set = || {
        ["test", "tests", "main"]
            .iter()
            .any(|name| path.parent().is_some_and(|up| up.ends_with(name)))
    };
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    match normalised(&name).as_str() {
        "fixtures" | "fixture" | "testfixtures" | "testdata" | "testresources" | "testclasses" => {
            true
        }
        // A Java package may be named `resources` too, so the parent folder decides.
        "resources" => is_in_source_set(),
        "mocks" | "snapshots" => name.starts_with("__"),
        _ => false,
    }
}

/// Files that change while the code does not: logs, coverage, compiled code, editors' swap files,
/// and our own.
pub fn is_by_product(name: &str) -> bool {
    const ENDINGS: [&str; 9] =
        [".log", ".swp", ".swo", "~", ".pyc", ".class", ".tsbuildinfo", ".profraw", ".gcda"];
    const NAMES: [&str; 11] = [
        "examples.txt",
        "nohup.out",
        ".DS_Store",
        "coverage.xml",
        "coverage.out",
        "cover.out",
        "lcov.info",
        ".phpunit.result.cache",
        ".rspec_status",
        ".eslintcache",
        ".testmondata",
    ];
    ENDINGS.iter().any(|ending| name.ends_with(ending))
        || name.starts_with(".coverage.")
        || name == ".coverage"
        || NAMES.contains(&name)
        || REGISTER_FILES.contains(&name)
}

/// Whether a file or folder holds the expected output of tests, as `expected.log` or `golden/`
/// does.
pub fn is_expectation(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["expected", "golden", "snapshot", "baseline"].iter().any(|word| name.contains(word))
}

/// Hidden folders in which tools keep their own state.
pub fn is_cache_folder(name: &str) -> bool {
    const NAMES: [&str; 16] = [
        ".tox",
        ".nox",
        ".hypothesis",
        ".benchmarks",
        ".nyc_output",
        ".next",
        ".nuxt",
        ".svelte-kit",
        ".angular",
        ".turbo",
        ".vite",
        ".vs",
        ".vscode",
        ".history",
        ".kotlin",
        ".direnv",
    ];
    name.starts_with('.') && (name.contains("cache") || NAMES.contains(&name))
}

/// Whether a folder of this name in a package's root holds the output of builds or test runs.
pub fn is_build_folder(name: &str) -> bool {
    matches!(name, "target" | "dist" | "obj" | "htmlcov" | "playwright-report" | "test-results")
        || name.ends_with(".egg-info")
}

/// Like [`is_build_folder`], for names that folders of code have too.
pub fn may_be_build_folder(name: &str) -> bool {
    matches!(name, "build" | "out" | "coverage")
}

pub fn is_script_or_settings(name: &str) -> bool {
    [".sh", ".sql", ".yaml", ".yml", ".toml", ".ini", ".cfg"]
        .iter()
        .any(|ending| name.ends_with(ending))
}

pub fn is_report_folder(name: &str) -> bool {
    let name = normalised(name);
    matches!(
        name.as_str(),
        "reports" | "junit" | "junitxml" | "nextest" | "testoutput" | "testlogs"
    ) || [
        "testreports",
        "testreport",
        "testresults",
        "surefirereports",
        "failsafereports",
        "junitreports",
        "junitresults",
    ]
    .iter()
    .any(|ending| name.ends_with(ending))
}

/// Whether a folder has a name that is used for reports about as often as for other things.
pub fn may_be_report_folder(name: &str) -> bool {
    matches!(normalised(name).as_str(), "results" | "report" | "artifacts")
}

pub fn is_package_file(name: &str) -> bool {
    matches!(
        name,
        "package.json"
            | "pyproject.toml"
            | "setup.py"
            | "setup.cfg"
            | "pytest.ini"
            | "tox.ini"
            | "pom.xml"
            | "build.gradle"
            | "build.gradle.kts"
            | "go.mod"
            | "Cargo.toml"
            | "Gemfile"
            | "composer.json"
    ) || name.ends_with(".csproj")
}

/// The folder of an ignore file that git does not commit.
pub const GIT_INFO: &str = ".git/info";

/// The path to scan again when `path` has changed. It is a folder above `path` if the file decides
/// how that whole folder is searched or listed, as `.gitignore` does.
pub fn affected_by(path: &Path) -> &Path {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let steps_up = match name {
        "exclude" if path.parent().is_some_and(|folder| folder.ends_with(GIT_INFO)) => 3,
        "info" if path.ends_with(GIT_INFO) => 2,
        ".gitignore" | ".ignore" => 1,
        // A `.git` file makes its folder a worktree or a submodule. A `.git` folder changes with
        // every git command, so it must not cause a scan of its parent.
        ".git" => usize::from(!path.is_dir()),
        _ => usize::from(is_package_file(name) || CACHE_MARKS.contains(&name)),
    };
    path.ancestors().nth(steps_up).unwrap_or(path)
}

pub fn is_xml(name: &str) -> bool {
    xml_stem(name).is_some()
}

/// Whether a file is a zip archive that may hold reports. Playwright's `trace.zip` does not count:
/// it lies in a report folder, but holds whatever XML a page fetched.
pub fn is_archive(name: &str) -> bool {
    name.to_ascii_lowercase().ends_with(".zip") && name != "trace.zip" && !is_resource_fork(name)
}

/// A name that only reports have.
pub fn is_report_name(name: &str) -> bool {
    xml_stem(name).is_some_and(|stem| {
        stem.starts_with("junit")
            || name.starts_with("TEST-")
            || is_other_kind_of_report(name)
            || matches!(
                normalised(&stem).as_str(),
                "report" | "testresults" | "testreport" | "testdetail"
            )
    })
}

/// Whether the name shows a report in a format other than JUnit XML.
pub fn is_other_kind_of_report(name: &str) -> bool {
    name.ends_with(".trx") || name == "testng-results.xml" || is_json(name)
}

pub fn is_json(name: &str) -> bool {
    [".json", ".jsonl", ".ndjson"].iter().any(|ending| name.ends_with(ending))
}

/// Whether a JSON file is named as CTRF's reports are, or as people name what `go test -json` prints.
pub fn may_be_json_report(path: &Path) -> bool {
    let stem = normalised(&path.file_stem().unwrap_or_default().to_string_lossy());
    let is_of_tests =
        ["test", "tests", "testoutput", "testreport", "testresults"].contains(&&*stem);
    is_of_tests
        || stem.contains("ctrf")
        || stem.starts_with("gotest")
        || path.parent().is_some_and(|folder| folder.ends_with("ctrf"))
}

/// The folder in which TestNG repeats the content of `testng-results.xml` as JUnit XML.
pub const TESTNG_JUNIT: &str = "junitreports";

/// A name that reports often have.
pub fn may_be_report_name(name: &str) -> bool {
    const WORDS: [&str; 5] = ["unit", "test", "report", "result", "rspec"];
    xml_stem(name).is_some_and(|stem| WORDS.iter().any(|word| stem.contains(word)))
}

fn xml_stem(name: &str) -> Option<String> {
    if !name.ends_with(['l', 'L', 'x', 'X', 'z', 'Z']) || is_resource_fork(name) {
        return None;
    }
    let name = name.to_ascii_lowercase();
    let name = name.strip_suffix(".gz").unwrap_or(&name);
    Some(name.strip_suffix(".xml").or(name.strip_suffix(".trx"))?.to_owned())
}

/// macOS writes a `._name` file next to each file in an archive or on a non-Apple file system.
fn is_resource_fork(name: &str) -> bool {
    name.starts_with("._")
}

/// Drops case and separators, so that `test-results`, `test_results`, `.test-results` and
/// `TestResults` compare equal.
fn normalised(name: &str) -> String {
    name.chars().filter(|c| !"-_. ".contains(*c)).map(|c| c.to_ascii_lowercase()).collect()
}
