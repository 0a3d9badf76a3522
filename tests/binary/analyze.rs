//! `analyze` and `demo`.

use serde_json::{Value, json};

use crate::support::*;

fn packet(project: &Project, arguments: &str) -> Value {
    let done = project.run(&format!("analyze {arguments} --output-dir out"));
    assert_eq!(done.code, 0, "{}", done.stderr);
    serde_json::from_str(&project.read("out/flakepacket.json")).unwrap()
}

fn two_reports() -> Project {
    let project = Project::empty();
    project.write("a.xml", report(1, FAIL, RETRIED));
    project.write("b.xml", report(2, PASS, PASS));
    project
}

#[test]
fn the_demo_shows_all_six_classifications_and_a_workspace() {
    let project = Project::empty();
    let summary = project.json("demo --output-dir out")["summary"].clone();
    assert_eq!(summary.as_object().unwrap().values().filter(|&number| number != 0).count(), 6);
    assert_eq!(project.check("--root out/demo-workspace"), Project::copy_of("sample").check(""));
    let demo = project.read("out/flakepacket.md");
    packet(&project, "out/demo-workspace/reports");
    assert_eq!(project.read("out/flakepacket.md"), demo);
    insta::assert_snapshot!(demo);
}

#[test]
fn every_runner_s_packet_fits_the_schema() {
    let schema =
        serde_json::from_str(include_str!("../../docs/schemas/flakepacket.schema.json")).unwrap();
    let validator = jsonschema::validator_for(&schema).unwrap();
    let project = Project::copy_of("workspaces");
    project.write("extra.xml", "<testsuite><error message='no class'/></testsuite>");
    let mut all = packet(&project, ". --max-reports 1000");
    validator.validate(&all).unwrap();
    all["tests"][0]["observations"][0]["status"] = json!("passed");
    assert!(!validator.is_valid(&all));
}

#[test]
fn files_folders_and_archives_are_labelled_in_input_order() {
    let project = two_reports();
    project.write("runs/run-10/a.xml", report(3, "<skipped/>", PASS));
    project.write("runs/run-2/c.xml.gz", gzip(&report(1, FAIL, RETRIED)));
    project.write("runs/coverage.xml", "<coverage/>");
    project.write(
        "d.zip",
        zip(&[("x/a.xml", &report(4, "<error/>", PASS)), ("__MACOSX/x/._a.xml", "\0")]),
    );
    let packet = packet(&project, "b.xml a.xml runs d.zip");
    let observations = items(&packet["tests"][0]["observations"])
        .map(|one| format!("{} {}", text(&one["report"]), text(&one["status"])));
    assert_eq!(
        observations.collect::<Vec<_>>(),
        ["b.xml pass", "a.xml[1] fail", "c.xml.gz fail", "a.xml[2] skip", "a.xml[3] error"]
    );
    assert_eq!(packet["reports"][1]["sha256"], packet["reports"][2]["sha256"]);
    assert!(
        project
            .run("analyze runs")
            .stderr
            .replace('\\', "/")
            .contains("passed over runs/coverage.xml")
    );
}

#[test]
fn equal_input_gives_equal_bytes_in_any_folder_and_time_zone() {
    let written = [("UTC", "C"), ("Pacific/Kiritimati", "tr_TR.UTF-8")].map(|(zone, language)| {
        let project = Project::copy_of("workspaces/unittest");
        let mut command = project.command(&["analyze", "--output-dir", "out"]);
        assert_eq!(
            Done::from(
                command.arg(project.root.join("reports")).env("TZ", zone).env("LC_ALL", language)
            )
            .code,
            0
        );
        ["md", "json"].map(|kind| project.read(&format!("out/flakepacket.{kind}")))
    });
    assert_eq!(written[0], written[1]);
}

