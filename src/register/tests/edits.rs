use serde::Serialize;

use super::*;
use crate::model::Position;

fn draft(id: &str) -> Draft {
    let day = "2027-03-01".parse().unwrap();
    Draft {
        suite: "api".into(),
        test_id: id.into(),
        is_family: false,
        owner: "pay".into(),
        reason: None,
        evidence_id: "e".into(),
        since: day,
        expires_on: day,
        variants: vec!["a".into(), "b".into()],
        signatures: Vec::new(),
        recovery: Recovery { required_passes: 5 },
    }
}

fn added(text: &str, id: &str) -> Result<String, String> {
    let register = Register::from_text(text);
    Ok(register.after(&register.adding_all(&[draft(id)])?))
}

fn ids(text: &str) -> String {
    Register::from_text(text).entries.iter().map(|entry| entry.pair().1).collect()
}

fn listing(ids: &str) -> Value {
    json!({"schemaVersion": "2", "quarantines": ids.chars().map(|id| entry(&id.to_string())).collect::<Value>()})
}

#[test]
fn a_new_file_is_indented_and_a_neighbour_sets_the_style() {
    let expected = r#"{
  "schemaVersion": "2",
  "quarantines": [
    {
      "suite": "api",
      "testId": "a",
      "owner": "pay",
      "evidenceId": "e",
      "since": "2027-03-01",
      "expiresOn": "2027-03-01",
      "variants": ["a", "b"],
      "recovery": {"requiredPasses": 5}
    }
  ]
}
"#;
    assert_eq!(added("", "a").unwrap(), expected);
    let tabbed = expected.replace("  ", "\t").replace('\n', "\r\n");
    let own = &tabbed[tabbed.find("\t\t{").unwrap()..tabbed.find("\r\n\t]").unwrap()];
    let both = tabbed.replace(own, &format!("{own},\r\n{}", own.replace("\"a\",\r", "\"b\",\r")));
    assert_eq!(added(&tabbed, "b").unwrap(), both);
    assert!(!added(&listing("a").to_string(), "b").unwrap().contains([' ', '\n']));
}

#[test]
fn sorted_entries_stay_sorted_and_others_keep_their_order() {
    for (before, new, after) in [
        ("bd", "a", "abd"),
        ("bd", "c", "bcd"),
        ("bd", "e", "bde"),
        ("aC", "b", "abC"),
        ("db", "a", "dba"),
    ] {
        assert_eq!(ids(&added(&listing(before).to_string(), new).unwrap()), after);
    }
}

#[test]
fn several_entries_at_once_give_the_same_text_as_one_after_another() {
    let pretty = |ids| format!("{:#}", listing(ids));
    for before in [String::new(), pretty(""), pretty("cf"), pretty("fc"), listing("c").to_string()]
    {
        let (register, new) = (Register::from_text(&before), ["e", "b", "z", "a", "d", "y"]);
        let at_once = register.after(&register.adding_all(&new.map(draft)).unwrap());
        assert_eq!(at_once, new.iter().fold(before, |text, id| added(&text, id).unwrap()));
    }
    let twice = Register::from_text("").adding_all(&["a", "b", "b"].map(draft));
    assert!(twice.unwrap_err().contains("already have an entry"));
}

#[test]
fn an_edit_that_would_do_harm_is_refused_with_its_cause() {
    let full = (0..10_000).map(|number: usize| entry(&number.to_string())).collect::<Value>();
    for (text, id, cause) in [
        (live().to_string(), "a", "already has an entry"),
        (live().to_string().replace("}]", "},]"), "b", "mend line 1 first"),
        (snapshot().to_string(), "b", "snapshot"),
        ("{}".to_owned(), "b", "missing"),
        (live().to_string(), &"b".repeat(4097), "limit of 4096"),
        (with(live(), &[("/quarantines", full)]), "b", "limit is 10000"),
    ] {
        let why = added(&text, id).unwrap_err();
        assert!(why.contains(cause), "{why}");
    }
    let with_a_bad_date = with(live(), &[("/quarantines/0/expiresOn", json!("soon"))]);
    assert_eq!(ids(&added(&with_a_bad_date, "b").unwrap()), "ab");
}

#[test]
fn the_cursor_knows_its_field_in_unfinished_text() {
    for (entry, expected) in [
        (r#"{"suite": "api", "testId": "te|st"}"#, r#"testId te "test""#),
        (r#"{"testId": "|", "owner": "x"}"#, r#"testId  """#),
        ("{\"testId\": \"te|\n\"owner\": \"x\"}", r#"testId te "te"#),
        (r#"{"testId": "te| "owner": "x"}"#, r#"testId te "te"#),
        (r#"{"owner": |}"#, "owner  "),
        (r#"{"owner": "x"|}"#, ""),
        (r#"{"owner": "x", |}"#, ""),
        (r#"{"owner": "x", "te|"}"#, ""),
    ] {
        let marked = format!("{{\"quarantines\": [{entry}]}}");
        let (text, column) = (marked.replace('|', ""), marked.find('|').unwrap() as u32);
        let found = Register::from_text(&text).cursor(Position { line: 0, column }).map(|cursor| {
            let replaced =
                &text[cursor.range.start.column as usize..cursor.range.end.column as usize];
            format!("{} {} {replaced}", cursor.field, cursor.typed)
        });
        assert_eq!(found.unwrap_or_default(), expected, "{entry}");
    }
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn add_then_remove_restores_the_bytes(
        present in prop::sample::subsequence(vec!['b', 'd', 'f', 'é'], 0..=4).prop_shuffle(),
        id in r#"[a-g"\\🛒\n]{2,4}"#,
        indent in prop::sample::select(vec![None, Some("  "), Some("    "), Some("\t"), Some("")]),
        line_end in prop::sample::select(vec!["\n", "\r\n", " "]),
        in_empty_list in prop::sample::select(vec!["", " ", "\n", "\n  ", "\n\n\t"]),
        mark in prop::sample::select(vec!["", "\u{feff}"]),
    ) {
        let register = listing(&present.into_iter().collect::<String>());
        let mut bytes = Vec::new();
        match indent {
            None => bytes = register.to_string().into_bytes(),
            Some(indent) => {
                let format = serde_json::ser::PrettyFormatter::with_indent(indent.as_bytes());
                register.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, format)).unwrap();
            }
        }
        let text = String::from_utf8(bytes).unwrap().replace("[]", &format!("[{in_empty_list}]"));
        let text = format!("{mark}{}", text.replace('\n', line_end));

        let changed = added(&text, &id).unwrap();
        prop_assert!(line_end == "\n" || !changed.replace("\r\n", "").contains('\n'), "{changed:?}");
        let register = Register::from_text(&changed);
        prop_assert_eq!(&register.problems, &[]);
        let entry = register.entries.iter().find(|entry| entry.pair().1 == id).unwrap();
        prop_assert_eq!(register.after(&register.removing(entry).unwrap()), text);
    }
}
