//! A test's history through moves, renames and parameters, with the source at hand.

use serde_json::{Value, json};

use crate::actions::{applied, capable, editing, titles};
use crate::support::{Client, Project, RETRIED, items, register, text};

const LOGIN: &str = "    user = login('ann', 'pw')\n    assert user.is_active\n";

fn source(name: &str, body: &str) -> String {
    format!(
        "def test_first():\n    assert first()\n\ndef {name}():\n{body}\ndef test_last():\n    assert last()\n"
    )
}

/// Overwrites the report with a run that has `test_first`, then `names`, then `test_last`.
fn run(project: &Project, hour: u32, names: &[&str], result: &str) {
    let case = |name: &str, result| {
        format!("<testcase classname='test_m' name='{name}'>{result}</testcase>")
    };
    let cases: String = names.iter().map(|name| case(name, result)).collect();
    let (day, hour) = (1 + hour / 24, hour % 24);
    let (first, last) = (case("test_first", ""), case("test_last", ""));
    project.write("junit.xml", format!("<testsuite name='s' timestamp='2020-01-{day:02}T{hour:02}:00:00Z'>{first}{cases}{last}</testsuite>"));
}

/// With a flaky `test_a` that a scan has seen.
fn flaky() -> Project {
    let project = Project::empty();
    project.write("test_m.py", source("test_a", LOGIN));
    run(&project, 1, &["test_a"], RETRIED);
    assert_eq!(project.check(""), [FLAKY]);
    project
}

const FLAKY: &str = "test_m.py:4 warning flaky";

/// As [`flaky`], but the two names are unlike, and there is no source to compare.
fn with_an_offer() -> Project {
    let project = Project::empty();
    run(&project, 1, &["test_login_should_work"], RETRIED);
    project.must("check");
    run(&project, 2, &["test_takes_valid_creds"], "");
    project
}

fn only(project: &Project, filter: &str) -> Value {
    let mut listed = project.json(&format!("tests {filter}"));
    assert_eq!(items(&listed["tests"]).count(), 1, "{listed}");
    listed["tests"][0].take()
}

#[test]
fn a_renamed_test_keeps_its_evidence_and_id_but_not_its_quarantine() {
    let project = flaky();
    let id = only(&project, "test_a")["identity"]["id"].take();
    project.write("quarantine.json", register(json!({})));
    project.write("test_m.py", source("test_logs_in", LOGIN));
    run(&project, 2, &["test_logs_in"], crate::support::FAIL);
    assert_eq!(project.check(""), ["quarantine.json:11 warning test-renamed", FLAKY]);
    assert_eq!(project.run("gate junit.xml --history").code, 1);
    let test = only(&project, "test_logs_in");
    assert_eq!((&test["identity"]["id"], &test["rate"]["runs"]), (&id, &json!(2)));
    assert_eq!(
        test["identity"]["aliases"],
        json!([{"suite": "s", "classname": "test_m", "name": "test_a", "level": "L3", "confidence": 0.95, "reason": "its body is the same"}])
    );
    assert!(project.must("show test_a").contains("Was test_a (renamed, 0.95)"));

    let mut client = capable(&project);
    let line = client.wait_for_code("quarantine.json", "test-renamed");
    let fix = client.actions("quarantine.json", line)[0].take();
    assert_eq!(fix["title"], "Change to \"test_m::test_logs_in\"");
    let on_test = client.actions("test_m.py", 3)[0].take();
    assert_eq!(on_test["title"], "Update its quarantine entry to \"test_m::test_logs_in\"");
    assert_eq!(on_test["edit"], fix["edit"]);
    project.write("quarantine.json", applied(&project.read("quarantine.json"), &fix["edit"]));
    client.wait_for(&["test_m.py:4 hint quarantined"]);
}

