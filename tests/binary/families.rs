//! Entries that cover a test with any parameters.

use serde_json::json;

use crate::support::*;

const UUIDS: [&str; 3] = [
    "0b1e7c52-9d3a-4f60-8a11-5c2e9f4d7b01",
    "7f4a2d90-1c6b-4e85-b3d7-0a9c8e5f6d12",
    "c93d5e18-6a7f-4b24-9e50-d1f2a3b4c523",
];

/// A report in which each of `tests` is a name and a result.
fn run_of(minute: u32, tests: &[(&str, &str)]) -> String {
    let case = |(name, result): &(&str, &str)| {
        format!("<testcase classname='test_m' name='{name}'>{result}</testcase>")
    };
    let cases = String::from_iter(tests.iter().map(case));
    format!("<testsuite name='s' timestamp='2020-01-01T00:{minute:02}:00Z'>{cases}</testsuite>")
}

#[track_caller]
fn gate(project: &Project, tests: &[(&str, &str)]) -> i32 {
    project.write("../job.xml", run_of(59, tests));
    project.run("gate ../job.xml").code
}

#[test]
fn a_test_whose_name_is_new_in_each_run_gets_an_entry_for_its_family() {
    for (pattern, id) in
        [("test_a[#]", "test_m::test_a"), ("creates user #", "test_m::creates user …")]
    {
        let project = Project::with_source();
        let [first, second, third] = UUIDS.map(|uuid| pattern.replace('#', uuid));
        project.write("reports/1.xml", run_of(1, &[(&first, RETRIED), ("test_b", PASS)]));
        project.write("reports/2.xml", run_of(2, &[(&second, PASS), ("test_b", PASS)]));
        assert_eq!(gate(&project, &[(&third, FAIL)]), 1);

        let added =
            Done::from(&mut project.command(&["register", "add", &second, "--owner", "@pay"]));
        assert!(added.stdout.contains("with any parameters"), "{}{}", added.stdout, added.stderr);
        let entry = &project.json("register validate");
        assert_eq!(entry["status"], "pass");
        assert!(
            project.read("quarantine.json").contains(&format!("\"{id}\",\n      \"family\": true"))
        );
        assert_eq!(gate(&project, &[(&third, FAIL)]), 0);
        assert_eq!(gate(&project, &[(&third, FAIL), ("test_b", FAIL)]), 1);

        project.write("reports/3.xml", run_of(3, &[(&third, PASS), ("test_b", PASS)]));
        let found = project.check("");
        assert!(found.len() == 1 && found[0].ends_with("quarantined"), "{found:?}");
    }
}

#[test]
fn an_entry_covers_a_family_only_if_it_says_so() {
    let project = Project::with_source();
    let members = [("test_a[eu]", FAIL), ("test_a[us]", FAIL)];
    for (changes, code) in [
        (json!({}), 1),
        (json!({"family": false}), 1),
        (json!({"family": true}), 0),
        (json!({"family": "yes"}), 2),
        (json!({"family": true, "suite": "other"}), 1),
        (json!({"family": true, "testId": "test_m::test_"}), 1),
        (json!({"family": true, "signatures": ["v1-0000000000000000"]}), 1),
        (json!({"family": true, "expiresOn": "2020-01-01"}), 1),
    ] {
        project.write("quarantine.json", register(changes.clone()));
        assert_eq!(gate(&project, &members), code, "{changes}");
    }
    project.write("quarantine.json", register(json!({"family": true})));
    assert_eq!(gate(&project, &[("test_a", FAIL)]), 0);
    assert_eq!(gate(&project, &[("test_a_too[eu]", FAIL)]), 1);

    // Two definitions with one name are not one family.
    let in_two_files = run_of(1, &members)
        .replace("[eu]'", "[eu]' file='a.py'")
        .replace("[us]'", "[us]' file='b.py'");
    project.write("../job.xml", in_two_files);
    assert_eq!(project.json("gate ../job.xml")["failed"][0]["notExcused"], "ambiguous");
    project.write("reports/1.xml", run_of(1, &members));
    project.run("register export").assert_refused(&["is for a family"]);
}

#[test]
fn a_family_recovers_by_runs_in_which_no_member_fails() {
    let project = Project::with_source();
    let add = |minute: u32, eu: &str, us: &str| {
        project.write(
            format!("reports/{minute}.xml"),
            run_of(minute, &[("test_a[eu]", eu), ("test_a[us]", us)]),
        );
    };
    add(1, RETRIED, PASS);
    add(2, PASS, "<failure message='got 404'/>");
    let added = project.json("register add test_a --family --known-failures --owner @pay");
    let entries = Vec::from_iter(items(&added["entries"]));
    assert_eq!((entries.len(), items(&entries[0]["signatures"]).count()), (1, 2));

    project.write("quarantine.json", register(json!({"family": true})));
    let has_recovered =
        || project.check("").iter().any(|one| one.ends_with("quarantine-recovered"));
    let mut client = Client::start(&project);
    (3..5).for_each(|minute| add(minute, PASS, PASS));
    assert!(!has_recovered());
    client.wait_for_hover("test_m.py", 0, 5, "Quarantined with its family");
    add(5, PASS, PASS);
    assert!(has_recovered());
    client.wait_for_code("quarantine.json", "quarantine-recovered");
}
