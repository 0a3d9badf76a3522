mod edits;
mod validation;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::evidence::Streak;
use crate::model::testing::seeded;

fn entry(id: &str) -> Value {
    json!({"suite": "api", "testId": id, "owner": "pay", "evidenceId": "run-1", "expiresOn": "2027-03-15", "recovery": {"requiredPasses": 5}})
}

fn outcome(id: &str) -> Value {
    json!({"suite": "api", "testId": id, "status": "pass", "consecutivePasses": 3})
}

fn live() -> Value {
    json!({"schemaVersion": "2", "quarantines": [entry("a")]})
}

fn snapshot() -> Value {
    json!({"schemaVersion": "1", "asOf": "2027-03-01", "complete": {"registry": true, "outcomes": true},
           "quarantines": [entry("a")], "outcomes": [outcome("a")]})
}

/// `register` with each pointer set to its value, or removed for `null`.
fn with(mut register: Value, changes: &[(&str, Value)]) -> String {
    for (pointer, value) in changes {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        match (register.pointer_mut(parent).unwrap(), value) {
            (Value::Array(items), _) => items.push(value.clone()),
            (Value::Object(fields), Value::Null) => drop(fields.remove(key)),
            (parent, _) => parent[key] = value.clone(),
        }
    }
    register.to_string()
}

/// Each problem's code and the text that it marks.
fn marks_on(text: &str, today: &str, streak: Streak) -> String {
    let (register, today) = (Register::from_text(text), today.parse().unwrap());
    let mut problems = register.problems.clone();
    for entry in &register.entries {
        problems.extend(register.problems_of(
            entry,
            register.standing(entry, today, streak),
            today,
            7,
        ));
    }
    problems.sort_by_key(|problem| problem.range);
    let text = text.trim_start_matches('\u{feff}');
    let lines = LineIndex::new(text);
    let mark = |problem: &Problem| {
        let marked = &text[lines.offset(problem.range.start)..lines.offset(problem.range.end)];
        format!("{} {}", problem.code.as_str(), crate::model::words::shorten(marked, 16))
            .trim_end()
            .to_owned()
    };
    problems.iter().map(mark).collect::<Vec<_>>().join("; ")
}

#[track_caller]
fn check(text: impl AsRef<str>, expected: &str) {
    assert_eq!(marks_on(text.as_ref(), "2027-03-01", Streak::default()), expected);
}

#[test]
fn both_forms_are_valid() {
    check(with(snapshot(), &[("/metadata", json!([{"any": 1}]))]), "");
    check(format!("\u{feff}{}", live()), "");
    let optional = [
        ("/$schema", json!("x")),
        ("/quarantines/0/suite", json!("")),
        ("/quarantines/0/reason", json!("slow")),
        ("/quarantines/0/since", json!("2024-02-29")),
        ("/quarantines/0/variants", json!(["linux"])),
        ("/quarantines/0/signatures", json!(["v1-0"])),
    ];
    check(with(live(), &optional), "");
    check(
        with(snapshot(), &optional[..3]),
        r#"invalid-record "$schema"; invalid-record "reason"; invalid-record """#,
    );
}

#[test]
fn each_error_is_on_the_value_at_fault() {
    for (pointer, value, expected) in [
        ("/schemaVersion", json!(2), "2"),
        ("/quarantines", json!({}), "{}"),
        ("/quarantines/-", json!(7), "7"),
        ("/quarantines/0/owner", json!(""), "\"\""),
        ("/quarantines/0/owner", Value::Null, "{"),
        ("/quarantines/0/onwer", json!("x"), "\"onwer\""),
        ("/quarantines/0/expiresOn", json!("2027-02-29"), "\"2027-02-29\""),
        ("/quarantines/0/expiresOn", json!("20270315"), "\"20270315\""),
        ("/quarantines/0/since", json!("2027-3-1"), "\"2027-3-1\""),
        ("/quarantines/0/variants", json!([]), "[]"),
        ("/quarantines/0/signatures", json!(["a", 1]), "1"),
        ("/quarantines/0/recovery/requiredPasses", json!(0), "0"),
        ("/quarantines/0/recovery/requiredPasses", json!(1.5), "1.5"),
        ("/quarantines/0/recovery/requiredPasses", json!("5"), "\"5\""),
    ] {
        check(with(live(), &[(pointer, value)]), &format!("invalid-record {expected}"));
    }
}

