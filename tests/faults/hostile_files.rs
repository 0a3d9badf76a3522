//! Files that would take all memory or time. Each is refused by name, beside a report that is served.

use std::io::Write;
use std::os::unix::fs::symlink;

use crate::must_run;
use crate::support::*;

const GOOD: &str = "test_m.py:1 warning flaky";
const MIB: usize = 1024 * 1024;

/// Its processes are killed beyond 400 MiB, or a minute of work in a debug build.
fn capped() -> Project {
    let mut project = Project::with_source();
    project.launcher =
        ["prlimit".into(), format!("--data={}", 400 * MIB), "--cpu=60".into()].into();
    project.write("reports/good.xml", report(1, RETRIED, PASS));
    project
}

/// In the server, which a test does not wait for beyond its deadline, and then in `check`.
#[track_caller]
fn check_refused(project: &Project, path: &str, words: &str) {
    let mut client = Client::start(project);
    client.wait_for_message(path, words);
    client.wait_for_code("test_m.py", "flaky");
    let found = project.check("");
    assert!(found.len() == 2 && found.contains(&GOOD.to_owned()), "{found:?}");
    assert!(project.run("check").stdout.contains(words));
}

#[track_caller]
fn check_passed_over(project: &Project, path: &str, words: &str) {
    Client::start(project).wait_for_code("test_m.py", "flaky");
    let files = project.json("doctor")["passedOver"].take();
    let named =
        items(&files).find(|file| file["path"] == path).unwrap_or_else(|| panic!("{files}"));
    assert!(text(&named["message"]).contains(words), "{named}");
    assert!(project.must("doctor").contains(&format!("{path}: {}", text(&named["message"]))));
}

/// A suite of `unit`, over and over.
fn bomb(unit: &str, mebibytes: usize) -> Vec<u8> {
    let middle = gzip(&unit.repeat(MIB / unit.len())).repeat(mebibytes);
    [gzip("<testsuite>"), middle, gzip("</testsuite>")].concat()
}

