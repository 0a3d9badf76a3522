//! Works out where a new report comes from: when its run began, whether that was on this machine,
//! and if so which code it ran.

use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use xxhash_rust::xxh3::xxh3_128;

use crate::disk::{self, CheckedOut, Root, RunTimes, Stamp, Tree};
use crate::history::{ContentHash, Origin, Place, Provenance, Run, TreeState};
use crate::model::pattern;
use crate::report::{Report, ReportTime};
use crate::runners;
use crate::source::Language;

/// How many of a report's paths are checked for signs of another checkout. This is enough to find
/// one, without a disk access for every frame of every failure.
const MOST_PATHS: usize = 64;

/// Returns a report's origin as far as the report and its file show it. It has no commit or tree
/// state yet.
pub fn of_file(
    (report, hash): (&Report, ContentHash),
    place: Place,
    package: Arc<str>,
    stamp: &Stamp,
) -> Origin {
    let (now, given) = (Timestamp::now(), time_given(report, stamp));
    let ended = given.and_then(|began| began.checked_add(report.duration).ok());
    let run = Run {
        started: given.unwrap_or(stamp.modified).min(now),
        ended: ended.filter(|_| !report.duration.is_zero()).map(|ended| ended.min(now)),
        host: report.host.clone(),
        runner: report.runner.map(Arc::from),
        ..Run::default()
    };
    Origin { hash, source: Provenance::File, place, package, seen: stamp.arrived().min(now), run }
}

/// Returns when the run began, or `None` if it was not a local run.
pub fn local_start(
    report: &Report,
    place: &Place,
    stamp: &Stamp,
    root: &Root,
) -> Option<Timestamp> {
    let (written, duration) = (stamp.modified, report.duration);
    let began =
        time_given(report, stamp).unwrap_or(written.saturating_sub(duration).unwrap_or(written));
    let is_local = !place.is_packed()
        && ReportTime::is_just_before(began, duration, written)
        && !is_from_elsewhere(report, root);
    is_local.then_some(began)
}

/// Adds the tree state, variant and commit of a local run. If the tree has changed since the run
/// began, the code that ran is unknown, so the run gets a hash that no other run has.
pub fn add_code(
    origin: &mut Origin,
    report: &Report,
    moments: &RunTimes,
    (tree, head): &(Tree, CheckedOut),
) {
    let Origin { hash, place, package, seen, run, .. } = origin;
    let unique = || xxh3_128(format!("{} {place} {seen}", hash.0).as_bytes());
    let in_package = place.file.strip_prefix(&**package).unwrap_or_default();
    run.tree = Some(TreeState {
        hash: tree.hash_at(moments).unwrap_or_else(unique),
        is_tentative: report.started.is_none() && !runners::is_runners_own_place(in_package),
    });
    run.variant = environment_in(place, package);
    if head.since <= moments.began {
        (run.commit, run.branch) = (head.commit.clone(), head.branch.clone());
    }
}

/// When the report says that its run began.
fn time_given(report: &Report, stamp: &Stamp) -> Option<Timestamp> {
    let given = report.started?.resolve(stamp.modified, report.duration, &TimeZone::system());
    match report.is_stamped_at_end {
        true => given.checked_sub(report.duration).ok(),
        false => Some(given),
    }
}

/// Whether the report comes from another machine. It does if it names another host, or has a path
/// to one of the workspace's files inside a checkout that does not exist here.
fn is_from_elsewhere(report: &Report, root: &Root) -> bool {
    pattern!(PATH = r#"(?:^|[\s("'\[]|file://)((?:[A-Za-z]:)?(?:[/\\][\w.@+-]+){2,}\.\w+)"#);
    let short = |host: &str| host.split('.').next().unwrap_or_default().to_lowercase();
    let is_another_host =
        |host: &Arc<str>| short(host) != short(&gethostname::gethostname().to_string_lossy());
    let is_in_another_checkout = |path: String| {
        let mut tails = path.match_indices('/').map(|(at, _)| &path[at + 1..]);
        // A bare name such as `setup.cfg` proves nothing, because a test's scratch folder may have
        // one too.
        let is_telling = |tail: &str| tail.contains('/') || Language::of(tail).is_some();
        let is_missing = !Path::new(&path).exists() && !is_temporary(Path::new(&path));
        is_missing && tails.any(|tail| is_telling(tail) && root.join(tail).is_file())
    };
    let files = report.executions.iter().filter_map(|one| one.file.as_deref()).take(MOST_PATHS);
    let failures = report.executions.iter().flat_map(|one| one.attempts.failures()).take(4);
    let texts = files.chain(failures.map(|failure| &*failure.text));
    let paths = texts.flat_map(|text| PATH.captures_iter(text)).take(2 * MOST_PATHS);
    report.host.as_ref().is_some_and(is_another_host)
        || paths.map(|found| found[1].replace('\\', "/")).any(is_in_another_checkout)
}

/// Whether `path` is in the temporary folder, which has two spellings on macOS and on Windows.
fn is_temporary(path: &Path) -> bool {
    let folder = std::env::temp_dir();
    path.starts_with(&folder) || path.starts_with(disk::real_path(&folder))
}

/// Returns the variant that a report's path names, such as `py312`. tox, nox, Gradle and the like
/// run the same tests in several environments, and only the path tells those apart.
pub fn environment_in(place: &Place, package: &str) -> Option<Arc<str>> {
    pattern!(
        NAME = r"(?:^|[/_.-])((?:py|pypy|python|jdk|java|node|ruby|php|net)-?\d+(?:[.-]\d+)?|test\w*(?:Debug|Release)UnitTest|chromium|firefox|webkit|postgres(?:ql)?|mysql|mariadb|sqlite3?|mssql)[/_.-]"
    );
    pattern!(VERSION = r"(?:^|[/_-])(\d\.\d\d?)(?:[/_-]|\.xml$)");
    let path = place.file.strip_prefix(package).unwrap_or_default();
    // What follows `TEST-` is a class name, whose package could contain any of these words by
    // chance.
    let path = path.split_once("TEST-").map_or(path, |(folders, _)| folders);
    Some(NAME.captures(path).or_else(|| VERSION.captures(path))?[1].into())
}