#[test]
fn on_the_old_branch_the_test_is_found_and_its_entry_is_left_alone() {
    let project = flaky();
    project.write("test_m.py", source("test_logs_in", LOGIN));
    run(&project, 2, &["test_logs_in"], "");
    project.must("record junit.xml --commit b");
    project.write("test_m.py", source("test_a", LOGIN));
    project.write("quarantine.json", register(json!({})));
    assert_eq!(project.check(""), [FLAKY]);
    run(&project, 3, &["test_a"], "");
    assert_eq!(project.check(""), ["test_m.py:4 hint quarantined"]);
    assert_eq!(project.verdict(), "flaky 1/3");
    project.must("history forget test_a");
    assert_eq!(items(&project.json("tests")["tests"]).count(), 2);
}

#[test]
fn record_notes_the_source_too() {
    let project = Project::empty();
    for (hour, name) in [(1, "test_a"), (2, "test_logs_in")] {
        project.write("test_m.py", source(name, LOGIN));
        run(&project, hour, &[name], "");
        project.must(&format!("record junit.xml --commit {hour}"));
    }
    assert_eq!(only(&project, "test_logs_in")["rate"]["runs"], 2);
}

#[test]
fn a_rename_in_an_open_file_carries_the_diagnostic_and_stores_nothing() {
    let project = flaky();
    let mut client = Client::start(&project);
    client.wait_for(&[FLAKY]);
    client.open("test_m.py", &format!("\n{}", source("test_logs_in", LOGIN)));
    client.wait_for(&["test_m.py:5 warning flaky"]);
    assert!(client.hover("test_m.py", 4, 6).contains("Flaky"));
    let in_a_class = format!("\n\nclass TestLogin:\n  def test_a():\n{LOGIN}");
    client.open("test_m.py", &in_a_class);
    client.wait_for(&["test_m.py:4 warning flaky"]);
    client.open("test_m.py", &source("test_other", "    assert total([1]) == 1\n"));
    client.wait_for(&["junit.xml:1 warning flaky"]);
    assert_eq!(project.must("identity log"), "No decisions.\n");
}

#[test]
fn a_small_edit_changes_nothing_and_other_assertions_start_afresh() {
    let project = flaky();
    project.write("test_m.py", source("test_a", &LOGIN.replace("ann", "bob")));
    run(&project, 2, &["test_a"], "");
    assert_eq!(project.verdict(), "flaky 1/2");
    project.write("test_m.py", source("test_a", "    assert total(cart) == price * count\n"));
    assert_eq!(project.verdict(), "flaky 1/2");
    run(&project, 3, &["test_a"], "");
    assert_eq!(project.verdict(), "passing 0/1");
    let shown = project.must("show test_a");
    assert!(
        shown.contains("leaves out 2 earlier runs")
            && shown.contains("were replaced\nFlaky · failed 1 of 2"),
        "{shown}"
    );
}

#[test]
fn a_family_has_its_plain_tests_history_until_it_has_enough_of_its_own() {
    let project = flaky();
    // A test that flakes in every run needs 20 passes.
    for hour in 2..32 {
        assert_eq!(project.check(""), [FLAKY]);
        match hour {
            ..12 => run(&project, hour, &["test_a"], RETRIED),
            _ => run(&project, hour, &["test_a[1]", "test_a[2]"], ""),
        }
    }
    assert_eq!(project.check(""), [""; 0]);
    let listed = project.json("tests test_a");
    assert_eq!(
        items(&listed["tests"]).map(|test| text(&test["identity"]["family"])).collect::<Vec<_>>(),
        ["test_m::test_a"; 3]
    );
    assert!(project.must("tests").contains("test_m::test_a[1] (+1 more of its family)"));
    project.write("quarantine.json", register(json!({})));
    assert_eq!(project.check(""), ["quarantine.json:11 warning test-renamed"]);
}

#[test]
fn a_set_of_parameters_that_was_removed_stops_warning() {
    let project = Project::empty();
    project.write("test_m.py", source("test_a", LOGIN));
    for (hour, name, result, expected) in [
        (1, "test_a[1]", RETRIED, &[FLAKY][..]),
        (2, "test_a[2]", "", &[FLAKY]),
        (3, "test_a[2]", "", &[]),
    ] {
        run(&project, hour, &[name], result);
        assert_eq!(project.check(""), expected);
    }
}

