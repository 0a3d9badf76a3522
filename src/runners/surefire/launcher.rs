//! Starts Maven, and reads the reports of Surefire and Failsafe.

use std::collections::{BTreeMap, BTreeSet};

use anstream::adapter::strip_bytes;

use super::Surefire;
use crate::model::pattern;
use crate::report::Failure;
use crate::runners::launch::{
    Capture, Launch, Launcher, Listener, ProcessOutput, Request, Results, SelectedTest,
    ShownOutput, results_of_reports,
};
use crate::runners::name::method_of;
use crate::runners::project::ProjectFolder;

/// Reads Maven's log to notice a crashed test JVM. Once Maven is told to ignore test failures, it
/// ignores such a crash too.
#[derive(Default)]
struct MavenListener {
    skips_after_failure: bool,
    running: BTreeSet<String>,
    crash: Option<String>,
    is_interrupted: bool,
}

impl Launcher for Surefire {
    fn name(&self) -> &'static str {
        "maven"
    }

    /// A build that publishes must stop at a failed test, so it is not recognised, and runs unchanged.
    fn recognise(&self, words: &[&str]) -> Option<usize> {
        let publishes = |word: &&str| word.ends_with("deploy") || word.starts_with("release:");
        (["mvn", "mvnw"].contains(&words[0]) && !words.iter().any(publishes)).then_some(1)
    }

    fn usual_command(&self, folder: &ProjectFolder) -> String {
        folder.file(&["mvnw"]).map_or("mvn test", |_| "./mvnw test").to_owned()
    }

    fn launch(&self, request: &Request) -> Launch {
        const SKIP: &str = "skipAfterFailureCount";
        let in_pom = (request.read)("pom.xml").is_some_and(|pom| pom.contains(SKIP));
        let skips_after_failure = in_pom || request.has(&[&format!("-Dsurefire.{SKIP}")]);
        let mut launch = Launch {
            capture: Capture::Stdout,
            reports: Some(Vec::new()),
            ..Launch::new(request, MavenListener { skips_after_failure, ..Default::default() })
        };
        // Otherwise a failure keeps the later modules from being tested.
        launch.add_flags(["-Dmaven.test.failure.ignore=true"]);
        if request.has_colours && !request.has(&["-Dstyle.color", "--color", "-B", "--batch-mode"])
        {
            launch.add_flags(["-Dstyle.color=always"]);
        }
        if let Some(tests) = request.only {
            let (of_failsafe, of_surefire) =
                tests.iter().partition(|it| it.id.contains("failsafe-reports\0"));
            launch.arguments.retain(|word| word != "clean");
            launch.add_flags([
                format!("-Dtest={}", pattern(of_surefire)),
                format!("-Dit.test={}", pattern(of_failsafe)),
            ]);
            let lenient = ["", "surefire.", "failsafe.", "it."]
                .map(|it| format!("-D{it}failIfNoSpecifiedTests=false"));
            launch.add_flags(lenient);
            launch.add_flags(["-DfailIfNoTests=false", "-Djacoco.skip=true"]);
        }
        launch
    }
}

/// The value for `-Dtest` that selects `tests`, as in `shop.CartTest#adds+adds[*]`. A test with a
/// display name is run with its whole class.
fn pattern(tests: Vec<&SelectedTest>) -> String {
    let mut classes: BTreeMap<&str, BTreeSet<Option<&str>>> = BTreeMap::new();
    for SelectedTest { key, .. } in tests {
        // JUnit 5 may put a display name in the classname, but the suite still names the class.
        let class = if key.classname.contains(' ') { &key.suite } else { &key.classname };
        classes.entry(class).or_default().insert(method_of(&key.name));
    }
    let one = |(class, methods): (&str, BTreeSet<Option<&str>>)| {
        let methods: Option<Vec<String>> =
            methods.into_iter().map(|it| it.map(|name| format!("{name}+{name}[*]"))).collect();
        methods.map_or_else(|| class.to_owned(), |methods| format!("{class}#{}", methods.join("+")))
    };
    Some(Vec::from_iter(classes.into_iter().map(one)).join(","))
        .filter(|it| !it.is_empty())
        .unwrap_or("NoSuchTest".to_owned())
}

impl Listener for MavenListener {
    fn on_line(&mut self, raw: &[u8], shown: &mut ShownOutput) {
        pattern!(CLASS = r"^\[\w+\] (?:(Running) |Tests run: .* in )(\S+)\s*$");
        pattern!(
            CRASH = r"(The forked VM terminated without properly saying goodbye|There was a timeout (?:or other error )?in the fork|There was an error in the forked process)"
        );
        shown.stdout.extend_from_slice(raw);
        let plain = strip_bytes(raw).into_vec();
        let line = String::from_utf8_lossy(&plain);
        match CLASS.captures(&line) {
            Some(found) if found.get(1).is_some() => drop(self.running.insert(found[2].to_owned())),
            // A class that ends after a signal has been cut off by it.
            Some(_) if self.is_interrupted => {}
            Some(found) => drop(self.running.remove(&found[2])),
            None => {
                self.crash =
                    self.crash.take().or_else(|| Some(CRASH.captures(&line)?[1].to_owned()))
            }
        }
    }

    fn interrupt(&mut self) {
        self.is_interrupted = true;
    }

    fn finish(&mut self, process_output: ProcessOutput) -> Results {
        let mut results = results_of_reports(&Surefire, process_output.reports);
        results.running = std::mem::take(&mut self.running).into_iter().collect();
        if let Some(crash) = self.crash.as_ref().filter(|_| process_output.interrupted_at.is_none())
        {
            results.add_error(&results.running.join(", "), Failure::of_texts("", crash, ""));
        }
        if self.skips_after_failure && !results.failed_tests().is_empty() {
            results.stopped = Some("skipAfterFailureCount may have made it skip tests".to_owned());
        }
        results
    }
}
