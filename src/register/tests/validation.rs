use std::time::Duration;

use super::*;

fn report_after(text: &str, milliseconds: u64) -> Value {
    let (register, today) = (Register::from_text(text), "2027-03-01".parse().unwrap());
    let clock = || Duration::from_millis(milliseconds);
    json!(register.validate(today, &|_| Streak::default(), &clock).public_report())
}

fn summary(report: &Value) -> String {
    let findings = report["findings"].as_array().unwrap().iter();
    let findings = findings.map(|one| format!("; {} {}", one["ruleId"], one["pointer"]));
    format!("{}{}", report["status"], findings.collect::<String>())
        .replace('"', "")
        .trim_end()
        .to_owned()
}

fn failing(id: &str) -> Value {
    json!({"suite": "api", "testId": id, "status": "fail", "consecutivePasses": 0})
}

#[test]
fn each_rule_has_its_status_and_pointer() {
    for (pointer, value, expected) in [
        ("/asOf", json!("2027-03-15"), "pass"),
        ("/asOf", json!("2027-03-16"), "fail; quarantine-expired /quarantines/0"),
        ("/outcomes/-", failing("b"), "fail; unquarantined-failure /outcomes/1"),
        ("/outcomes/0/consecutivePasses", json!(5), "pass; quarantine-recovered /quarantines/0"),
        ("/complete/registry", json!(false), "incomplete; export-incomplete /complete/registry"),
        ("/outcomes/-", outcome("a"), "incomplete; duplicate-identity /outcomes/1"),
        ("/quarantines/-", entry("b"), "incomplete; outcome-missing /quarantines/1"),
        ("/quarantines/0/owner", json!(1), "incomplete; invalid-record /quarantines/0/owner"),
        ("/quarantines/0/owner", Value::Null, "incomplete; invalid-record /quarantines/0"),
        (
            "/quarantines/0/recovery/x",
            json!(1),
            "incomplete; invalid-record /quarantines/0/recovery",
        ),
        ("/metadata", json!("x".repeat(65_536)), "incomplete; limit-exceeded"),
    ] {
        let report = report_after(&with(snapshot(), &[(pointer, value)]), 0);
        assert_eq!(summary(&report), expected);
        let lists = ["active", "recovered"]
            .map(|list| report["ciPolicyInput"][list].as_array().unwrap().len());
        assert_eq!(lists.iter().sum::<usize>(), usize::from(expected.starts_with("pass")));
    }
    let text = snapshot().to_string();
    let twice = text.replace("\"owner\"", "\"owner\":1,\"own\\u0065r\"");
    assert!(
        summary(&report_after(&twice, 0)).starts_with("incomplete; duplicate-key /quarantines/0;")
    );
    assert_eq!(summary(&report_after(&text[..text.len() - 1], 0)), "incomplete; input-malformed");
}

#[test]
fn findings_are_sorted_as_text_and_incomplete_outranks_fail() {
    let outcomes: Value = (0..11)
        .map(|n| if n % 8 == 2 { failing(&n.to_string()) } else { outcome(&n.to_string()) })
        .collect();
    assert_eq!(
        summary(&report_after(
            &with(snapshot(), &[("/outcomes", outcomes), ("/asOf", json!("2028-01-01"))]),
            0
        )),
        "incomplete; unquarantined-failure /outcomes/10; unquarantined-failure /outcomes/2; \
         outcome-missing /quarantines/0; quarantine-expired /quarantines/0"
    );
}

#[test]
fn the_time_limit_takes_n_and_refuses_one_more() {
    let text = snapshot().to_string();
    assert_eq!(summary(&report_after(&text, 5000)), "pass");
    assert_eq!(summary(&report_after(&text, 5001)), "incomplete; limit-exceeded");
}

/// Each text that differs from `value` in one key or value, for which `new` stands.
fn with_one_change(value: &Value, new: &Value) -> Vec<Value> {
    let mut changed = vec![new.clone()];
    let mut inside = |pointer: String, inner: &Value| {
        changed.extend(with_one_change(inner, new).into_iter().map(|inner| {
            let mut outer = value.clone();
            *outer.pointer_mut(&pointer).unwrap() = inner;
            outer
        }));
    };
    value
        .as_array()
        .into_iter()
        .flatten()
        .enumerate()
        .for_each(|(at, item)| inside(format!("/{at}"), item));
    value
        .as_object()
        .into_iter()
        .flatten()
        .for_each(|(key, field)| inside(format!("/{key}"), field));
    for key in value.as_object().into_iter().flat_map(|fields| fields.keys()) {
        let (mut without, mut renamed) = (value.clone(), value.clone());
        without.as_object_mut().unwrap().remove(key);
        renamed["SECRET"] = new.clone();
        changed.extend([without, renamed]);
    }
    changed
}

#[test]
fn no_text_from_the_input_reaches_the_report() {
    let deep = (0..20).fold(json!(0), |inner, _| json!({"SECRET": inner}));
    for new in [json!("SECRET"), json!({"SECRET": "SECRET", "TWICE": 1}), deep] {
        for register in [snapshot(), live()].iter().flat_map(|form| with_one_change(form, &new)) {
            let text =
                register.to_string().replace("TWICE", "SECRET").replace("\"a\"", "\"SECRET\"");
            for text in [text.replacen("\"SECRET\"", "SECRET", 1), text] {
                let report = report_after(&text, 0).to_string();
                assert!(!report.contains("SECRET"), "{report}");
            }
        }
    }
}

#[test]
fn the_schema_accepts_just_the_records_that_the_validator_does() {
    let schema = serde_json::from_str(include_str!("../../../docs/schemas/quarantine.schema.json"));
    let schema =
        jsonschema::options().should_validate_formats(true).build(&schema.unwrap()).unwrap();
    let mut full = live();
    full["$schema"] = json!("x");
    for (name, value) in [
        ("reason", json!("")),
        ("since", json!("2027-01-01")),
        ("variants", json!(["v"])),
        ("signatures", json!(["s"])),
    ] {
        full["quarantines"][0][name] = value;
    }
    let texts = ["", "1", "2", "fail", "2027-02-29", "2028-02-29"].map(Value::from);
    let numbers = [0, 1, 100, 101, 1000, 1001].map(Value::from);
    let long = [128, 129, 4096, 4097].map(|length| json!("x".repeat(length)));
    let others = [json!(null), json!(true), json!(1.5), json!([]), json!({})];
    for new in texts.iter().chain(&numbers).chain(&long).chain(&others) {
        for register in [&snapshot(), &full].into_iter().flat_map(|form| with_one_change(form, new))
        {
            let problems = Register::from_text(&register.to_string()).problems;
            let is_valid = problems.iter().all(|problem| problem.code != Code::InvalidRecord);
            assert_eq!(schema.is_valid(&register), is_valid, "{register}");
        }
    }
}

#[test]
fn a_bad_family_has_the_pointer_of_its_field() {
    let register = Register::from_text(&with(live(), &[("/quarantines/0/family", json!("yes"))]));
    let today = jiff::civil::date(2027, 3, 1);
    let validation =
        register.validate(today, &|_| Streak::default(), &std::time::Duration::default);
    assert_eq!(
        json!(validation.public_report())["findings"][0]["pointer"],
        "/quarantines/0/family"
    );
}
