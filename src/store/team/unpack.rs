//! Stores what the team has and the store lacks.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use rayon::prelude::*;
use rusqlite::Result;

use super::forgetting::Forgotten;
use super::history::{CheckedRuns, ReadItems, TeamHistory};
use super::items::{
    Base64, CauseItem, DetailsItem, ReportIdentity, RunsItem, SharedCase, SharedReport,
    SharedTimings, damaged, parse,
};
use crate::history::{
    CaseId, Diagnosis, FlakeCause, ForgottenTest, History, Origin, Retention, StoredReport,
    unpack_order,
};
use crate::report::{Execution, Failure, ReportTime};
use crate::store::Writer;
use crate::store::changes::read_forgotten_tests;
use crate::store::import::{restore_outcome, suite_errors};
use crate::store::ingest::{PackedTimings, ReportContent};
use crate::store::timings::reports_without_details;

/// How many items have their details in memory at the same time.
const ITEMS_PER_BATCH: usize = 32;

pub struct Pull<'a> {
    pub team: &'a TeamHistory,
    pub retention: &'a Retention,
    pub now: Timestamp,
    /// Reads the items with details. If it is `None`, reports are stored without their details.
    pub read_details: Option<ReadItems<'a>>,
    /// Called with the number of finished items and the total. It returns `false` to stop the pull.
    pub progress: &'a dyn Fn(usize, usize) -> bool,
}

#[derive(Default)]
pub struct Pulled {
    pub reports: usize,
    pub causes: usize,
    /// Details that could not be used, each with its path and the reason. Their reports are stored without them.
    pub refused: Vec<(String, String)>,
}

/// An item, and which of its reports to store.
type WantedReports<'a> = (&'a CheckedRuns, Vec<usize>);

/// An item's failures, and its timings if they were read.
type RestoredDetails = (Vec<Arc<Failure>>, Option<Vec<SharedTimings>>);

/// The store's id for each case of a list, once a report has needed it.
type CaseIds = Vec<Option<CaseId>>;

