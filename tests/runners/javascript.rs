//! Jest, Vitest, Mocha, node:test and Playwright.

use crate::checks::{check_coverage_threshold, check_own_retry};
use crate::sample::{Files, Sample, files};

const HELPER: &str = r#"const fs = require("node:fs");

exports.attempt = async (label) => {
  const counter = `${process.env.ATTEMPTS}/${label}`;
  fs.appendFileSync(counter, "x");
  const script = [fs.statSync(counter).size, "always"].map((which) => `${counter}.${which}`).find(fs.existsSync);
  const action = script && fs.readFileSync(script, "utf8");
  if (action === "crash") process.kill(process.pid, "SIGKILL");
  if (action === "hang") {
    require("node:child_process").spawn("sleep", ["600"], { detached: true, stdio: "ignore" });
    fs.writeFileSync(`${process.env.ATTEMPTS}/hanging`, "");
    await new Promise(() => {});
  }
  if (action === "fail") throw new Error("no answer");
};
"#;

const TESTS: &str = r#"
test("adds", () => attempt("adds"));

describe("link", () => {
  test("connects", () => attempt("connects"));
  test("totals", () => attempt("totals"));
});
"#;

const ODD_NAMES: &str = r#"
const names = ["a.c", "it's \"so\"", "f(x) [y] {1} | ^$ \\ *+?", "größe ✓ 😀", "--grep", "two\nlines\t$HOME `x` %s", " a > b "];
describe("odd (group)", () => {
  names.forEach((name, number) => test(name, () => attempt(`odd${number}`)));
  test("abc", () => attempt("bystander"));
});
"#;

const UNCOVERED: &str = "exports.unused = () => {\n  console.log(1);\n  console.log(2);\n};\n";

