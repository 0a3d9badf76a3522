//! How sure it is that one family has been renamed to another.

use super::Level;
use super::families::FamilyId;
use super::links::MatchScore;
use super::titles::Words;
use crate::source::Body;

/// A vanished or an appeared family, in its file.
pub struct UnmatchedFamily<'a> {
    pub family: FamilyId,
    pub words: Words<'a>,
    pub body: Option<&'a Body>,
    pub slot: Slot,
    /// The bodies that the tests near it had at the time.
    pub neighbours: Vec<&'a Body>,
}

/// A place between two tests that have stayed. Two families have the same slot if they have the
/// same place in equally long gaps between the same tests.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Slot {
    pub between: [Option<FamilyId>; 2],
    pub offset: usize,
    pub length: usize,
}

/// What the reports alone say about a pair.
#[derive(Clone, Copy)]
pub struct RenameSignals {
    pub titles: f64,
    pub has_slot: bool,
    /// Whether the other tests in the same gap look renamed too.
    pub has_renamed_neighbours: bool,
    /// Whether the same words have changed in the same way in several titles.
    pub is_part_of_a_bulk_rename: bool,
}

/// A confidence and its reason.
type Judgement = (f64, &'static str);

impl UnmatchedFamily<'_> {
    pub fn has_body_of(&self, other: &Self) -> bool {
        self.body
            .zip(other.body)
            .is_some_and(|(own, other)| own.hash() == other.hash() && !own.is_trivial())
    }

    /// Whether `similarity` exceeds the similarity between its body and each neighbour's. Tests that
    /// were written from one template are all similar, so among them a similar body says little.
    fn stands_out_with(&self, similarity: f64) -> bool {
        self.neighbours.len() >= 2
            && self
                .body
                .is_some_and(|own| self.neighbours.iter().all(|it| own.similarity(it) < similarity))
    }
}

pub fn score(old: &UnmatchedFamily, new: &UnmatchedFamily, signals: RenameSignals) -> MatchScore {
    let bodies = old.body.zip(new.body);
    let follows_a_name = follows_a_name(old, new, signals);
    let by_reports = by_reports(&old.words, &new.words, signals);
    let by_source = by_source(old, new, signals, follows_a_name);
    let best = by_source.filter(|by_source| by_source.0 > by_reports.0).unwrap_or(by_reports);
    // A title that was written anew may have a "not" without denying anything in the old one.
    let is_written_anew =
        || signals.titles < 0.5 && old.words.count_changes(&new.words).iter().sum::<usize>() > 3;
    let is_opposite =
        old.words.is_opposite_of(&new.words) && !(old.has_body_of(new) && is_written_anew());

    let (confidence, reason) = match bodies {
        Some((before, after)) if before.is_replaced_by(after) && !follows_a_name => {
            (0.0, "its assertions differ")
        }
        _ if is_opposite && old.has_body_of(new) => {
            (0.7, "its body is the same, but its title says the opposite")
        }
        _ if is_opposite => (0.0, "its title says the opposite"),
        // The rows of a table share their body, too.
        _ if old.words.differs_in_values_from(&new.words) => (0.0, "its title has other values"),
        Some((before, after)) if before.similarity(after) < 0.25 && signals.titles < 0.9 => {
            (best.0.min(0.7), "its title or its place agrees, but its body does not")
        }
        _ => best,
    };
    MatchScore { level: Level::Renamed, confidence, reason }
}

