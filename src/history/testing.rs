//! Builds histories for tests from short descriptions.

use jiff::Timestamp;

use super::*;
use crate::report;

/// A `<testcase>` for `test_a` from its attempts, as in `p`, `f`, `s` or `ffp`. A `g` fails in
/// another way than an `f`.
pub fn case(attempts: &str) -> String {
    let (earlier, last) = attempts.split_at(attempts.len() - 1);
    let retries = "<flakyFailure message='boom'/>".repeat(earlier.len());
    let result = match last {
        "f" => "<failure message='boom'/>",
        "g" => "<failure message='bang'/>",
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
    /// A file that comes after all the others.
    pub fn sighting(&mut self, file: &str, xml: &str, time: Timestamp) -> Sighting {
        let hash = ContentHash(xxhash_rust::xxh3::xxh3_128(xml.as_bytes()));
        let latest = self.sightings().map(|sighting| sighting.seen).max().unwrap_or(minute(0));
        Sighting {
            report: self.interner.store(&report::read(xml.as_bytes(), u64::MAX).unwrap(), hash),
            source: Provenance::File,
            place: place(file),
            package: Arc::default(),
            time,
            seen: latest + jiff::SignedDuration::from_secs(1),
            revision: Revision::Unknown,
            labels: Labels::default(),
        }
    }

    pub fn saw_xml(&mut self, file: &str, xml: &str, time: Timestamp) {
        let sighting = self.sighting(file, xml, time);
        self.saw(sighting);
    }

    /// With each place holding what came to it last.
    pub fn runs(&self, window: usize) -> Runs {
        let files = self.sightings().filter(|sighting| sighting.source == Provenance::File);
        let reports = files.map(|one| (one.place.clone(), one.report.hash)).collect();
        Runs::new(self.clone(), &OnDisk { reports, ..OnDisk::default() }, window)
    }
}

/// One run for each word, a minute apart. A word is attempts as for [`case`], then perhaps
/// `@commit` or `=tree`, `#branch` and `/variant`.
pub fn runs(description: &str) -> Runs {
    let mut history = History::default();
    for (number, word) in (1..).zip(description.split_whitespace()) {
        let after =
            |sign: char| Some(word.split_once(sign)?.1.split(['@', '=', '#', '/']).next()?.into());
        let attempts = word.split(['@', '=', '#', '/']).next().unwrap();
        let xml =
            format!("<testsuite timestamp='{}'>{}</testsuite>", minute(number), case(attempts));
        let tree_state =
            after('=').map(|edit: Arc<str>| Revision::TreeState(TreeState(edit.parse().unwrap())));
        let sighting = Sighting {
            revision: after('@').map(Revision::Commit).or(tree_state).unwrap_or(Revision::Unknown),
            labels: Labels { branch: after('#'), variant: after('/'), ..Labels::default() },
            ..history.sighting(&format!("run-{number}.xml"), &xml, minute(number))
        };
        history.saw(sighting);
    }
    history.runs(500)
}
