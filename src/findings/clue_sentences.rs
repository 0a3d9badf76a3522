//! Describes each clue in words, with the counts behind it, and gives the rows of its chart.

use super::Snapshot;
use super::card::Line;
use super::sentences::short_commit;
use crate::clues::{Clue, ClueKind, Onset};
use crate::evidence::Rate;
use crate::history::TestId;
use crate::locate::Location;
use crate::model::words::{count, seconds};

const MOST_NAMED: usize = 3;

impl Snapshot {
    pub(super) fn clue_sentence(&self, clue: &Clue, changing_commits: Option<&[String]>) -> Line {
        let Clue { with, without, .. } = clue;
        let failed = format!("Failed in {} of {} ", with.failed, count(with.runs, "run"));
        let contrast = |condition: Line, otherwise: &str| {
            let others = format!(", and in {} of {} {otherwise}.", without.failed, without.runs);
            Line::new(&failed).then(condition).words(others)
        };
        match &clue.kind {
            ClueKind::Order { suspects, others, is_about_the_rest } => {
                let condition =
                    Line::new("where ").then(self.suspects(suspects)).words(" ran before it");
                let mut line = match suspects.len() {
                    1 => contrast(condition, "where it did not"),
                    _ => contrast(condition, "where they did not")
                        .words(" The history cannot tell them apart."),
                };
                if !others.is_empty() {
                    let verb = if others.len() == 1 { " fits" } else { " fit" };
                    line = line
                        .words(" ")
                        .then(self.named(others))
                        .words(format!("{verb} almost as well."));
                }
                line.words(if *is_about_the_rest {
                    " That leaves out the runs that an earlier clue explains."
                } else {
                    ""
                })
            }
            ClueKind::Onset(onset) => {
                let since = Line::new("since commit ").then(self.commit(&onset.likeliest));
                contrast(since, "before").then(self.beginning(onset, changing_commits))
            }
            ClueKind::TimeLimit(found) => Line::new(format!(
                "It may be running into a time limit: {} of its last {} took about {}, and passes took up to {}.",
                with.failed,
                count(with.failed + without.failed, "failure"),
                seconds(found.limit.into()),
                seconds(found.slowest_pass.into()),
            )),
            ClueKind::Together(tests) => {
                let line = contrast(
                    Line::new("in which ").then(self.named(&tests[..1])).words(" failed"),
                    "others",
                );
                match &tests[1..] {
                    [] => line,
                    more => {
                        line.words(" It also fails along with ").then(self.named(more)).words(".")
                    }
                }
            }
            ClueKind::Variant(name) => contrast(Line::new("on ").user_text(name), "elsewhere"),
            ClueKind::Host(name) => {
                contrast(Line::new("on the host ").user_text(name), "elsewhere")
            }
            ClueKind::TimeOfDay { hours, .. } => {
                contrast(Line::new(format!("that began at {} UTC", span(*hours))), "at other hours")
            }
        }
    }

    /// The clue in a few words, for a list.
    pub fn clue_in_brief(&self, clue: &Clue) -> Line {
        match &clue.kind {
            ClueKind::Order { suspects, .. } => Line::new("after ").then(self.suspects(suspects)),
            ClueKind::Onset(onset) => Line::new("since about ").then(self.commit(&onset.likeliest)),
            ClueKind::TimeLimit(found) => {
                Line::new(format!("at a limit of {}", seconds(found.limit.into())))
            }
            ClueKind::Together(tests) => Line::new("along with ").then(self.named(tests)),
            ClueKind::Variant(name) | ClueKind::Host(name) => Line::new("on ").user_text(name),
            ClueKind::TimeOfDay { hours, .. } => Line::new(format!("at {} UTC", span(*hours))),
        }
    }