#[test]
fn snapshot_rules() {
    let failing =
        |id| json!({"suite": "api", "testId": id, "status": "fail", "consecutivePasses": 0});
    for (pointer, value, expected) in [
        ("/complete/outcomes", json!(false), "export-incomplete false"),
        ("/quarantines/-", entry("a"), "duplicate-identity \"a\""),
        ("/outcomes/-", outcome("a"), "duplicate-identity \"a\""),
        ("/quarantines/-", entry("A"), "outcome-missing \"A\""),
        ("/outcomes/-", failing("b"), "unquarantined-failure \"fail\""),
        ("/outcomes", json!([failing("a")]), ""),
        ("/outcomes/0/status", json!("fail"), "invalid-record 3"),
        ("/outcomes/0/consecutivePasses", json!(0), "invalid-record 0"),
        ("/outcomes/0/consecutivePasses", json!(4), ""),
        ("/outcomes/0/consecutivePasses", json!(5), "quarantine-recovered 5"),
        ("/asOf", json!("2027-03-15"), "quarantine-expiring \"2027-03-15\""),
        ("/asOf", json!("2027-03-16"), "quarantine-expired \"2027-03-15\""),
    ] {
        check(with(snapshot(), &[(pointer, value)]), expected);
    }
    check(
        with(snapshot(), &[("/asOf", json!("2027-03-16")), ("/outcomes", json!([failing("a")]))]),
        "unquarantined-failure \"fail\"; quarantine-expired \"2027-03-15\"",
    );
}

#[test]
fn the_days_before_the_end() {
    let on = |register: Value, day| marks_on(&register.to_string(), day, Streak::default());
    assert_eq!(on(live(), "2027-03-07"), "");
    assert_eq!(on(live(), "2027-03-08"), "quarantine-expiring \"2027-03-15\"");
    assert_eq!(on(live(), "2027-03-15"), "quarantine-expiring \"2027-03-15\"");
    assert_eq!(on(live(), "2027-03-16"), "quarantine-expired \"2027-03-15\"");
    assert_eq!(on(snapshot(), "2027-03-16"), "quarantine-expiring \"2027-03-15\"");
}

#[test]
fn only_an_entry_with_since_stays_recovered() {
    let relapsed = Streak::after_a_new_failure(5);
    assert_eq!(marks_on(&live().to_string(), "2027-03-01", relapsed), "");
    let dated = with(live(), &[("/quarantines/0/since", json!("2027-01-01"))]);
    assert_eq!(marks_on(&dated, "2027-03-01", relapsed), "quarantine-recovered 5");
}