/// `start` brings `test` and `describe` into a test file. `paths` are those of two such files.
fn sample_with(start: &str, paths: [&'static str; 2], after_all: &str) -> Sample {
    let source = |tests: &str| format!("{start}\n{tests}");
    let new_test = TESTS.replace(
        "  test(\"totals\"",
        "  test(\"fresh\", () => attempt(\"fresh\"));\n  test(\"totals\"",
    );
    let hook = format!(
        "describe(\"other\", () => {{\n  test(\"one\", () => {{}});\n  {after_all}(() => {{ throw new Error(\"cannot close\"); }});\n}});\n"
    );
    Sample {
        files: files([("package.json", "{}"), ("helper.cjs", HELPER), (paths[0], &source(TESTS))]),
        test_file: paths[0],
        odd_names: (files([(paths[1], &source(ODD_NAMES))]), 7),
        build_error: files([(paths[1], "test((;\n")]),
        outside_error: files([(paths[1], &source(&hook))]),
        new_test: files([(paths[0], &source(&new_test))]),
        ..Sample::default()
    }
}

fn with(mut sample: Sample, more: Files) -> Sample {
    sample.files.extend(more);
    sample
}

/// One of two tests with one title always fails, and the other's pass must not be taken for its retry.
fn check_duplicate_titles(sample: &Sample) {
    let trial = sample.start();
    let source =
        trial.project.read(sample.test_file).replace("test(\"totals\"", "test(\"connects\"");
    trial.project.write(sample.test_file, source);
    for (failing, which, code) in
        [("connects", "always", 1), ("totals", "always", 1), ("totals", "1", 0)]
    {
        trial.reset();
        trial.script(failing, which, "fail");
        trial.run("--retries 1", sample.command, code);
    }
}

mod jest {
    use super::*;

    const START: &str = "const { attempt } = require(\"./helper.cjs\");";

    fn sample() -> Sample {
        let with_junit = r#"{"jest": {"reporters": ["default", "jest-junit"]}}"#;
        // Jest bails out only between two files, and runs the larger one first.
        let small = files([("z.test.js", "test('z', () => {});\n")]);
        Sample {
            command: "npx jest --testTimeout=600000",
            junit: Some(("npx jest", files([("package.json", with_junit)]), "junit.xml")),
            bail_out: Some(("npx jest --bail --runInBand --no-cache", small)),
            ..sample_with(START, ["link.test.js", "other.test.js"], "afterAll")
        }
    }

    checks!(
        a_test_has_one_history_and_one_entry_whichever_way_it_ran,
        a_seed_gives_one_order_and_each_repeat_another
    );

    #[test]
    fn its_own_retry_shows_a_flaky_test() {
        let source = format!("{START} jest.retryTimes(2);\n{TESTS}");
        check_own_retry(&sample(), &files([("link.test.js", &source)]), "npx jest");
    }

    #[test]
    fn duplicate_titles_are_retried_together() {
        check_duplicate_titles(&sample());
    }

    #[test]
    fn a_missed_coverage_threshold_fails_the_job() {
        let [strict, lenient] = [100, 10].map(|least| {
            format!(
                r#"npx jest --coverage --coverageThreshold '{{"global": {{"lines": {least}}}}}'"#
            )
        });
        check_coverage_threshold(&sample(), &files([]), &strict, &lenient);
    }

    #[test]
    fn the_templates_that_a_project_has_set_for_jest_junit_name_its_tests() {
        let package = r#"{"jest-junit": {"suiteNameTemplate": "{filepath}", "ancestorSeparator": " › "},
            "jest": {"reporters": ["default", ["jest-junit", {"classNameTemplate": "{classname}", "titleTemplate": "{title}"}]]}}"#;
        let junit = Some(("npx jest", files([("package.json", package)]), "junit.xml"));
        crate::checks::a_test_has_one_history_and_one_entry_whichever_way_it_ran(&Sample {
            junit,
            ..sample()
        });
    }

    #[test]
    fn a_script_is_followed_and_what_comes_after_the_tests_still_counts() {
        let trial = sample().start();
        let package = |after: &str| {
            format!(
                r#"{{"scripts": {{"test": "true && npm run unit", "unit": "A=1 jest", "posttest": "{after}"}}}}"#
            )
        };
        trial.project.write("package.json", package("true"));
        trial.script("connects", 1, "fail");
        trial.run("--retries 1", "npm test", 0);
        assert_eq!([trial.attempts("adds"), trial.attempts("connects")], [1, 2]);

        trial.quarantine("npm test");
        trial.project.write("package.json", package("false"));
        trial.run("", "npm test", 2);
    }

    #[test]
    fn an_error_in_the_global_teardown_fails_the_job() {
        let trial = sample().start();
        trial.quarantine("npx jest");
        trial
            .project
            .write("end.js", "module.exports = () => { throw new Error('cannot close'); };");
        trial.run("", "npx jest --globalTeardown ./end.js", 2);
    }

    #[test]
    fn a_failure_that_comes_after_a_tests_own_result_is_not_missed() {
        let trial = sample().start();
        let source = "test('forgets', async () => { expect(Promise.resolve(1)).resolves.toBe(2); });\n\
                      test('waits', () => new Promise(setImmediate));\n";
        trial.project.write("late.test.js", source);
        assert_ne!(trial.run_plainly("npx jest").code, 0);
        assert_ne!(crate::support::Done::from(&mut trial.command("", "npx jest")).code, 0);

        trial
            .project
            .write("veto.js", "module.exports = (results) => ({ ...results, success: false });");
        trial.run("", "npx jest link --testResultsProcessor=./veto.js", 2);
    }

    #[test]
    fn each_project_has_its_own_tests_and_a_scripts_filters_do_not_spoil_a_retry() {
        let trial = sample().start();
        let package = r#"{"scripts": {"test": "jest -t 'link|adds' --shard=1/1"}, "jest": {"projects": [
            {"displayName": "p", "testMatch": ["**/p.test.js", "**/both.test.js"]},
            {"displayName": "q", "testMatch": ["**/link.test.js", "**/both.test.js"]}]}}"#;
        let other = "test('adds too', () => {});";
        trial.write(&files([
            ("package.json", package),
            ("p.test.js", other),
            ("both.test.js", other),
        ]));
        trial.script("connects", 1, "fail");
        let said = trial.run("--retries 1", "npm test", 0).stderr;
        assert!(said.contains("Passed: 6 tests, 1 passed on a retry."), "{said}");
        assert_eq!([trial.attempts("adds"), trial.attempts("connects")], [1, 2]);
    }

    #[test]
    fn a_retry_leaves_the_whole_runs_json_and_no_test_at_all_is_a_problem_unless_it_is_expected() {
        let trial = sample().start();
        trial.script("connects", 1, "fail");
        trial.run("--retries 1", "npx jest --json --outputFile=../all.json --forceExit", 0);
        assert!(trial.project.read("../all.json").contains(r#""numFailedTests":1"#));

        assert!(trial.run("", "npx jest none --passWithNoTests", 2).stderr.contains("no test ran"));
        trial.run("--expect-tests 0", "npx jest none --passWithNoTests", 0);
    }
}

mod vitest {
    use super::*;

    const START: &str = "import { afterAll, describe, test } from \"vitest\"; import { attempt } from \"./helper.cjs\";";

    fn config(options: &str) -> Files {
        files([("vitest.config.mjs", &format!("export default {{ test: {{ {options} }} }};\n"))])
    }

    fn sample() -> Sample {
        let with_junit =
            config(r#"reporters: ["default", ["junit", { outputFile: "junit.xml" }]]"#);
        Sample {
            command: "npx vitest run --testTimeout=600000",
            junit: Some(("npx vitest run", with_junit, "junit.xml")),
            bail_out: Some(("npx vitest --bail=1", files([]))),
            ..sample_with(START, ["link.test.js", "other (1).test.js"], "afterAll")
        }
    }

    checks!(
        a_test_has_one_history_and_one_entry_whichever_way_it_ran,
        a_seed_gives_one_order_and_each_repeat_another
    );

    #[test]
    fn its_own_retry_shows_a_flaky_test() {
        check_own_retry(&sample(), &config("retry: 2"), "npx vitest");
    }

    #[test]
    fn duplicate_titles_are_retried_together() {
        check_duplicate_titles(&sample());
    }

    #[test]
    fn a_missed_coverage_threshold_fails_the_job() {
        let script = r#"{"scripts": {"test": "vitest run --coverage"}}"#;
        let mut project = config(
            r#"coverage: { include: ["*.cjs"], thresholds: { lines: Number(process.env.LEAST) } }"#,
        );
        project.extend(files([("package.json", script), ("unused.cjs", UNCOVERED)]));
        check_coverage_threshold(
            &sample(),
            &project,
            "env LEAST=100 npm test",
            "env LEAST=0 npm test",
        );
    }

    #[test]
    fn the_exit_code_of_another_reporter_stands() {
        let trial = sample().start();
        trial.quarantine("npx vitest");
        trial
            .project
            .write("veto.mjs", "export default class { onTestRunEnd() { process.exitCode = 1; } }");
        trial.run("", "npx vitest --reporter=./veto.mjs", 2);
    }

    #[test]
    fn an_unhandled_rejection_fails_the_job_and_the_usual_output_stays() {
        let trial = sample().start();
        trial.quarantine("npx vitest");
        let source = format!(
            "{START}\ntest('late', async () => {{ Promise.reject(new Error('stray')); await new Promise(setImmediate); }});\n"
        );
        trial.project.write("late.test.js", source);
        let done = trial.run("", "npx vitest", 2);
        assert!(
            done.stdout.contains("Test Files") && done.stderr.contains("did not run: Error: stray"),
            "{}",
            done.stderr
        );
    }
}

mod mocha {
    use super::*;

    const START: &str = "const { attempt } = require(\"../helper.cjs\"); const test = it;";

    fn sample() -> Sample {
        Sample {
            command: "npx mocha --timeout 0",
            junit: Some((
                "npx mocha --reporter xunit --reporter-option output=junit.xml",
                files([]),
                "junit.xml",
            )),
            bail_out: Some(("npx mocha --bail", files([]))),
            ..sample_with(START, ["test/link.js", "test/other.js"], "after")
        }
    }

    checks!(
        a_test_has_one_history_and_one_entry_whichever_way_it_ran,
        a_seed_gives_one_order_and_each_repeat_another
    );

    #[test]
    fn its_own_retry_shows_a_flaky_test() {
        for command in ["npx mocha --retries 2", "npx mocha --retries 2 --parallel --jobs 2"] {
            check_own_retry(&sample(), &files([]), command);
        }
    }

    #[test]
    fn duplicate_titles_are_retried_together() {
        check_duplicate_titles(&sample());
    }

    #[test]
    fn a_missed_coverage_threshold_fails_the_job() {
        let [strict, lenient] =
            [100, 10].map(|least| format!("npx c8 --check-coverage --lines {least} mocha"));
        check_coverage_threshold(&sample(), &files([]), &strict, &lenient);
    }

    #[test]
    fn a_report_of_mocha_junit_reporter_has_the_same_tests() {
        let trial = sample().start();
        let report = "<testsuites name='Mocha Tests'><testsuite name='Root Suite'><testcase name='adds' classname='adds'/>\
                      </testsuite><testsuite name='link'><testcase name='link connects' classname='connects'>\
                      <failure message='no answer'/></testcase></testsuite></testsuites>";
        trial.project.write("test-results.xml", report);
        trial.add_entry("");
        trial.script("connects", "always", "fail");
        trial.run("", "npx mocha --parallel --jobs 2", 0);
        assert_eq!(
            [trial.verdicts("connects"), trial.verdicts("adds")],
            [["broken 2/2"], ["passing 0/2"]]
        );
    }
}

mod node {
    use super::*;

    const START: &str = "const { after, describe, test } = require(\"node:test\"); const { attempt } = require(\"./helper.cjs\");";

    fn sample() -> Sample {
        let with_junit = "node --test --test-reporter=junit --test-reporter-destination=junit.xml";
        Sample {
            command: "node --test",
            junit: Some((with_junit, files([]), "junit.xml")),
            selects_exactly: false,
            ..sample_with(START, ["link.test.js", "other.test.js"], "after")
        }
    }

    checks!(a_test_has_one_history_and_one_entry_whichever_way_it_ran);

    #[test]
    fn a_subtest_is_retried_behind_a_script() {
        let trial = sample().start();
        trial.project.write("package.json", r#"{"scripts": {"test": "node --test *.test.js"}}"#);
        let source =
            format!("{START}\ntest('outer', (t) => t.test('inner', () => attempt('inner')));\n");
        trial.project.write("outer.test.js", source);
        trial.script("inner", 1, "fail");
        trial.run("--retries 1", "npm test", 0);
        assert_eq!([trial.attempts("inner"), trial.attempts("adds")], [2, 1]);
    }
}

mod playwright {
    use super::*;

    const START: &str = "const { test } = require(\"@playwright/test\"); const { describe, afterAll } = test; const { attempt } = require(\"./helper.cjs\");";

    fn config(options: &str) -> Files {
        files([(
            "playwright.config.js",
            &format!("module.exports = {{ timeout: 0, workers: 1, {options} }};\n"),
        )])
    }

    fn sample() -> Sample {
        let with_junit = config(r#"reporter: [["list"], ["junit", { outputFile: "junit.xml" }]]"#);
        let mut outside_error = config("globalTeardown: './end.js'");
        outside_error.extend(files([(
            "end.js",
            "module.exports = () => { throw new Error('cannot close'); };",
        )]));
        let sample = Sample {
            command: "npx playwright test",
            junit: Some(("npx playwright test", with_junit, "junit.xml")),
            bail_out: Some(("npx playwright test -x", files([]))),
            outside_error,
            repeats: 4,
            ..sample_with(START, ["link.spec.js", "other.spec.js"], "afterAll")
        };
        with(sample, config(""))
    }

    checks!(a_test_has_one_history_and_one_entry_whichever_way_it_ran);

    #[test]
    fn its_own_retry_shows_a_flaky_test() {
        check_own_retry(
            &sample(),
            &config("retries: 2, projects: [{ name: 'desktop' }]"),
            "npx playwright test",
        );
    }
}