#[test]
fn a_table_with_free_titles_is_a_family_by_its_source() {
    let project = Project::empty();
    let report = |hour, cases: &[(&str, &str)]| {
        let case = |(name, result): &(&str, &str)| {
            format!("<testcase classname='a.test.ts' name='{name}'>{result}</testcase>")
        };
        let cases: String = cases.iter().map(case).collect();
        project.write("junit.xml", format!("<testsuite name='a.test.ts' timestamp='2020-01-01T0{hour}:00:00Z'>{cases}</testsuite>"));
        project.check("")
    };
    project.write("a.test.ts", "it('adds up', () => {\n  expect(sum(1, 2)).toBe(3)\n})\n");
    report(1, &[("adds up", RETRIED)]);
    project.write("a.test.ts", "\nit.each([[1, 2], [3, 4]])('adds %i and %i', (a, b) => {\n  expect(sum(a, b)).toBe(a + b)\n})\n");
    assert_eq!(
        report(2, &[("adds 1 and 2", ""), ("adds 3 and 4", "")]),
        ["a.test.ts:2 warning flaky"]
    );
    let listed = project.json("tests");
    assert_eq!(
        items(&listed["tests"]).map(|test| text(&test["identity"]["family"])).collect::<Vec<_>>(),
        ["a.test.ts::adds … and …"; 3]
    );
    let mut client = Client::start(&project);
    client.wait_for_hover("a.test.ts", 1, 29, "from before it had parameters");

    project.write("a.test.ts", project.read("a.test.ts").replace("[3, 4]", "[3, 'four']"));
    report(3, &[("adds 1 and 2", ""), ("adds 3 and four", "")]);
    assert_eq!(only(&project, "four")["identity"]["aliases"], json!([]));
}

#[test]
fn a_class_that_maven_left_a_report_of_has_moved() {
    let project = Project::empty();
    let class = |name: &str, result: &str, seconds_ago| {
        let method = "@Test void sumsTheCart() { assertEquals(3, cart.total(items)); }";
        project.write(format!("src/test/java/{name}.java"), format!("class {name} {{ {method} }}"));
        let report = format!(
            "<testsuite name='{name}'><testcase classname='{name}' name='sumsTheCart'>{result}</testcase></testsuite>"
        );
        project.write_earlier(
            &format!("target/surefire-reports/TEST-{name}.xml"),
            &report,
            seconds_ago,
        );
        project.check("")
    };
    class("CartTest", RETRIED, 60);
    project.remove("src/test/java/CartTest.java");
    assert_eq!(class("BasketTest", "", 0), ["src/test/java/BasketTest.java:1 warning flaky"]);
    assert_eq!(only(&project, "sumsTheCart")["rate"]["runs"], 2);
}

#[test]
fn merge_and_split_are_kept_in_the_settings() {
    let project = with_an_offer();
    project.write("flakesight.toml", "poll = false # ours\r\n");
    assert!(
        project
            .must("show test_takes_valid_creds")
            .contains("May be the same test as test_login_should_work (renamed, 0.62)")
    );
    project.run("identity merge test_first test_last").assert_refused(&["junit.xml has both"]);
    project
        .run("identity split test_first")
        .assert_refused(&["has not been joined to another test"]);

    project.must("identity merge test_login_should_work test_takes_valid_creds");
    assert_eq!(only(&project, "creds")["verdict"], "flaky");
    insta::assert_snapshot!(
        project.read("flakesight.toml").replace("\r\n", "↵\n") + &project.must("identity log")
    );
    project.must("identity split test_takes_valid_creds");
    assert_eq!(
        [&only(&project, "creds")["verdict"], &only(&project, "should")["verdict"]],
        ["passing", "flaky"]
    );
    assert_eq!(project.json("identity log")["decisions"], json!([]));
}

