//! The job's summary for a pull request, in Markdown. It groups the failed tests by the origin of
//! their failures, such as this change or a known flake.

use super::{GateOutput, RulingJson};
use crate::findings::explain_origin;
use crate::model::safe::{markdown_code, markdown_listing};
use crate::model::words::{count, shorten};
use crate::register::NotExcused;
use crate::register::gate::FailureOrigin;

/// GitHub drops a summary of over 1 MiB, so long sections are cut.
const MOST_IN_A_SECTION: usize = 30;

/// The name of each failure origin, and the heading of its section. Those that the change's author
/// must look at come first.
const SECTIONS: [(&str, &str); 5] = [
    ("new-in-change", "New in this change"),
    ("unknown", "Not clear from the history"),
    ("new-flake", "Newly flaky"),
    ("broken-on-trunk", "Already broken on the trunk"),
    ("known-flake", "Known flakes"),
];

impl GateOutput<'_> {
    pub fn markdown(&self) -> String {
        let (word, counts) = self.headline();
        let mut blocks = vec![format!("## {word}: {counts}")];
        blocks.extend(self.all_skipped_message().map(|(_, message)| message.to_owned()));
        let problems = self.problems.iter().map(|it| format!("- {}", code(&it.problem.message)));
        blocks.extend(section("Problems outside the tests", problems.collect()));

        let groups = [&self.failed, &self.excused, &self.passed_on_retry];
        let rows = Vec::from_iter(groups.into_iter().flat_map(|rows| self.distinct(rows)));
        for (origin, heading) in SECTIONS {
            let own = rows
                .iter()
                .filter(|(row, _)| row.origin.as_ref().is_some_and(|it| it.as_str() == origin));
            blocks.extend(section(heading, own.map(|(row, _)| self.item(row)).collect()));
        }
        blocks.join("\n\n") + "\n"
    }

    fn item(&self, row: &RulingJson) -> String {
        let place = row.at.as_ref().filter(|_| row.location.is_some()).map(|at| {
            let path = self.paths.path_in_repository(&at.path);
            format!(" in {}", code(&format!("{path}:{}", at.range.start.line_number())))
        });
        let variant = row.variant.map(|name| format!(" on {}", code(name)));
        let effect = match (row.ruling.fails_job, row.not_excused, &row.entry) {
            (true, None | Some(NotExcused::NoEntry), _) => "**fails this job**".to_owned(),
            (true, Some(why), _) => format!("**fails this job**, because {why}"),
            (false, ..) if !row.ruling.is_final => "passed on a retry".to_owned(),
            (false, _, entry) => match entry.as_ref().and_then(|it| it.owner.zip(it.expires_on)) {
                Some((owner, end)) => {
                    format!("failed, and is quarantined by {} until {end}", code(owner))
                }
                None => "failed, and is excused".to_owned(),
            },
        };
        let subject =
            [code(row.test_id.trim()), place.unwrap_or_default(), variant.unwrap_or_default()];
        let mut lines = vec![format!("{} {effect}.", subject.concat())];
        lines.extend(row.origin.iter().map(|origin| explain_origin(origin, self.history)));
        lines.extend(row.signature.map(|failure| code(&failure.preview)));

        let is_flake = matches!(row.origin, Some(FailureOrigin::KnownFlake { .. }));
        let command = (is_flake && row.entry.is_none()).then(|| self.command_to_add(row, None));
        lines.extend(command.flatten().map(|command| {
            format!(
                "To quarantine it:\n\n{}",
                markdown_listing(&format!("flakesight sync\n{command}"))
            )
        }));
        format!("- {}", lines.join("\n\n").replace('\n', "\n  ").replace("\n  \n", "\n\n"))
    }
}

fn section(heading: &str, mut items: Vec<String>) -> Option<String> {
    let more = items.len().saturating_sub(MOST_IN_A_SECTION);
    items.truncate(MOST_IN_A_SECTION);
    items.extend((more > 0).then(|| format!("And {}.", count(more, "other"))));
    (!items.is_empty()).then(|| format!("### {heading}\n\n{}", items.join("\n\n")))
}

fn code(text: &str) -> String {
    markdown_code(&shorten(text, 500))
}
