//! Builds histories for tests from short descriptions.

use jiff::Timestamp;

use super::*;
use crate::report;

/// A `<testcase>` for `test_a` from its attempts, as in `p`, `f`, `s` or `ffp`.
pub fn case(attempts: &str) -> String {
    let (earlier, last) = attempts.split_at(attempts.len() - 1);
    let retries = "<flakyFailure message='boom'/>".repeat(earlier.len());
    let result = match last {
        "f" => "<failure message='boom'/>",
        "s" => "<skipped/>",
        _ => "",
    };
    format!("<testcase classname='t' name='test_a'>{retries}{result}</testcase>")
}

pub fn place(file: &str) -> Place {
    Place { file: file.into(), member: None }
}

pub fn minute(number: i64) -> Timestamp {
    "2026-03-01T00:00:00Z".parse::<Timestamp>().unwrap() + jiff::SignedDuration::from_mins(number)
}

impl History {
    pub fn saw_xml(&mut self, file: &str, xml: &str, time: Timestamp, edition: Option<Edition>) {
        let hash = ContentHash(xxhash_rust::xxh3::xxh3_128(xml.as_bytes()));
        let report = self.interner.store(report::read(xml.as_bytes(), u64::MAX).unwrap(), hash);
        self.saw(place(file), Sighting { report, package: Arc::default(), time, edition });
    }
}

/// One run for each word, a minute apart, each in a file of its own. With a `|` in the text, the
/// runs are made here, in one file, and each `|` is an edit.
pub fn runs(description: &str) -> Runs {
    let mut history = History::default();
    let is_local = description.contains('|');
    let mut number = 0;
    for (edit, words) in (0..).zip(description.split('|')) {
        for attempts in words.split_whitespace() {
            number += 1;
            let xml =
                format!("<testsuite timestamp='{}'>{}</testsuite>", minute(number), case(attempts));
            let file = if is_local { "junit.xml".to_owned() } else { format!("run-{number}.xml") };
            history.saw_xml(&file, &xml, minute(number), Some(Edition::Tree(edit)));
        }
    }
    Runs::new(history, 500)
}