#[test]
fn merge_and_split_are_code_actions() {
    let project = with_an_offer();
    project.write("test_m.py", source("test_takes_valid_creds", LOGIN));
    let mut client = capable(&project);
    let mut act = |expected: &str, title: &str| {
        client.wait_for_hover("test_m.py", 3, 6, expected);
        let actions = client.actions_at("test_m.py", 3, 6);
        let index = titles(&actions).iter().position(|one| one.starts_with(title)).unwrap();
        let before =
            std::fs::read_to_string(project.root.join("flakesight.toml")).unwrap_or_default();
        project.write("flakesight.toml", applied(&before, &editing(&actions)[index]["edit"]));
    };
    act("May be the same test", "Merge the history of \"test_login_should_work\"");
    act("Was test_login_should_work (merged, 1.00)", "Split the history");
    client.wait_for_hover("test_m.py", 3, 6, "Passing");
}

#[test]
fn backfill_previews_a_threshold_and_twice_equals_once() {
    let project = with_an_offer();
    let changes = |flags: &str| {
        let done = project.json(&format!("identity backfill {flags}"));
        ["merged", "split"].map(|list| items(&done[list]).count())
    };
    project.must("check");
    let before = project.state();
    assert_eq!(changes("--threshold 0.6 --dry-run"), [1, 0]);
    assert!(project.state() == before, "a dry run has written something");
    for (threshold, first) in [("0.6", [1, 0]), ("0.9", [0, 1])] {
        assert_eq!(changes(&format!("--threshold {threshold}")), first);
        let once = project.must("tests --format json");
        assert_eq!(
            (changes(&format!("--threshold {threshold}")), project.must("tests --format json")),
            ([0, 0], once)
        );
    }
    project.run("identity backfill --threshold 0.1").assert_refused(&["from 0.5 to 1"]);
}

#[test]
fn a_bad_override_is_marked_on_its_line() {
    let project = Project::empty();
    project.write("flakesight.toml", "thresholds.identity = 2\n[[identity.merge]]\nold = 'a'\n");
    assert_eq!(
        project.check(""),
        ["flakesight.toml:1 error bad-setting", "flakesight.toml:2 error bad-setting"]
    );
    project.write("flakesight.toml", "[identity]\nversion = 2\n");
    assert_eq!(project.check(""), ["flakesight.toml:2 error bad-setting"]);
}

#[test]
fn a_rename_is_judged_by_the_order_of_the_run_before_it_and_not_of_the_first_run() {
    let project = Project::empty();
    let runs = [
        "pay login logout cart_has_gross_total_price",
        "login cart_has_gross_total_price logout pay",
        "login cart_has_gross_total_amount logout pay",
    ];
    for (day, names) in (1..).zip(runs) {
        let cases =
            names.split(' ').map(|name| format!("<testcase classname='c' name='test_{name}'/>"));
        let suite = format!("<testsuite name='s' timestamp='2020-01-0{day}T00:00:00Z'>");
        project.write("ci.out", suite + &String::from_iter(cases) + "</testsuite>");
        project.must(&format!("record ci.out --commit c{day}"));
    }
    assert_eq!(project.json("identity log")["decisions"][0]["effect"], "applied");
}

/// Records a run of each version of some Python files, and gives the decisions. A line that begins
/// with `#` names the next module.
fn decisions_between(versions: [&str; 2]) -> Vec<String> {
    let (project, mut files) = (Project::empty(), Vec::<String>::new());
    for (hour, version) in (1..).zip(versions) {
        files.drain(..).for_each(|file| project.remove(&file));
        let mut cases = String::new();
        for (module, code) in version.split('#').filter_map(|part| part.split_once('\n')) {
            files.push(format!("{module}.py"));
            project.write(format!("{module}.py"), code);
            let mut class = String::new();
            for line in code.lines() {
                match line.split([' ', '(', ':']).collect::<Vec<_>>()[..] {
                    ["class", name, ..] => class = format!(".{name}"),
                    ["def", name, ..] => {
                        cases += &format!("<testcase classname='{module}' name='{name}'/>")
                    }
                    ["", "def", name, ..] => {
                        cases += &format!("<testcase classname='{module}{class}' name='{name}'/>")
                    }
                    _ => {}
                }
            }
        }
        record(&project, hour, "pytest", &cases);
    }
    decisions(&project)
}