    /// The rows of the clue's bar chart. Each is a group of the test's runs, with its failure rate.
    pub(super) fn clue_picture(&self, clue: &Clue) -> Vec<(Line, Rate)> {
        let two_rows =
            |with: Line, without: &str| vec![(with, clue.with), (Line::new(without), clue.without)];
        match &clue.kind {
            ClueKind::Order { suspects, .. } => {
                two_rows(Line::new("After ").then(self.suspects(suspects)), "Otherwise")
            }
            ClueKind::Together(tests) => {
                two_rows(self.named(&tests[..1]).words(" failed"), "Otherwise")
            }
            ClueKind::Variant(name) | ClueKind::Host(name) => {
                two_rows(Line::new("On ").user_text(name), "Elsewhere")
            }
            ClueKind::Onset(Onset { stretches, .. }) => {
                let from =
                    |time: jiff::Timestamp| Line::new(time.strftime("From %Y-%m-%d").to_string());
                stretches.iter().map(|&(time, rate)| (from(time), rate)).collect()
            }
            ClueKind::TimeLimit(found) => {
                let from = |millis: u32| Line::new(format!("From {}", seconds(millis.into())));
                found.bins.iter().map(|&(millis, rate)| (from(millis), rate)).collect()
            }
            ClueKind::TimeOfDay { hours: [first, last], by_hour } => {
                let clock = Vec::from_iter((0..24).map(|later| (first + later) % 24));
                let (inside, outside) = clock.split_at((last + 24 - first) % 24 + 1);
                let row = |hours: &[usize]| {
                    let label = Line::new(span([hours[0], hours[hours.len() - 1]]));
                    (label, hours.iter().map(|&hour| by_hour[hour]).sum())
                };
                [inside].into_iter().chain(outside.chunks(4)).map(row).collect()
            }
        }
    }

    fn beginning(
        &self,
        Onset { commits: [first, last], .. }: &Onset,
        changing: Option<&[String]>,
    ) -> Line {
        let line = match first == last {
            true => Line::new(" It very likely began there."),
            false => Line::new(" It very likely began between ")
                .then(self.commit(first))
                .words(" and ")
                .then(self.commit(last))
                .words("."),
        };
        match changing {
            None => line,
            Some([]) => line.words(" The test's file did not change then."),
            Some(commits) => {
                let named = listed(commits, "commit", |commit| self.commit(commit));
                line.words(" The test's file changed in ").then(named).words(".")
            }
        }
    }

    /// Names the suspects if there are few, and else counts them. Naming a few of many would blame
    /// tests that are no likelier than the rest.
    fn suspects(&self, tests: &[TestId]) -> Line {
        if tests.len() <= MOST_NAMED {
            return self.named(tests);
        }
        let [first, last] =
            [tests[0], tests[tests.len() - 1]].map(|test| self.test(test).location().cloned());
        let number = Line::new(count(tests.len(), "test"));
        // They are in the order of their keys, so those between lie in that file too.
        match first.zip(last).filter(|(first, last)| first.path == last.path) {
            Some((first, _)) => number
                .words(" of ")
                .link(&first.path.clone(), Location { range: Default::default(), ..first }),
            None => Line::new("the same ").then(number),
        }
    }

    fn named(&self, tests: &[TestId]) -> Line {
        listed(tests, "test", |&id| self.test(id).linked_name())
    }

    /// A commit id, linked to its web page. The id is untrusted input from a CI job, so it goes
    /// into a URL only if it is all hex digits.
    fn commit(&self, id: &str) -> Line {
        let is_hash = id.len() >= 7 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        match self.facts.details.commit_pages().filter(|_| is_hash) {
            Some(pages) => Line::default().web_link(short_commit(id), format!("{pages}{id}")),
            None => Line::default().user_text(short_commit(id)),
        }
    }
}

/// As in `a, b and c`, or `a, b, c and 4 more tests`.
fn listed<T>(all: &[T], noun: &str, name: impl Fn(&T) -> Line) -> Line {
    let mut parts = Vec::from_iter(all.iter().take(MOST_NAMED).map(name));
    parts.extend(
        (all.len() > MOST_NAMED)
            .then(|| Line::new(count(all.len() - MOST_NAMED, &format!("more {noun}")))),
    );
    let last = parts.pop().unwrap_or_default();
    if parts.is_empty() {
        last
    } else {
        Line::joined(parts.into_iter(), ", ").words(" and ").then(last)
    }
}

fn span([first, last]: [usize; 2]) -> String {
    format!("{first:02}:00–{last:02}:59")
}
