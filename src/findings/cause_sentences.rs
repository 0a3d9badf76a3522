//! The one sentence that says why a test fails.

use super::card::Line;
use crate::history::{CauseKind, Culprit, FlakeCause, Measurement};
use crate::locate::Location;
use crate::model::words::count;

pub fn cause_heading(kind: CauseKind) -> &'static str {
    match kind {
        CauseKind::Polluted => "Polluted",
        CauseKind::NeedsOtherTest => "Needs another test",
        CauseKind::NotRepeatable => "Not repeatable",
        CauseKind::HashSeed => "Depends on the hash seed",
        CauseKind::TimeZone => "Depends on the time zone",
        CauseKind::Timing => "Depends on timing",
        CauseKind::Random => "Fails at random",
        CauseKind::AlwaysFails => "Always fails",
        CauseKind::NotReproduced => "Not reproduced",
        CauseKind::Undetermined => "No cause shown",
    }
}

/// `places` has each culprit's definition, where that is known.
pub(super) fn sentence(cause: &FlakeCause, places: &[Option<Location>]) -> Line {
    let FlakeCause { failing, control, .. } = cause;
    let fails = format!("({} of {})", failing.failed, failing.runs);
    let passes = control.as_ref().map(|it| format!("({} of {})", it.runs - it.failed, it.runs));
    let passes = passes.unwrap_or_default();
    let culprits = || after(&cause.culprits, places, failing.conditions.is_parallel);
    let contrast = |describe: fn(&Measurement) -> Line| {
        let line =
            Line::new("It fails ").then(describe(failing)).words(format!(" {fails} and passes "));
        line.then(control.as_ref().map(describe).unwrap_or_default()).words(format!(" {passes}"))
    };
    match cause.kind {
        CauseKind::Polluted => Line::new(format!("It passes alone {passes} and fails "))
            .then(culprits())
            .words(format!(" {fails}.")),
        CauseKind::NeedsOtherTest => Line::new(format!("It fails alone {fails} and passes "))
            .then(culprits())
            .words(format!(" {passes}.")),
        CauseKind::NotRepeatable if control.is_none() => Line::new(format!(
            "It passed once and then failed {} in a row, so it leaves something behind that outlasts its run.",
            count(failing.failed, "time")
        )),
        CauseKind::NotRepeatable => Line::new(format!(
            "It passes once {passes} and fails when it is run again {fails}, so it leaves something behind."
        )),
        CauseKind::HashSeed => {
            contrast(hash_seed).words(", so it relies on the order of a set or map.")
        }
        CauseKind::TimeZone => contrast(time_zone).words("."),
        CauseKind::Timing => Line::new(format!(
            "It fails when the processor is busy {fails} and passes otherwise {passes}."
        )),
        CauseKind::Random => Line::new(format!(
            "It fails now and then even alone {fails}, so no other test is to blame."
        )),
        CauseKind::AlwaysFails => Line::new(format!(
            "It fails alone {fails}, and no order or setting that was tried made it pass."
        )),
        CauseKind::NotReproduced => {
            Line::new(format!("The failure did not show in {}.", count(failing.runs, "run")))
        }
        CauseKind::Undetermined => Line::new(format!(
            "It has failed in an experiment {fails}, but no control has shown why."
        )),
    }
}

fn after(culprits: &[Culprit], places: &[Option<Location>], is_parallel: bool) -> Line {
    let one = |(culprit, place): (&Culprit, &Option<Location>)| {
        let line = Line::new(if culprit.is_file { "loading " } else { "" });
        line.link_if(culprit.key.name.trim(), place.clone())
    };
    let joint = if is_parallel { "beside " } else { "after " };
    Line::new(joint).then(Line::joined(culprits.iter().zip(places).map(one), " and "))
}

fn hash_seed(measured: &Measurement) -> Line {
    let seed = measured.conditions.hash_seed;
    Line::new(
        seed.map_or("with the usual hash seed".to_owned(), |seed| format!("with hash seed {seed}")),
    )
}

fn time_zone(measured: &Measurement) -> Line {
    match &measured.conditions.time_zone {
        Some(zone) => Line::new("in the time zone ").user_text(zone),
        None => Line::new("in this machine's time zone"),
    }
}