fn record(project: &Project, hour: u32, suite: &str, cases: &str) {
    let time = format!("2020-01-01T0{hour}:00:00Z");
    project.write(
        "ci.out",
        format!("<testsuite name='{suite}' timestamp='{time}'>{cases}</testsuite>"),
    );
    project.must(&format!("record ci.out --commit c{hour}"));
}

fn decisions(project: &Project) -> Vec<String> {
    let id = |key: &Value| format!("{}::{}", text(&key["classname"]), text(&key["name"]));
    let line =
        |one: &Value| format!("{} {} > {}", text(&one["effect"]), id(&one["old"]), id(&one["new"]));
    items(&project.json("identity log")["decisions"]).map(line).collect()
}

const FIRST: &str = "def test_first():\n  assert first(1).is_ready\n";
const LAST: &str = "def test_last():\n  assert last(2).is_done\n";

/// As [`decisions_between`], for tests between two that stay.
fn decisions_on(versions: [&str; 2]) -> Vec<String> {
    let [before, after] = versions.map(|tests| format!("#test_m\n{FIRST}{tests}\n{LAST}"));
    decisions_between([&before, &after])
}

#[test]
fn a_file_that_takes_the_name_of_another_keeps_its_tests_apart_from_the_others() {
    let tests = |thing: &str| {
        format!(
            "def test_new():\n  assert {thing}().size == 0\ndef test_save():\n  assert save({thing}()).ok\n\
             def test_{thing}_is_listed():\n  assert '{thing}' in listing(all)\n"
        )
    };
    let (cart, user) = (tests("cart"), tests("user"));
    assert_eq!(
        decisions_between([
            &format!("#test_a\n{cart}#test_b\n{user}"),
            &format!("#test_c\n{cart}#test_a\n{user}")
        ]),
        [
            "applied test_b::test_user_is_listed > test_a::test_user_is_listed",
            "applied test_a::test_cart_is_listed > test_c::test_cart_is_listed",
        ]
    );
}

#[test]
fn classes_and_titles_that_shift_by_one_are_not_merged_across() {
    let class = |name: &str, thing: &str| {
        format!("class {name}:\n def test_save(self):\n  assert save({thing}()).ok")
    };
    let [before, after] = [["TestA", "TestB"], ["TestC", "TestA"]]
        .map(|[one, two]| format!("{}\n{}", class(one, "cart"), class(two, "user")));
    assert_eq!(decisions_on([&before, &after]), [""; 0]);

    let test = |unit: &str, value: &str| {
        format!(
            "def test_pays_the_bill_in_{unit}():\n  assert pay(cart, bill, '{value}').is_settled"
        )
    };
    let before = format!("{}\n{}", test("cash", "coins"), test("notes", "paper"));
    let after = format!("{}\n{}", test("coins", "coins"), test("cash", "paper"));
    assert_eq!(decisions_on([&before, &after]), [""; 0]);
}

#[test]
fn a_function_that_becomes_a_method_is_followed_under_any_title() {
    let function = "def test_cart_sum():\n  assert total(1, 2) == 3";
    let method =
        |name: &str| format!("class TestCart:\n def {name}(self):\n  assert total(1, 2) == 3");
    for name in ["test_cart_sum", "test_adds"] {
        let (outside, inside) = ("test_m::test_cart_sum", format!("test_m.TestCart::{name}"));
        assert_eq!(
            decisions_on([function, &method(name)]),
            [format!("applied {outside} > {inside}")]
        );
        assert_eq!(
            decisions_on([&method(name), function]),
            [format!("applied {inside} > {outside}")]
        );
    }
}