/// The confidence from titles and positions alone. A similar title in the same place does not reach
/// the default threshold, because a test that was split, extended or rewritten looks the same.
/// Other titles must have changed with it, or the change must be very small.
fn by_reports(old: &Words, new: &Words, signals: RenameSignals) -> Judgement {
    let RenameSignals { titles, has_slot, has_renamed_neighbours, is_part_of_a_bulk_rename } =
        signals;
    let in_place = 0.62 + 0.36 * titles;
    let is_close = has_slot && titles >= 0.65;
    let is_reworded = old.is_reworded_as(new);
    match titles {
        // When a test is split, the titles of its parts often only add words to its own.
        _ if has_slot
            && has_renamed_neighbours
            && (is_close || !old.count_changes(new).contains(&0)) =>
        {
            (0.68 + 0.3 * titles, "its title is alike, and its neighbours were renamed with it")
        }
        _ if is_close && is_reworded => (in_place, "its title has the same words"),
        // Elsewhere in the file, `test_errors` is often a new test that has absorbed `test_error`.
        _ if is_reworded && (has_slot || !old.differs_in_grammar_from(new)) => {
            (0.88, "its title has the same words")
        }
        _ if is_close && is_part_of_a_bulk_rename => {
            (in_place, "several titles have changed in the same way")
        }
        _ if is_close && old.count_changes(new) == [1, 1] => {
            (in_place, "one word of its title has changed, and its place is the same")
        }
        _ if is_part_of_a_bulk_rename => {
            (0.65 + 0.2 * titles, "several titles have changed in the same way")
        }
        0.25.. if has_slot => {
            (0.62 + 0.17 * titles, "its title is alike, and its place is the same")
        }
        _ if has_slot => (0.62 + 0.17 * titles, "its place is the same"),
        _ => (0.79 * titles, "its title is alike"),
    }
}

fn by_source(
    old: &UnmatchedFamily,
    new: &UnmatchedFamily,
    signals: RenameSignals,
    follows_a_name: bool,
) -> Option<Judgement> {
    let (before, after) = old.body.zip(new.body)?;
    let RenameSignals { titles, has_slot, .. } = signals;
    let similarity = before.similarity(after);
    let tie_break = 0.04 * titles + if has_slot { 0.03 } else { 0.0 };
    let is_same = similarity == 1.0 || before.differs_only_in_self_from(after);
    // An edited body scores well below an unchanged one, so that it never counts as a close rival.
    let edited = 0.8 + 0.06 * (similarity - 0.5).max(0.0) + tie_break;
    let is_near = old.slot.between == new.slot.between;
    let stands_out = || old.stands_out_with(similarity) && new.stands_out_with(similarity);
    Some(match similarity {
        _ if is_same && before.is_trivial() && has_slot => {
            (0.78 + tie_break, "its place and its short body are the same")
        }
        0.25.. if before.is_trivial() && has_slot && titles >= 0.5 => {
            (edited, "its place is the same, and its title and its body are alike")
        }
        _ if before.is_trivial() => return None,
        1.0 => (0.92 + tie_break, "its body is the same"),
        _ if is_same => (0.83 + tie_break, "its body is nearly the same"),
        _ if follows_a_name => (edited, "the same name has changed in its title and its body"),
        // Neighbouring tests often differ in no more than a value.
        0.7.. if has_slot && (similarity >= 0.9 || titles >= 0.25) => {
            (edited, "its place is the same, and its body is alike")
        }
        0.25.. if has_slot && titles >= 0.5 => {
            (edited, "its place is the same, and its title and its body are alike")
        }
        0.6.. if titles >= 0.5 => (edited, "its title and its body are alike"),
        0.4.. if old.words.is_reworded_as(&new.words) => {
            (edited, "its title and its body are alike")
        }
        0.6.. if (titles >= 0.25 || (is_near && similarity >= 0.7)) && stands_out() => {
            (edited, "its body is alike, and unlike those near it")
        }
        0.6.. => (0.7, "its body is alike"),
        _ => return None,
    })
}

/// Whether the test has followed a rename of what it checks, as from `test_slugify`, which calls
/// `slugify`, to `test_make_slug`, which calls `make_slug`. If a neighbour goes on checking the old
/// name, or has checked the new one before, those are two things and each has a test of its own.
fn follows_a_name(old: &UnmatchedFamily, new: &UnmatchedFamily, signals: RenameSignals) -> bool {
    let Some((before, after)) = old.body.zip(new.body) else { return false };
    let has_name_of_its_own =
        |own: &UnmatchedFamily, body: &Body, other: &UnmatchedFamily, other_body: &Body| {
            let is_elsewhere =
                |name: &str| other.neighbours.iter().chain([&other_body]).any(|it| it.checks(name));
            own.words.identifiers().iter().any(|name| body.checks(name) && !is_elsewhere(name))
        };
    (signals.has_slot || signals.is_part_of_a_bulk_rename || signals.titles >= 0.5)
        && before.may_differ_only_in_a_name_from(after)
        && has_name_of_its_own(old, before, new, after)
        && has_name_of_its_own(new, after, old, before)
}
