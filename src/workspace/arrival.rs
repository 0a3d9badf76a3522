//! Whether a report was local, and on which state of the working tree.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use xxhash_rust::xxh3::xxh3_128;

use crate::disk::{self, Moments, Root, Stamp, Tree};
use crate::history::{
    History, Labels, Place, Provenance, Revision, Sighting, StoredReport, TreeState,
};
use crate::model::pattern;
use crate::report::{Report, ReportTime};
use crate::source::Language;

/// Enough to find one that tells, without a look at the disk for every frame of every failure.
const MOST_PATHS: usize = 64;

/// A report that has just been read, with what it says of where it was made.
#[derive(Clone)]
pub struct Arrival {
    pub place: Place,
    pub package: Arc<str>,
    pub report: Arc<StoredReport>,
    pub stamp: Stamp,
    traces: Traces,
}

#[derive(Clone)]
struct Traces {
    host: Option<Arc<str>>,
    duration: SignedDuration,
    /// Absolute ones, with `/`.
    paths: BTreeSet<String>,
}

impl Traces {
    fn of(report: &Report) -> Self {
        pattern!(PATH = r#"(?:^|[\s("'\[]|file://)((?:[A-Za-z]:)?(?:[/\\][\w.@+-]+){2,}\.\w+)"#);
        let files = report
            .executions
            .iter()
            .filter_map(|execution| execution.file.as_deref())
            .take(MOST_PATHS);
        let failures =
            report.executions.iter().flat_map(|execution| execution.attempts.failures()).take(4);
        let texts: Vec<_> = failures.map(|failure| failure.text()).collect();
        let found =
            files.chain(texts.iter().map(|text| &**text)).flat_map(|text| PATH.captures_iter(text));
        let paths = found.map(|found| found[1].replace('\\', "/")).take(2 * MOST_PATHS).collect();
        Self { host: report.host.clone(), duration: report.duration, paths }
    }

    fn are_from_elsewhere(&self, root: &Root) -> bool {
        let short = |host: &str| host.split('.').next().unwrap_or_default().to_lowercase();
        let is_another_host =
            |host: &Arc<str>| short(host) != short(&gethostname::gethostname().to_string_lossy());
        // One of the workspace's own files, in a checkout that this machine does not have.
        let is_in_another_checkout = |path: &String| {
            let mut tails = path.match_indices('/').map(|(at, _)| &path[at + 1..]);
            // A test's scratch folder may hold a `setup.cfg` too.
            let is_telling = |tail: &str| tail.contains('/') || Language::of(tail).is_some();
            let is_missing = !Path::new(path).exists() && !is_temporary(Path::new(path));
            is_missing && tails.any(|tail| is_telling(tail) && root.join(tail).is_file())
        };
        self.host.as_ref().is_some_and(is_another_host)
            || self.paths.iter().any(is_in_another_checkout)
    }
}

/// macOS and Windows each have two spellings of that folder.
fn is_temporary(path: &Path) -> bool {
    let folder = std::env::temp_dir();
    path.starts_with(&folder) || path.starts_with(disk::real_path(&folder))
}

impl Arrival {
    /// `stored` is the compact form of `report`.
    pub fn new(
        (place, package, stamp): (Place, Arc<str>, Stamp),
        report: &Report,
        stored: Arc<StoredReport>,
    ) -> Self {
        Self { place, package, stamp, traces: Traces::of(report), report: stored }
    }

    /// As a file of which nothing more is known.
    pub fn sighting(&self) -> Sighting {
        let now = Timestamp::now();
        Sighting {
            report: self.report.clone(),
            source: Provenance::File,
            place: self.place.clone(),
            package: self.package.clone(),
            time: self.report_time().unwrap_or(self.stamp.modified).min(now),
            seen: self.stamp.arrived().min(now),
            revision: Revision::Unknown,
            labels: Labels::default(),
        }
    }

    /// `tree` is asked only if the run was local. If it gives none, the code is like no other.
    pub fn sighting_here<'t>(
        &self,
        root: &Root,
        history: &History,
        tree: impl FnOnce() -> Option<&'t Tree>,
    ) -> Sighting {
        let (sighting, written, duration) =
            (self.sighting(), self.stamp.modified, self.traces.duration);
        let began =
            self.report_time().unwrap_or(written.saturating_sub(duration).unwrap_or(written));
        if self.place.is_packed()
            || !ReportTime::is_just_before(began, duration, written)
            || self.traces.are_from_elsewhere(root)
        {
            return sighting;
        }
        let unique = || {
            xxh3_128(format!("{} {} {}", self.report.hash.0, self.place, sighting.seen).as_bytes())
        };
        let moments = Moments {
            previous: history.last_seen(&self.place, sighting.seen),
            began,
            arrived: sighting.seen,
        };
        let tree_state =
            TreeState(tree().and_then(|tree| tree.as_it_was(&moments)).unwrap_or_else(unique));
        let in_package = self.place.file.strip_prefix(&*self.package).unwrap_or_default();
        let revision = match sighting.is_timed() || disk::is_runners_own_place(in_package) {
            true => Revision::TreeState(tree_state),
            false => Revision::IfRewritten(tree_state),
        };
        Sighting {
            revision,
            labels: Labels { variant: environment(in_package), ..Labels::default() },
            ..sighting
        }
    }

    fn report_time(&self) -> Option<Timestamp> {
        Some(self.report.started?.resolve(
            self.stamp.modified,
            self.traces.duration,
            &TimeZone::system(),
        ))
    }
}

/// tox, nox, Gradle and the like run the same tests in several environments, and tell them apart
/// only by the report's path.
fn environment(path: &str) -> Option<Arc<str>> {
    pattern!(
        NAME = r"(?:^|[/_.-])((?:py|pypy|python|jdk|java|node|ruby|php|net)-?\d+(?:[.-]\d+)?|test\w*(?:Debug|Release)UnitTest|chromium|firefox|webkit|postgres(?:ql)?|mysql|mariadb|sqlite3?|mssql)[/_.-]"
    );
    pattern!(VERSION = r"(?:^|[/_-])(\d\.\d\d?)(?:[/_-]|\.xml$)");
    // A report for one class is named after its package, which may have any of these words.
    let path = path.split_once("TEST-").map_or(path, |(folders, _)| folders);
    Some(NAME.captures(path).or_else(|| VERSION.captures(path))?[1].into())
}