#[test]
fn a_test_that_is_put_into_a_group_is_followed() {
    let plain = "it('adds up', () => { expect(total(1, 2)).toBe(3) })";
    let grouped = format!("describe('cart', () => {{ {plain} }})");
    // The keys of Vitest, Jest and Mocha.
    for keys in [
        [("a.test.js", "adds up"), ("a.test.js", "cart > adds up")],
        [(" adds up", " adds up"), ("cart adds up", "cart adds up")],
        [("adds up", "adds up"), ("adds up", "cart adds up")],
    ] {
        let project = Project::empty();
        for (hour, code, (class, name)) in [(1, plain, keys[0]), (2, &grouped, keys[1])] {
            project.write("a.test.js", format!("it('starts', () => {{}})\n{code}\n"));
            let cases = format!(
                "<testcase classname='a.test.js' name='starts'/><testcase classname='{class}' name='{name}'/>"
            );
            record(&project, hour, "a.test.js", &cases);
        }
        let found = decisions(&project);
        assert!(matches!(&found[..], [one] if one.starts_with("applied")), "{keys:?}: {found:?}");
    }
}

#[test]
fn a_rename_follows_a_new_name_through_the_title_and_the_body() {
    let test = |title: &str, name: &str| {
        format!(
            "def test_{title}():\n  got = {name}('Big Cat', 9)\n  assert got == 'big-cat'\n  assert {name}('') == ''"
        )
    };
    for [old, new] in [
        [("slugify", "slugify"), ("make_path", "make_path")],
        [("url_slug", "UrlSlug"), ("web_path", "WebPath")],
    ] {
        assert_eq!(
            decisions_on([&test(old.0, old.1), &test(new.0, new.1)]),
            [format!("applied test_m::test_{} > test_m::test_{}", old.0, new.0)]
        );
    }
    // With a field renamed too, no name in the assertions stays.
    let before = test("slugify", "slugify").replace("('') ==", "('').slug ==");
    let after = test("make_path", "make_path").replace("('') ==", "('').path ==");
    assert_eq!(
        decisions_on([&before, &after]),
        ["applied test_m::test_slugify > test_m::test_make_path"]
    );
    // Here `slugify` is still in use, so `make_path` is something else.
    let user = "\ndef test_links():\n  assert slugify(link.text) in page";
    assert_eq!(decisions_on([&(before + user), &(after + user)]), [""; 0]);
}

#[test]
fn an_edited_body_is_followed_unless_its_neighbours_are_as_alike() {
    let test = |title: &str, code: &str| {
        format!(
            "def test_{title}():\n  cart = Cart(owner, shop)\n  cart.add(book, count)\n  cart.apply('{code}')\n  \
             bill = checkout(cart, card)\n  assert bill.total < book.price\n  assert bill.is_paid\n"
        )
    };
    let added = "def test_ships():\n  assert ship(parcel).is_sent\n";
    let (before, after) = (test("voucher", "TEN"), test("lowers_price", "HALF") + added);
    let pair = "test_m::test_voucher > test_m::test_lowers_price";
    assert_eq!(decisions_on([&before, &after]), [format!("applied {pair}")]);
    let twin = test("staff", "STAFF");
    assert_eq!(decisions_on([&(before + &twin), &(after + &twin)]), [format!("offered {pair}")]);
}

#[test]
fn a_renamed_test_keeps_its_mark_while_only_other_tests_run() {
    let project = flaky();
    project.write("test_m.py", source("test_logs_in", LOGIN));
    for day in 2..5 {
        let only = "<testcase classname='test_m' name='test_first'/>";
        project.write(
            "junit.xml",
            format!("<testsuite name='s' timestamp='2020-01-0{day}T00:00:00Z'>{only}</testsuite>"),
        );
        assert_eq!(project.check(""), [FLAKY], "after {day} runs");
    }
}
