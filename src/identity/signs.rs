//! How sure it is that one family has been renamed to another.

use super::Level;
use super::families::FamilyId;
use super::links::Grounds;
use super::titles::Words;
use crate::source::Body;

/// A vanished or an appeared family, in its file.
pub struct Loose<'a> {
    pub family: FamilyId,
    pub words: Words<'a>,
    pub body: Option<&'a Body>,
    pub slot: Slot,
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
pub struct Signs {
    pub titles: f64,
    pub has_slot: bool,
    /// Whether the others in its gap look renamed too.
    pub has_renamed_mates: bool,
    /// Whether the same words have changed in the same way in several titles.
    pub is_part_of_a_sweep: bool,
}

impl Loose<'_> {
    pub fn has_body_of(&self, other: &Self) -> bool {
        self.body
            .zip(other.body)
            .is_some_and(|(own, other)| own.hash() == other.hash() && !own.is_trivial())
    }
}

/// Titles that are half alike and have the same slot just reach the usual threshold. Each of those
/// signs is weak alone.
pub fn grounds(old: &Loose, new: &Loose, signs: Signs) -> Grounds {
    let by_reports = match signs {
        Signs { has_slot: true, has_renamed_mates: true, titles, .. } => {
            (0.75 + 0.23 * titles, "its title is alike, and its neighbours were renamed with it")
        }
        Signs { has_slot: true, titles: titles @ 0.25.., .. } => {
            (0.62 + 0.36 * titles, "its title is alike, and its place is the same")
        }
        Signs { has_slot: true, titles, .. } => (0.62 + 0.36 * titles, "its place is the same"),
        _ if old.words.is_reworded_as(&new.words) => (0.88, "its title has the same words"),
        Signs { is_part_of_a_sweep: true, titles, .. } => {
            (0.7 + 0.2 * titles, "several titles have changed in the same way")
        }
        Signs { titles, .. } => (0.79 * titles, "its title is alike"),
    };
    let bodies = old.body.zip(new.body);
    let by_source = bodies.and_then(|(before, after)| {
        let tie_break = 0.04 * signs.titles + if signs.has_slot { 0.03 } else { 0.0 };
        match before.likeness(after) {
            1.0 if !before.is_trivial() => Some((0.92 + tie_break, "its body is the same")),
            1.0 if signs.has_slot => {
                Some((0.78 + tie_break, "its place and its short body are the same"))
            }
            // Neighbouring tests often differ in no more than a value.
            likeness @ 0.7..
                if !before.is_trivial()
                    && signs.has_slot
                    && (likeness >= 0.9 || signs.titles >= 0.25) =>
            {
                Some((0.8 + tie_break, "its place is the same, and its body is alike"))
            }
            0.6.. if !before.is_trivial() && signs.titles >= 0.5 => {
                Some((0.79 + tie_break, "its title and its body are alike"))
            }
            0.6.. if !before.is_trivial() => Some((0.7, "its body is alike")),
            _ => None,
        }
    });

    let (confidence, reason) = match by_source
        .filter(|by_source| by_source.0 > by_reports.0)
        .unwrap_or(by_reports)
    {
        _ if bodies.is_some_and(|(before, after)| before.is_replaced_by(after)) => {
            (0.0, "its assertions differ")
        }
        _ if old.words.is_opposite_of(&new.words) && old.has_body_of(new) => {
            (0.7, "its body is the same, but its title says the opposite")
        }
        _ if old.words.is_opposite_of(&new.words) => (0.0, "its title says the opposite"),
        // The rows of a table share their body, too.
        _ if old.words.differs_in_values_from(&new.words) => (0.0, "its title has other values"),
        (confidence, _)
            if bodies.is_some_and(|(before, after)| before.likeness(after) < 0.25)
                && signs.titles < 0.9 =>
        {
            (confidence.min(0.7), "its title or its place agrees, but its body does not")
        }
        best => best,
    };
    Grounds { level: Level::Renamed, confidence, reason }
}