fn archive(members: impl Iterator<Item = (String, Vec<u8>)>) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default();
    for (name, bytes) in members {
        archive
            .start_file(name, options.compression_method(zip::CompressionMethod::Stored))
            .unwrap();
        archive.write_all(&bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn a_packed_report_of_gigabytes() {
    for unit in [" ", "<testcase/>", "<testcase><failure/></testcase>", "<testsuite/>"] {
        let project = capped();
        project.write("reports/bomb.xml.gz", bomb(unit, 3000));
        check_refused(&project, "reports/bomb.xml.gz", "larger than the limit of 268435456 bytes");
        let gate = project.run("gate reports");
        assert!(gate.code == 2 && gate.stdout.contains("bomb.xml.gz"), "{}", gate.stdout);
        project.run("analyze reports").assert_refused(&["bomb.xml.gz", "--max-report-bytes"]);
    }
}

#[test]
fn an_archive_of_gigabytes_in_reports_that_are_each_allowed() {
    let (project, member) = (capped(), bomb(" ", 200));
    project.write(
        "reports/bomb.zip",
        archive((0..20).map(|n| (format!("{n}.xml.gz"), member.clone()))),
    );
    check_refused(&project, "reports/bomb.zip", "limit of 1073741824 bytes of XML");
}

#[test]
fn an_archive_with_one_file_too_many() {
    let project = capped();
    let files = |number| archive((0..number).map(|n| (format!("{n}.xml"), b"<a/>".to_vec())));
    project.write("reports/many.zip", files(100_001));
    check_refused(&project, "reports/many.zip", "limit of 100000 XML files");
    project.write("reports/many.zip", files(100_000));
    assert_eq!(project.check(""), [GOOD]);
}

#[test]
fn an_export_of_gigabytes() {
    let project = capped();
    project.write("runs.json.gz", bomb(" ", 3000));
    project
        .run("history import runs.json.gz")
        .assert_refused(&["runs.json.gz", "1073741824 bytes"]);
}

const OVER_BUDGET: &str = "limit of 268435456 bytes of memory";

#[test]
fn a_report_with_one_item_too_many() {
    let project = capped();
    let skips = |number| {
        format!("<testsuite><testcase>{}</testcase></testsuite>", "<skipped/>".repeat(number))
    };
    project.write("junit.xml", skips(524_286));
    check_refused(&project, "junit.xml", OVER_BUDGET);
    project.write("junit.xml", skips(524_285));
    assert_eq!(project.reports(""), ["junit.xml read", "reports/good.xml read"]);
}

#[test]
fn a_report_of_any_format_that_would_fill_the_memory_although_its_file_is_allowed() {
    let tests = (0..2_000_000).map(|n| format!("<testcase name='t{n}'/>"));
    let attributes = format!("<a {}/>", "b='' ".repeat(1000));
    for (path, text) in [
        ("junit.xml", format!("<testsuite>{}</testsuite>", String::from_iter(tests))),
        ("a.trx", format!("<TestRun>{}</TestRun>", attributes.repeat(6000))),
        (
            "ctrf.json",
            r#"{"reportFormat":"CTRF","results":{"tests":["#.to_owned() + &"{},".repeat(5_000_000),
        ),
    ] {
        let project = capped();
        project.write(path, text);
        let found = project.run("check").stdout;
        assert!(found.contains(OVER_BUDGET) && found.contains("warning[flaky]"), "{found}");
    }
    let project = capped();
    let names = "\"\",".repeat(8_000_000);
    project.write("ctrf.json", format!(r#"{{"reportFormat":"CTRF","results":{{"tests":[{{"status":"passed","suite":[{names}""]}}]}}}}"#));
    check_refused(&project, "ctrf.json", "limit of 16384 bytes");

    let project = capped();
    project.write(
        "go-test.json",
        r#"{"Action":"output","Output":""#.to_owned() + &"a".repeat(200 * MIB),
    );
    check_refused(&project, "go-test.json", "a line is longer than the limit of 33554432 bytes");
}

#[test]
fn a_source_whose_angle_brackets_never_close() {
    for (path, test) in [
        ("ATest.java", "class ATest { @Test void pays() {} }"),
        ("ATest.cs", "class ATest { [Fact] void pays() {} }"),
        ("ATest.ts", "it('pays', () => {});"),
    ] {
        let project = capped();
        project.write(path, format!("{test}\n{}", "a<b,\na<".repeat(100_000)));
        let case =
            format!("<testcase classname='ATest' file='{path}' name='pays'>{RETRIED}</testcase>");
        project.write("junit.xml", format!("<testsuite name='ATest'>{case}</testsuite>"));
        check_passed_over(&project, path, "limit of 1000 `<`");
    }
}

#[test]
fn nested_elements() {
    let project = capped();
    project.write("junit.xml", "<testsuite>".repeat(200_000) + &"</testsuite>".repeat(200_000));
    check_refused(&project, "junit.xml", "deeper than the limit of 128");
}

#[test]
fn a_huge_attribute() {
    let project = capped();
    project.write("junit.xml", format!("<testsuite name='{}'/>", "a".repeat(200 * MIB)));
    check_refused(&project, "junit.xml", "longer than the limit of 33554432 bytes");
}

#[test]
fn huge_names_that_look_like_a_rename() {
    let project = capped();
    for (minute, word) in [(2, "ab"), (3, "ba")] {
        let name = format!("test_it_pays_{}", word.repeat(100_000));
        project.write(
            format!("reports/{minute}.xml"),
            report(minute, RETRIED, PASS).replace("test_b", &name),
        );
    }
    assert_eq!(project.check(""), [GOOD]);
}

#[test]
fn a_huge_minified_or_senseless_source() {
    let test = "it('pays', () => {});";
    for (source, words) in [
        (format!("{test}\n").repeat(3_000_000), "larger than the limit of 2097152 bytes"),
        (test.repeat(90_000), "minified"),
        ("describe('a', () => {".repeat(90_000), "minified"),
        (test.to_owned() + &"(\n".repeat(200_000), "one syntax error"),
        // Each comment is read to the end of the file, which would take hours.
        (test.to_owned() + &"/*\n".repeat(200_000), "longer than the limit of 5 seconds"),
    ] {
        let project = capped();
        project.write("a.test.js", source);
        let case = format!("<testcase classname='a.test.js' name='pays'>{RETRIED}</testcase>");
        project.write("junit.xml", format!("<testsuite name='a.test.js'>{case}</testsuite>"));
        check_refused(&project, "junit.xml", "a.test.js was not parsed");
        check_passed_over(&project, "a.test.js", words);
    }
}

#[test]
fn a_named_pipe_in_the_place_of_any_file() {
    let pipe = |path: &str| {
        let project = capped();
        std::fs::create_dir_all(project.root.join(path).parent().unwrap()).unwrap();
        must_run(&project, "mkfifo", &[path]);
        project
    };
    for path in ["junit.xml", "reports/a.zip", "quarantine.json", "flakesight.toml"] {
        check_refused(&pipe(path), path, "not a regular file");
    }
    check_refused(&pipe(".flakesight/history.db"), ".flakesight/history.db", "a special file");
    for path in [".gitignore", "tests/.ignore", ".git/info/exclude", ".git/index", ".git/config"] {
        check_passed_over(&pipe(path), path, "not a regular file");
    }
    for path in [
        "test_n.py",
        "package.json",
        "CODEOWNERS",
        ".git/config",
        ".git/HEAD",
        ".git/commondir",
        ".flakesight/outlines.db",
    ] {
        let project = pipe(path);
        let mut client = Client::start(&project);
        client.wait_for(&[GOOD]);
        assert!(items(&client.actions_at("test_m.py", 0, 5)).count() > 0);
        project.must("doctor");
    }
}

#[test]
fn a_link_that_loops_or_leaves() {
    for (target, path, words) in [
        ("junit.xml", "junit.xml", "Too many levels of symbolic links"),
        ("/dev/zero", "junit.xml", "a link out of the workspace"),
        ("../outside", "test-results", "a link out of the workspace"),
        ("/dev/zero", "quarantine.json", "a link out of it"),
        ("/dev/zero", "flakesight.toml", "a link out of the workspace"),
    ] {
        let project = capped();
        project.write("../outside/junit.xml", report(2, PASS, RETRIED));
        symlink("..", project.root.join("reports/up")).unwrap();
        symlink(target, project.root.join(path)).unwrap();
        check_refused(&project, path, words);
    }
}

#[test]
fn an_ignore_file_without_an_end() {
    let project = capped();
    symlink("/dev/zero", project.root.join(".gitignore")).unwrap();
    check_passed_over(&project, ".gitignore", "a link");

    let rules = |length: usize| "#".repeat(length - 6) + "\n*.py\n";
    project.write(".ignore", rules(256 * 1024 + 1));
    check_passed_over(&project, ".ignore", "limit of 262144 bytes");
    project.write(".ignore", rules(256 * 1024));
    assert_eq!(project.check(""), ["reports/good.xml:2 warning flaky"]);
}

#[test]
fn patterns_that_are_too_long_or_too_many_to_compile() {
    let project = capped();
    let long =
        |length: usize| format!("reports = ['reports', '{}']", &"*?".repeat(length)[..length]);
    let many = |number: usize| format!("reports = [{}]", "'reports',".repeat(number));
    for (allowed, refused, words) in [
        (long(4096), long(4097), "limit of 4096 bytes"),
        (many(1000), many(1001), "limit of 1000 places"),
    ] {
        project.write("flakesight.toml", refused);
        check_refused(&project, "flakesight.toml", words);
        project.write("flakesight.toml", allowed);
        assert_eq!(project.check(""), [GOOD]);
    }
    project.write("CODEOWNERS", format!("* @all\n{} @none\n", "*?".repeat(MIB)));
    project.must("register add test_a");
    assert!(project.read("quarantine.json").contains("@all"));
}