impl Pull<'_> {
    pub fn store(&self, writer: &mut Writer, history: &History) -> Result<Pulled> {
        let forgotten = self.team.forgotten();
        self.forget(&forgotten, writer, history)?;
        let mut pulled =
            Pulled { causes: self.store_causes(writer, history)?, ..Pulled::default() };
        let wanted = self.choose(&forgotten, writer, history, &mut pulled)?;

        let mut lists: HashMap<Option<&str>, CaseIds> = HashMap::default();
        for (number, batch) in wanted.chunks(ITEMS_PER_BATCH).enumerate() {
            if !(self.progress)(number * ITEMS_PER_BATCH, wanted.len()) {
                break;
            }
            for ((runs, chosen), details) in batch.iter().zip(self.details(batch, &mut pulled)) {
                let list = self.team.list_of(&runs.item);
                let ids = lists.entry(runs.item.tests.as_deref()).or_default();
                ids.truncate(list.len());
                ids.resize(list.len() + runs.item.cases.len(), None);
                for &index in chosen {
                    self.store_report(writer, (runs, index), (list, ids), &details)?;
                }
            }
        }
        Ok(pulled)
    }

    fn forget(&self, forgotten: &Forgotten, writer: &mut Writer, history: &History) -> Result<()> {
        writer.forget_reports(history.reports(), |report| forgotten.has_report(report))?;
        let until_now = |test: &ForgottenTest| ForgottenTest {
            until: test.until.min(self.now),
            ..test.clone()
        };
        writer.forget_tests(&Vec::from_iter(forgotten.tests().map(until_now)))?;
        let is_forgotten = |one: &&Diagnosis| {
            one.cause.as_ref().is_some_and(|cause| forgotten.has_cause(&one.test, cause.found))
        };
        let mut outdated = history.diagnoses().iter().filter(is_forgotten);
        outdated.try_for_each(|one| writer.drop_diagnosis(&one.test))
    }

    /// A cause replaces what is known of its test only if it is newer.
    fn store_causes(&self, writer: &Writer, history: &History) -> Result<usize> {
        let forgotten_here = read_forgotten_tests(writer.db)?;
        let mut stored = 0;
        for (_, cause) in self.team.latest_causes(self.retention).into_values() {
            let CauseItem { test, kind, found, culprits, failing, control, body } = cause;
            let own = history.diagnoses().iter().find(|one| one.test == *test);
            let is_forgotten = |one: &ForgottenTest| one.key == test.key && *found <= one.until;
            if own.is_some_and(|own| own.latest_change() >= *found)
                || forgotten_here.iter().any(is_forgotten)
            {
                continue;
            }
            let cause = FlakeCause {
                kind: *kind,
                found: *found,
                culprits: culprits.clone(),
                failing: failing.clone(),
                control: control.clone(),
                reproduce: String::new(),
                body: *body,
                command: Arc::default(),
                folder: Arc::default(),
            };
            writer.diagnose(&Diagnosis { test: test.clone(), cause: Some(cause), fix: None })?;
            stored += 1;
        }
        Ok(stored)
    }

    /// Chooses the reports to store. If details are being pulled, a report that was stored without
    /// them is removed and chosen again.
    fn choose(
        &self,
        forgotten: &Forgotten,
        writer: &mut Writer,
        history: &History,
        pulled: &mut Pulled,
    ) -> Result<Vec<WantedReports<'_>>> {
        let incomplete = match self.read_details {
            Some(_) => reports_without_details(writer.db)?,
            None => HashSet::default(),
        };
        let with_identity = |one: &StoredReport| (ReportIdentity::of(one), one.id);
        let stored: HashMap<_, _> = history.reports().map(with_identity).collect();
        let (mut wanted, mut met, mut replaced) = (Vec::new(), HashSet::default(), Vec::new());
        for (_, runs) in self.team.runs() {
            let mut chosen = Vec::new();
            for (index, origin) in runs.origins.iter().enumerate() {
                let identity = ReportIdentity::of(origin);
                let own = stored.get(&identity);
                if own.is_some_and(|id| !incomplete.contains(id))
                    || !met.insert(identity)
                    || !self.retention.keeps(origin)
                    || forgotten.has_report(origin)
                    || writer
                        .is_forgotten(origin, runs.item.reports[index].report.started.is_some())?
                {
                    continue;
                }
                replaced.extend(own);
                pulled.reports += usize::from(own.is_none());
                chosen.push(index);
            }
            wanted.extend((!chosen.is_empty()).then_some((runs, chosen)));
        }
        writer.remove(&replaced)?;
        Ok(wanted)
    }

    fn details(&self, batch: &[WantedReports], pulled: &mut Pulled) -> Vec<RestoredDetails> {
        let items = Vec::from_iter(batch.iter().map(|(runs, _)| &runs.item));
        let without =
            |item: &RunsItem| (item.signatures.iter().map(Failure::of_signature).collect(), None);
        let Some(read) = self.read_details else { return items.into_iter().map(without).collect() };
        let contents = read(&Vec::from_iter(items.iter().map(|item| &*item.details)));
        let restored = items.par_iter().zip(contents).map(|(item, bytes)| {
            let DetailsItem { failures, timings } = read_details(item, &bytes?)?;
            Ok((failures.iter().map(Failure::restored).collect(), Some(timings)))
        });
        let restored: Vec<Result<RestoredDetails, String>> = restored.collect();
        let or_without = |(item, restored): (&RunsItem, Result<_, String>)| {
            restored.unwrap_or_else(|why| {
                pulled.refused.push((item.details.clone(), why));
                without(item)
            })
        };
        items.into_iter().zip(restored).map(or_without).collect()
    }

    fn store_report(
        &self,
        writer: &mut Writer,
        (runs, index): (&CheckedRuns, usize),
        (list, ids): (&[SharedCase], &mut CaseIds),
        (failures, timings): &RestoredDetails,
    ) -> Result<()> {
        let SharedReport { cases, report, .. } = &runs.item.reports[index];
        let timings = timings.as_ref().map(|all| &all[index]);
        let order = timings.map_or(cases, |timings| &timings.order);
        let order = unpack_order(&order.bytes()).unwrap_or_default();
        let case = |number: u32| {
            list.get(number as usize)
                .unwrap_or_else(|| &runs.item.cases[number as usize - list.len()])
        };

        // All keys come first, so that new cases get consecutive ids.
        let unknown =
            Vec::from_iter(order.iter().copied().filter(|&it| ids[it as usize].is_none()));
        for &number in &unknown {
            writer.key_id(&case(number).key, case(number).key.digest())?;
        }
        for number in unknown {
            ids[number as usize] =
                Some(writer.id_of_case(&case(number).key, &case(number).details)?);
        }
        let id =
            |number: u32| ids[number as usize].expect("the report has been checked to have it");

        let failure = |id: u32| failures[id as usize].clone();
        let non_passes = Vec::from_iter(report.non_passes.iter().map(|row| {
            let mut execution = Execution::restored(case(row.0).key.clone());
            restore_outcome(&mut execution, row, &failure);
            (id(row.0), execution)
        }));
        // Two numbers may stand for one case, if someone has tampered with the list.
        let mut met = HashSet::default();
        let non_passes = non_passes.iter().filter(|(case, _)| met.insert(*case));
        let content = ReportContent {
            started: report.started.as_deref().and_then(ReportTime::parse),
            cases: order.into_iter().map(id).collect(),
            timings: timings.map(|SharedTimings { workers, durations, .. }| PackedTimings {
                workers: workers.as_ref().map(Base64::bytes),
                millis: durations.as_ref().map(Base64::bytes),
            }),
            non_passes: non_passes.map(|(case, execution)| (*case, execution)).collect(),
            suite_errors: &suite_errors(report, &failure),
        };
        let origin: Origin = runs.origins[index].clone().not_after(self.now);
        writer.insert_content(content, &origin)
    }
}

/// Parses an item's details, and checks that they match the item's reports and signatures.
pub(super) fn read_details(item: &RunsItem, bytes: &[u8]) -> Result<DetailsItem, String> {
    let details: DetailsItem = parse(&item.details, bytes)?;
    let has_its_cases = |(timings, report): (&SharedTimings, &SharedReport)| {
        let mut order = unpack_order(&timings.order.bytes());
        order.iter_mut().for_each(|order| order.sort_unstable());
        order == unpack_order(&report.cases.bytes())
    };
    let fits = details.failures.len() == item.signatures.len()
        && details.timings.len() == item.reports.len()
        && details.timings.iter().zip(&item.reports).all(has_its_cases);
    fits.then_some(details).ok_or_else(|| damaged("it does not fit its runs".to_owned()))
}