#[test]
fn the_default_limits_take_n_and_refuse_one_more() {
    let project = two_reports();
    let files = |number| vec!["a.xml"; number].join(" ");
    packet(&project, &files(50));
    project.run(&format!("analyze {}", files(51))).assert_refused(&["50 reports", "--max-reports"]);
    packet(&project, &format!("{} --max-reports 51", files(51)));

    let padded = |length: usize| format!("<testsuite>{}</testsuite>", " ".repeat(length - 23));
    for (name, pack) in [
        ("big.xml", (|text| text.into()) as fn(&str) -> Vec<u8>),
        ("big.xml.gz", gzip),
        ("big.zip", |text| zip(&[("in.xml", text)])),
    ] {
        project.write(name, pack(&padded(20 << 20)));
        packet(&project, &format!("a.xml {name}"));
        project.write(name, pack(&padded((20 << 20) + 1)));
        project.run(&format!("analyze a.xml {name}")).assert_refused(&[
            name,
            "20971520",
            "--max-report-bytes",
        ]);
        packet(&project, &format!("a.xml {name} --max-report-bytes 20971521"));
    }

    // a.xml has three observations.
    let cases = |number: usize| {
        format!("<testsuite>{}</testsuite>", "<testcase name='t'/>".repeat(number - 3))
    };
    project.write("many.xml", cases(200_000));
    assert_eq!(project.run("analyze a.xml many.xml").code, 0);
    project.write("many.xml", cases(200_001));
    project.run("analyze a.xml many.xml").assert_refused(&[
        "many.xml",
        "200000",
        "--max-observations",
    ]);
    assert_eq!(project.run("analyze a.xml many.xml --max-observations 200001").code, 0);
}

#[test]
fn a_refusal_writes_nothing_and_leaves_an_earlier_packet_whole() {
    let project = two_reports();
    packet(&project, "a.xml b.xml");
    let files = || {
        std::fs::read_dir(project.root.join("out"))
            .unwrap()
            .map(|entry| std::fs::read(entry.unwrap().path()).unwrap())
            .collect::<Vec<_>>()
    };
    let before = files();
    project.write("cut.xml", "<testsuite>\n<testcase name='a'/>");
    project.write("cut.xml.gz", &gzip(&report(1, PASS, PASS))[..40]);
    project.write("cut.zip", &zip(&[("a.xml", &report(1, PASS, PASS))])[..40]);
    project.write("inside.zip", zip(&[("good.xml", &report(1, PASS, PASS)), ("bad.xml", "text")]));
    project.write("run.trx", "<TestRun/>");
    project.write("none/notes.txt", "");
    for (input, cause) in [
        ("cut.xml", "line 2: the report is cut off"),
        ("cut.xml.gz", "cut off"),
        ("cut.zip", "archive is damaged"),
        ("inside.zip", "bad.xml: line 1: this is not XML"),
        ("run.trx", "TRX"),
        ("none", "no JUnit XML report"),
        ("missing.xml", "cannot be read"),
    ] {
        for folder in ["out", "new"] {
            project
                .run(&format!("analyze b.xml b.xml {input} --output-dir {folder}"))
                .assert_refused(&[input, cause]);
        }
    }
    project.run("analyze a.xml --output-dir new").assert_refused(&["two or more"]);
    assert_eq!(files(), before);
    assert!(!project.root.join("new").exists());
}

#[test]
fn neither_file_is_written_unless_both_can_be() {
    let project = two_reports();
    project.write("out/flakepacket.md", "earlier");
    project.write("out/flakepacket.json/in-the-way", "");
    project
        .run("analyze a.xml b.xml --output-dir out")
        .assert_refused(&["flakepacket.json", "--output-dir"]);
    assert_eq!(project.read("out/flakepacket.md"), "earlier");
    assert_eq!(std::fs::read_dir(project.root.join("out")).unwrap().count(), 2);
}

#[test]
fn text_from_reports_stays_text() {
    let project = two_reports();
    let hostile =
        "` [a](command:x) | &lt;img src=x> \\| www.a.test @team&#10;# h https://u:hunter2@b.test";
    let failure = format!("<failure type='{hostile}' message='{hostile}'/>");
    project.write(
        "[l](x)_`.xml",
        report(1, &failure, PASS)
            .replace("name='s'", "name='&lt;b>s'")
            .replace("test_a", "*[n](y)*"),
    );
    packet(&project, "[l](x)_`.xml b.xml");
    let markdown = project.read("out/flakepacket.md");
    assert_only_in_code(
        &markdown,
        &["command:x", "<img", "www.a.test", "@team", "# h", "[l](x)", "[n](y)", "<b>s"],
    );
    assert!(
        !markdown.contains("hunter2") && !project.read("out/flakepacket.json").contains("hunter2")
    );
}

#[test]
fn variants_and_duplicate_names_are_not_presented_as_changes() {
    for (runner, name) in [("playwright", "opens the wallet"), ("rspec", "sets a header")] {
        let project = Project::copy_of(&format!("workspaces/{runner}"));
        packet(&project, "reports");
        let markdown = project.read("out/flakepacket.md");
        let section = markdown.split("\n## ").find(|section| section.contains(name)).unwrap();
        assert!(section.starts_with("What differs without having changed"), "{section}");
    }
}
