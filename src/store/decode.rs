//! Makes sightings of rows. Anyone may have written the rows, so each reference is checked.

use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};
use rayon::prelude::*;

use super::numbering::Numbering;
use super::rows::{self, RowId, Rows, from_hex};
use crate::history::{
    ContentHash, Interner, Layout, NonPass, Particulars, Place, Revision, Sighting, Slot,
    StoredReport, TreeState,
};
use crate::model::{Key, Position};
use crate::report::{Attempt, Attempts, Failure, ReportTime, SuiteError};

/// Gives each sighting with its row's number, and notes all other numbers in `numbering`. The error
/// says what is wrong with the rows, whose failures are from [`failures`].
pub fn decode(
    rows: Rows<Arc<Failure>>,
    interner: &mut Interner,
    numbering: &mut Numbering,
) -> Result<Vec<(RowId, Sighting)>, String> {
    numbering.last = rows.last_id();

    let (mut cases, mut previous) = (HashMap::with_capacity(rows.cases.len()), None);
    for (id, rows::Case { suite, classname, name, variant, file, line, has_duplicate_name }) in
        rows.cases
    {
        let key = Key { suite, classname, name };
        let slot = interner.slot(
            (&key, key.digest()),
            &Particulars { variant, file, line, has_duplicate_name },
            previous,
        );
        previous = Some(slot);
        cases.insert(id, slot);
        numbering.cases.insert(slot, id);
    }

    let mut layouts: HashMap<RowId, Arc<Layout>> = HashMap::default();
    for (id, ids) in rows.layouts {
        let slots = ids
            .iter()
            .map(|&id| named_by(&cases, id, "case"))
            .collect::<Result<Vec<Slot>, String>>()?;
        let layout = interner.layout(slots);
        numbering.layouts.insert(&layout, id);
        layouts.insert(id, layout);
    }

    let failures: HashMap<RowId, Arc<Failure>> = rows.failures.into_iter().collect();
    failures.iter().for_each(|(&id, failure)| numbering.failures.insert(failure, id));

    let mut reports: HashMap<RowId, Arc<StoredReport>> = HashMap::default();
    for (id, row) in rows.reports {
        let report = Arc::new(report(row, &layouts, &failures)?);
        numbering.reports.insert(&report, id);
        reports.insert(id, report);
    }
    rows.sightings.into_iter().map(|(id, row)| Ok((id, sighting(row, &reports)?))).collect()
}

/// Only a store's own signatures are trusted.
pub fn failures(
    rows: Vec<(RowId, rows::Failure)>,
    trusts_signatures: bool,
    interner: &mut Interner,
) -> Vec<(RowId, Arc<Failure>)> {
    let made = rows.into_par_iter().map(|(id, row)| (id, failure(row, trusts_signatures)));
    let made: Vec<(RowId, Arc<Failure>)> = made.collect();
    made.into_iter().map(|(id, failure)| (id, interner.failure(failure))).collect()
}

impl<F> Rows<F> {
    fn last_id(&self) -> RowId {
        fn last<T>(table: &[(RowId, T)]) -> RowId {
            table.iter().map(|&(id, _)| id).max().unwrap_or_default()
        }
        let lasts = [
            last(&self.cases),
            last(&self.layouts),
            last(&self.failures),
            last(&self.reports),
            last(&self.sightings),
        ];
        lasts.into_iter().fold(0, RowId::max)
    }
}

fn named_by<T: Clone>(table: &HashMap<RowId, T>, id: RowId, what: &str) -> Result<T, String> {
    table.get(&id).cloned().ok_or_else(|| format!("the {what} {id} is missing"))
}

fn failure(row: rows::Failure, trusts_signatures: bool) -> Arc<Failure> {
    let rows::Failure { kind, message, text, further, signature } = row;
    let further = further.into_iter().map(|further| failure(further, trusts_signatures)).collect();
    match signature.filter(|signature| trusts_signatures && signature.is_current()) {
        Some(signature) => {
            Arc::new(Failure::with_signature([kind, message, text], further, signature))
        }
        None => Arc::new(Failure::restored(&kind, &message, &text)).followed_by(further),
    }
}

fn report(
    row: rows::Report,
    layouts: &HashMap<RowId, Arc<Layout>>,
    failures: &HashMap<RowId, Arc<Failure>>,
) -> Result<StoredReport, String> {
    let layout = named_by(layouts, row.layout, "layout")?;
    let failure = |id| named_by(failures, id, "failure");
    let position = |[line, column]: [u32; 2]| Position { line, column };

    let mut non_passes: Vec<NonPass> = Vec::with_capacity(row.non_passes.len());
    for (slot, at, attempts, is_incomplete) in row.non_passes {
        let attempt = |(status, id): (crate::model::Status, Option<RowId>)| {
            Ok(Attempt {
                status,
                millis: None,
                failure: id.filter(|_| status.is_failure()).map(failure).transpose()?,
            })
        };
        let attempts = Attempts::restored(
            attempts.into_iter().map(attempt).collect::<Result<_, String>>()?,
            is_incomplete,
        );
        let is_in_order = (slot as usize) < layout.0.len()
            && non_passes.last().is_none_or(|last| last.slot < slot);
        let attempts =
            attempts.filter(|_| is_in_order).ok_or("an outcome does not fit its report")?;
        non_passes.push(NonPass { slot, at: position(at), attempts });
    }
    let suite_error =
        |(suite, at, id)| Ok(SuiteError { suite, at: position(at), failure: failure(id)? });
    let started =
        row.started.map(|time| ReportTime::parse(&time).ok_or("a report's time is no time"));
    Ok(StoredReport {
        hash: ContentHash(from_hex(&row.hash)?),
        started: started.transpose()?,
        layout,
        non_passes: non_passes.into(),
        suite_errors: row
            .suite_errors
            .into_iter()
            .map(suite_error)
            .collect::<Result<_, String>>()?,
    })
}

fn sighting(
    row: rows::Sighting,
    reports: &HashMap<RowId, Arc<StoredReport>>,
) -> Result<Sighting, String> {
    let rows::Sighting { report, source, path, member, package, time, seen, code, labels } = row;
    let revision = match code {
        None => Revision::Unknown,
        Some(rows::Revision::Commit(commit)) => Revision::Commit(commit),
        Some(rows::Revision::Tree(hash)) => Revision::TreeState(TreeState(from_hex(&hash)?)),
        Some(rows::Revision::TreeIfRewritten(hash)) => {
            Revision::IfRewritten(TreeState(from_hex(&hash)?))
        }
    };
    let (report, place) = (named_by(reports, report, "report")?, Place { file: path, member });
    Ok(Sighting { report, source, place, package, time, seen, revision, labels })
}