#[test]
fn a_syntax_error_does_not_hide_the_rest() {
    let text = with(
        live(),
        &[("/quarantines/-", entry("b")), ("/quarantines/1/expiresOn", json!("soon"))],
    );
    for (from, to, expected) in [
        (r#""pay","#, r#""pay" "#, r#"input-malformed "pay""#),
        (r#""pay","#, "\"pay,\n", "input-malformed \"pay,"),
        (r#""pay","#, "pay,", "input-malformed pay"),
        (r#""pay","#, "", "input-malformed :"),
        (r#""pay","#, r#""\ud800","#, r#"input-malformed "\ud800""#),
        (r#""pay","#, "\"pay\", // why\n", "input-malformed // why"),
        (r#""pay","#, r#""pay","own\u0065r":"x","#, r#"duplicate-key "own\u0065r""#),
        (r#""owner":"pay","#, r#""own""#, r#"input-malformed "own""#),
        (r#""a"}"#, r#""a",}"#, "input-malformed ,"),
        (r#""a"}"#, r#""a""#, "input-malformed {"),
        (r#""a"},"#, r#""a"}"#, "input-malformed }"),
    ] {
        check(text.replacen(from, to, 1), &format!("{expected}; invalid-record \"soon\""));
    }
    check("", "input-malformed");
    check(format!("{} x", live()), "input-malformed x");
}

#[test]
fn an_entry_with_any_problem_is_not_active() {
    let text = with(
        live(),
        &[
            ("/quarantines/-", entry("a")),
            ("/quarantines/-", entry("b")),
            ("/quarantines/-", entry("c")),
            ("/quarantines/2/x", json!(1)),
        ],
    );
    let register = Register::from_text(&text);
    let state =
        |entry| register.standing(entry, "2027-03-01".parse().unwrap(), Streak::default()).state;
    let states: Vec<State> = register.entries.iter().map(state).collect();
    assert_eq!(states, [State::Invalid, State::Invalid, State::Invalid, State::Active]);
}

#[test]
fn bytes_that_are_not_utf8_are_marked_where_they_begin() {
    let problems = Register::from_bytes(b"{\n  \"caf\xe9\": 1}").problems;
    assert_eq!(
        (problems[0].code, problems[0].range.start.line, problems[0].range.start.column),
        (Code::InputNotUtf8, 1, 6)
    );
}

#[test]
fn each_limit_takes_n_and_refuses_one_more() {
    #[track_caller]
    fn limit(n: usize, code: Code, text: impl Fn(usize) -> String) {
        let codes = |n| {
            Register::from_text(&text(n))
                .problems
                .iter()
                .map(|problem| problem.code)
                .collect::<Vec<_>>()
        };
        assert_eq!((codes(n), codes(n + 1)), (vec![], vec![code]));
    }
    let many = |n, make: fn(&str) -> Value| {
        (0..n).map(|number: usize| make(&number.to_string())).collect::<Value>()
    };
    let padded = |register: Value, n: usize| {
        format!("{register}{}", " ".repeat(n - register.to_string().len()))
    };
    let nested = |n: usize| (1..n).fold(json!(0), |inner, _| json!([inner]));
    let units = |n: usize| json!(format!("{}{}", "🛒".repeat(n / 2), "a".repeat(n % 2)));

    limit(65_536, Code::LimitExceeded, |n| padded(snapshot(), n));
    limit(MAX_BYTES, Code::LimitExceeded, |n| padded(live(), n));
    limit(16, Code::LimitExceeded, |n| with(snapshot(), &[("/metadata", nested(n))]));
    limit(100, Code::LimitExceeded, |n| {
        with(snapshot(), &[("/quarantines", many(n, entry)), ("/outcomes", many(n, outcome))])
    });
    limit(200, Code::LimitExceeded, |n| {
        with(snapshot(), &[("/quarantines", json!([])), ("/outcomes", many(n, outcome))])
    });
    limit(10_000, Code::LimitExceeded, |n| with(live(), &[("/quarantines", many(n, entry))]));
    limit(128, Code::InvalidRecord, |n| with(snapshot(), &[("/quarantines/0/owner", units(n))]));
    limit(4096, Code::InvalidRecord, |n| with(live(), &[("/quarantines/0/testId", units(n))]));
    limit(16, Code::LimitExceeded, |n| with(live(), &[("/metadata", nested(n))]));
    for list in ["/quarantines/0/variants", "/quarantines/0/signatures"] {
        limit(1000, Code::LimitExceeded, |n| with(live(), &[(list, many(n, |id| json!(id)))]));
    }
    for (field, most) in [("/outcomes/0/consecutivePasses", 100), ("/outcomes/0/testId", 128)] {
        let value = |n| if most == 100 { json!(n) } else { units(n) };
        limit(most, Code::InvalidRecord, |n| {
            with(snapshot(), &[("/quarantines", json!([])), (field, value(n))])
        });
    }
    limit(100, Code::InvalidRecord, |n| {
        with(snapshot(), &[("/quarantines/0/recovery/requiredPasses", json!(n))])
    });
    limit(1000, Code::InvalidRecord, |n| {
        with(live(), &[("/quarantines/0/recovery/requiredPasses", json!(n))])
    });
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn a_text_is_malformed_just_when_serde_json_says_so(
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..4_usize, r#"[{}\[\]:,"\\/*\n 0eé.-]{0,3}"#), 1..4),
    ) {
        let mut text: Vec<char> = snapshot().to_string().chars().collect();
        for (at, removed, inserted) in edits {
            let at = at.index(text.len());
            text.splice(at..(at + removed).min(text.len()), inserted.chars());
        }
        let text: String = text.into_iter().collect();
        let is_malformed = Register::from_text(&text).problems.iter().any(|problem| problem.code == Code::InputMalformed);
        prop_assert_eq!(is_malformed, serde_json::from_str::<Value>(&text).is_err(), "{}", text);
    }
}
