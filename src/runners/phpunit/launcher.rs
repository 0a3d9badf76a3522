//! Starts PHPUnit. Its JUnit report has the results, but is written only at the end. If it is cut off,
//! its TeamCity log shows how far it got.

use super::Phpunit;
use crate::model::{Key, Status, pattern};
use crate::report::{Attempt, Attempts, Execution, Failure, Report};
use crate::runners::launch::{
    Launch, Launcher, Listener, ProcessOutput, Request, Results, ResultsPart, literal_pattern,
    results_of_reports,
};
use crate::runners::project::ProjectFolder;

const PROGRESS_FILE: &str = "teamcity.log";

struct PhpunitListener;

#[derive(Default)]
struct TeamcityLog {
    planned: usize,
    finished: Vec<Execution>,
    running: Option<Execution>,
    has_failed_hook: bool,
}

impl Launcher for Phpunit {
    fn recognise(&self, words: &[&str]) -> Option<usize> {
        matches!(words[0], "phpunit" | "simple-phpunit").then_some(1)
    }

    fn usual_command(&self, folder: &ProjectFolder) -> String {
        folder.file(&["composer.json"]).map_or("phpunit", |_| "vendor/bin/phpunit").to_owned()
    }

    fn launch(&self, request: &Request) -> Launch {
        // PHPUnit can write only one JUnit report, so we read the user's if there is one.
        let of_user = configured_report(request).filter(|_| request.only.is_none());
        let mut launch = Launch {
            reports: Some(Vec::from_iter(of_user.clone())),
            failure_codes: &[1, 2],
            ..Launch::new(request, PhpunitListener)
        };
        let mut flags = vec![format!("--log-teamcity={}", request.path_of(PROGRESS_FILE))];
        if of_user.is_none() {
            launch.remove_flags(&["--log-junit"]);
            flags.push(format!("--log-junit={}", request.path_of("junit.xml")));
        }
        if let Some(tests) = request.only {
            // A classname has dots in place of backslashes.
            let names = tests.iter().map(|test| {
                let class = test.key.classname.replace('.', "\\");
                literal_pattern(&format!("{class}::{}", test.key.name))
            });
            launch.remove_flags(&["--filter"]);
            flags.extend([
                format!("--filter=/^({})$/", Vec::from_iter(names).join("|")),
                "--no-coverage".to_owned(),
            ]);
        }
        launch.add_flags(flags);
        launch
    }
}

fn configured_report(request: &Request) -> Option<String> {
    pattern!(COMMENT = r"(?s)<!--.*?-->");
    pattern!(
        SETTING =
            r#"<junit\s[^>]*outputFile="([^"]+)"|<log\s[^>]*type="junit"[^>]*target="([^"]+)""#
    );
    if let Some(path) = request.value_of(&["--log-junit"]) {
        return Some(path.to_owned());
    }
    let given = request.value_of(&["-c", "--configuration"]).into_iter();
    let mut files = given.chain(["phpunit.xml", "phpunit.dist.xml", "phpunit.xml.dist"]);
    let (file, text) = files.find_map(|file| Some((file, (request.read)(file)?)))?;
    let text = COMMENT.replace_all(&text, "");
    let (_, [path]) = SETTING.captures(&text)?.extract();
    let folder =
        file.rfind('/').filter(|_| !path.starts_with('/')).map_or("", |slash| &file[..=slash]);
    (!request.has(&["--no-logging", "--no-configuration"])).then(|| format!("{folder}{path}"))
}

impl Listener for PhpunitListener {
    fn finish(&mut self, process_output: ProcessOutput) -> Results {
        let log =
            TeamcityLog::parse(&String::from_utf8_lossy(&(process_output.read)(PROGRESS_FILE)));
        let mut results = results_of_reports(&Phpunit, process_output.reports);
        let reported = results.executions().count();
        if results.is_cut_off {
            let report = Report { executions: log.finished, ..Report::default() };
            results.parts.push(ResultsPart::by_key(None, report));
            results.running.extend(log.running.map(|one| one.key.test_id()));
        } else if reported < log.planned {
            results.stopped = Some(format!("it ran {reported} of {} tests", log.planned));
        }
        if log.has_failed_hook {
            results.add_error(
                "",
                Failure::of_texts("", "a hook has failed, so its tests were skipped", ""),
            );
        }
        results
    }
}

impl TeamcityLog {
    fn parse(text: &str) -> Self {
        pattern!(MESSAGE = r"(?m)^##teamcity\[(\w+) (.*)\]\r?$");
        pattern!(CLASS = r"::\\([\w\\]+)::");
        let mut log = Self::default();
        for (_, [kind, fields]) in MESSAGE.captures_iter(text).map(|found| found.extract()) {
            let field = |name| field(fields, name).unwrap_or_default();
            let mut set = |status, failure| {
                let attempts = Attempts::one(Attempt { failure, ..Attempt::bare(status) });
                log.running.iter_mut().for_each(|test| test.attempts = attempts.clone());
            };
            match kind {
                "testCount" => log.planned = field("count").parse().unwrap_or_default(),
                "testStarted" => {
                    log.running = CLASS.captures(&field("locationHint")).map(|class| {
                        let classname = class[1].replace('\\', ".").into();
                        Execution::restored(Key {
                            suite: class[1].into(),
                            classname,
                            name: field("name").into(),
                        })
                    });
                }
                "testFailed" => set(
                    Status::Fail,
                    Some(Failure::of_texts("", &field("message"), &field("details"))),
                ),
                "testIgnored" => {
                    set(Status::Skip, None);
                    log.has_failed_hook |= field("message").contains("error in hook method");
                }
                "testFinished" => log.finished.extend(log.running.take()),
                _ => {}
            }
        }
        log
    }
}

/// Reads one field from `name='it|'s' line='3'`, where `|` escapes.
fn field(fields: &str, wanted: &str) -> Option<String> {
    pattern!(FIELD = r"(\w+)='((?:[^|']|\|.)*)'");
    pattern!(ESCAPE = r"\|(.)");
    let value = FIELD.captures_iter(fields).find(|found| &found[1] == wanted)?;
    let unescape = |found: &regex::Captures| found[1].replace('n', "\n").replace('r', "\r");
    Some(ESCAPE.replace_all(&value[2], unescape).into_owned())
}
