//! Finds the files that may be reports, whether git ignores them or not.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs::{self, DirEntry};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use foldhash::HashSet;
use globset::{GlobBuilder, GlobMatcher};

use super::{Root, Stamp, canonical, names};
use crate::model::words::natural_order;
use crate::model::{MAX_GLOB_BYTES, SetBy, Settings};
use crate::report::Cause;

#[derive(Clone, Debug)]
pub struct FoundReport {
    pub path: PathBuf,
    pub stamp: Result<Stamp, Cause>,
    /// Whether the file's name or folder says that it is a report. If not, a problem with the file
    /// is reported only if its content shows that it is one.
    pub is_expected: bool,
}

/// Why a folder was searched. If there are too many folders to watch, the earlier variants are
/// watched first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FolderKind {
    /// A package's root, a report folder, or an ancestor of one.
    Essential,
    /// A folder inside a report folder, with its modification time. The newest come first, since a
    /// run's folder rarely changes once there is a newer one.
    BelowReports(Reverse<Option<SystemTime>>),
    /// Any other folder, with its depth.
    Other(usize),
}

pub struct Discovery {
    /// The reports, in natural order.
    pub reports: Vec<FoundReport>,
    /// The folders in which new reports may appear.
    pub folders: BTreeMap<PathBuf, FolderKind>,
    /// Whether a link leads to a report, or may do so later. This matters because file events name
    /// the link's target, which the search may not reach under that name.
    pub has_links: bool,
}

/// Finds the reports in the places that the settings name, or else in the usual places.
///
/// `among` is a sorted list of paths. If it is given, only the reports at or below those paths are
/// found, and only the folders that lead to them are entered.
pub fn find_reports(root: &Root, settings: &Settings, among: Option<&[PathBuf]>) -> Discovery {
    let is_confined = settings.reports.is_empty() || settings.reports_set_by == SetBy::Workspace;
    let mut search =
        ReportSearch { confined_to: is_confined.then_some(root), among, ..ReportSearch::default() };
    search.essential.insert(root.path().to_owned());
    if settings.reports.is_empty() {
        search.walk(root.path().to_owned(), SearchMode::Top);
    }
    for place in &settings.reports {
        search.search_place(root, place);
    }
    search.finish(root.path())
}

/// The XML files and archives anywhere below `folder`, in natural order.
pub fn reports_in(folder: &Path) -> Vec<FoundReport> {
    let mut search = ReportSearch::default();
    search.walk(folder.to_owned(), SearchMode::Given);
    search.finish(folder).reports
}

/// The reports in a file, folder or glob that the user has named.
pub fn reports_at(base: &Root, place: &str) -> Vec<FoundReport> {
    let mut search = ReportSearch::default();
    search.search_place(base, &place.replace(std::path::MAIN_SEPARATOR, "/"));
    search.finish(base.path()).reports
}

/// Splits a glob into the folders before its first wildcard and the remaining pattern. A plain path
/// is returned whole, with no pattern.
pub fn split_glob(place: &str) -> (&str, Option<&str>) {
    let Some(wildcard) = place.find(['*', '?', '[', '{']) else { return (place, None) };
    let (folders, pattern) =
        place.split_at(place[..wildcard].rfind(['/', '\\']).map_or(0, |slash| slash + 1));
    (folders, Some(pattern))
}

/// How a folder is searched.
#[derive(Clone, Copy)]
enum SearchMode<'g> {
    Top,
    Ordinary,
    /// A hidden folder, a virtual environment or a cache. Only its own files and its report folders
    /// are searched.
    Shallow,
    Reports {
        is_expected: bool,
    },
    /// A folder that the user named.
    Given,
    /// Paths must match `glob`, relative to `base`. The search goes at most `depth` folders deeper.
    Glob {
        glob: &'g GlobMatcher,
        base: &'g Path,
        depth: usize,
    },
}

#[derive(Default)]
struct ReportSearch<'r> {
    confined_to: Option<&'r Root>,
    among: Option<&'r [PathBuf]>,
    reports: BTreeMap<PathBuf, FoundReport>,
    essential: BTreeSet<PathBuf>,
    folders: BTreeMap<PathBuf, FolderKind>,
    has_links: bool,
    /// The folders that have been searched, each with whether it was searched as a report folder.
    /// Links are resolved first, so a loop of links ends here.
    visited: HashSet<(PathBuf, bool)>,
}

impl ReportSearch<'_> {
    fn search_place(&mut self, root: &Root, place: &str) {
        let whole = root.join(place);
        let (base, pattern) = match split_glob(place) {
            (folders, Some(pattern)) if !whole.exists() => {
                (root.join(folders), Some(pattern.trim_end_matches('/')))
            }
            _ => (whole, None),
        };
        // What does not exist yet will appear in the nearest folder that does.
        self.essential
            .extend(base.ancestors().skip(1).find(|folder| folder.is_dir()).map(Path::to_owned));
        if base.symlink_metadata().is_err() {
            return;
        }
        let Some(base) = self.follow(base, true) else { return };
        let glob = pattern
            .filter(|pattern| pattern.len() <= MAX_GLOB_BYTES)
            .and_then(|pattern| GlobBuilder::new(pattern).literal_separator(true).build().ok());
        match (glob.map(|glob| glob.compile_matcher()), pattern) {
            (Some(glob), Some(pattern)) => {
                let depth =
                    if pattern.contains("**") { usize::MAX } else { pattern.matches('/').count() };
                self.essential.insert(base.clone());
                // This glob may match other files in the folders that an earlier search has
                // visited.
                self.visited.clear();
                self.walk(base.clone(), SearchMode::Glob { glob: &glob, base: &base, depth });
            }
            _ if base.is_dir() => self.walk(base, SearchMode::Given),
            _ if self.names_to_follow(&base).is_none() => self.add(base, true),
            _ => {}
        }
    }

    fn walk(&mut self, start: PathBuf, mode: SearchMode) {
        if mode.is_for_reports() {
            self.essential.insert(start.clone());
        }
        let mut waiting = VecDeque::from([(start, mode)]);
        while let Some((folder, mode)) = waiting.pop_front() {
            if !self.visited.insert((folder.clone(), mode.is_for_reports())) {
                continue;
            }
            let wanted = self.names_to_follow(&folder);
            if wanted.as_ref().is_some_and(HashSet::is_empty) {
                continue;
            }
            let Some(entries) = self.list(&folder, mode) else { continue };
            let has = |wanted: fn(&str) -> bool| entries.iter().any(|(name, ..)| wanted(name));
            let is_unasked = matches!(mode, SearchMode::Ordinary | SearchMode::Shallow);
            if is_unasked && has(|name| name == ".git") && super::git::is_nested_worktree(&folder) {
                continue;
            }
            let is_cache = has(|name| names::CACHE_MARKS.contains(&name));
            let mode = if is_cache && matches!(mode, SearchMode::Ordinary) {
                SearchMode::Shallow
            } else {
                mode
            };
            let is_package = has(names::is_package_file);
            self.note_folder(&folder, mode, is_package);

            // A run that is written in two formats must not count twice. JUnit XML wins, since
            // register entries may name its keys. TestNG's own report wins over its JUnit folder,
            // since it has the same keys and more.
            let has_junit =
                has(|name| names::is_report_name(name) && !names::is_other_kind_of_report(name));
            let has_testng = !has_junit && has(|name| name == "testng-results.xml");
            let is_duplicate = |name: &str| match mode {
                SearchMode::Glob { .. } => false,
                _ if has_junit => names::is_other_kind_of_report(name),
                _ => has_testng && name == names::TESTNG_JUNIT,
            };

            for (name, entry) in entries {
                let is_wanted = wanted.as_ref().is_none_or(|wanted| wanted.contains(&name));
                let is_wanted = is_wanted && !is_duplicate(&name);
                let (true, Ok(kind)) = (is_wanted, entry.file_type()) else { continue };
                let mut path = entry.path();
                let is_folder = if kind.is_symlink() { path.is_dir() } else { kind.is_dir() };
                let (inner, is_expected) = if is_folder {
                    (mode.of_folder(&name, &path, is_package), None)
                } else {
                    (None, mode.expects_file(&name, &path, is_package))
                };
                if kind.is_symlink() {
                    // The folder that it leads to may be made later.
                    self.has_links |= !path.exists()
                        && mode
                            .of_folder(&name, &path, is_package)
                            .is_some_and(SearchMode::is_for_reports);
                    // Other links lead to folders that are searched anyway, or are not ours to search.
                    let matters = inner.map_or(is_expected.is_some(), SearchMode::is_for_reports);
                    let is_named = inner.map_or(is_expected == Some(true), SearchMode::is_expected);
                    let Some(real) = matters.then(|| self.follow(path, is_named)).flatten() else {
                        continue;
                    };
                    path = real;
                }
                if let Some(inner) = inner {
                    if inner.is_for_reports() && !mode.is_for_reports() {
                        self.essential.insert(path.clone());
                    }
                    waiting.push_back((path, inner));
                } else if let Some(is_expected) = is_expected {
                    if !mode.is_for_reports()
                        && !matches!(mode, SearchMode::Glob { .. })
                        && is_expected
                    {
                        self.essential.insert(folder.clone());
                    }
                    self.add(path, is_expected);
                }
            }
        }
    }

    /// The names in `folder` that lead to the paths in `among`. `None` means that all names are
    /// wanted.
    fn names_to_follow(&self, folder: &Path) -> Option<HashSet<String>> {
        let paths = self.among?;
        let (before, from) = paths.split_at(paths.partition_point(|path| **path <= *folder));
        if before.last().is_some_and(|path| folder.starts_with(path)) {
            return None;
        }
        let next = |path: &PathBuf| {
            Some(path.strip_prefix(folder).ok()?.iter().next()?.to_string_lossy().into_owned())
        };
        Some(from.iter().map_while(next).collect())
    }

    fn list(&mut self, folder: &Path, mode: SearchMode) -> Option<Vec<(String, DirEntry)>> {
        match fs::read_dir(folder) {
            Ok(entries) => {
                let named =
                    |entry: DirEntry| (entry.file_name().to_string_lossy().into_owned(), entry);
                Some(entries.flatten().map(named).collect())
            }
            Err(error) => {
                if mode.is_expected() && error.kind() != std::io::ErrorKind::NotFound {
                    self.refuse(folder.to_owned(), error.into());
                }
                None
            }
        }
    }

    fn note_folder(&mut self, folder: &Path, mode: SearchMode, is_package: bool) {
        if is_package {
            self.essential.insert(folder.to_owned());
        } else if mode.is_for_reports() {
            let modified = fs::metadata(folder).and_then(|metadata| metadata.modified()).ok();
            self.folders.insert(folder.to_owned(), FolderKind::BelowReports(Reverse(modified)));
        } else {
            self.folders
                .entry(folder.to_owned())
                .or_insert(FolderKind::Other(folder.iter().count()));
        }
    }

    /// Resolves the links in `path`, and refuses one that leads out of the workspace. If the search
    /// is not confined to a workspace, a file keeps the path that the user gave, since an evidence
    /// packet labels its reports with those paths.
    fn follow(&mut self, path: PathBuf, is_expected: bool) -> Option<PathBuf> {
        let real = canonical(&path);
        self.has_links |= !real.as_ref().is_ok_and(|real| *real == path);
        let cause = match (real, self.confined_to) {
            (Ok(real), Some(root)) if !real.starts_with(root.path()) => Cause::Unreadable(
                "it is a link out of the workspace; give its target with --reports or as an editor setting".to_owned(),
            ),
            (Ok(real), None) if !real.is_dir() => return Some(path),
            (Ok(real), _) => return Some(real),
            (Err(error), _) => error.into(),
        };
        if is_expected {
            self.refuse(path, cause);
        }
        None
    }

    fn add(&mut self, path: PathBuf, is_expected: bool) {
        let stamp = match fs::metadata(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return,
            metadata => metadata.map(|metadata| Stamp::of(&metadata)).map_err(Cause::from),
        };
        let found =
            self.reports.entry(path.clone()).or_insert(FoundReport { path, stamp, is_expected });
        found.is_expected |= is_expected;
    }

    fn refuse(&mut self, path: PathBuf, cause: Cause) {
        self.reports
            .insert(path.clone(), FoundReport { path, stamp: Err(cause), is_expected: true });
    }

    fn finish(mut self, top: &Path) -> Discovery {
        let inside = self
            .essential
            .iter()
            .flat_map(|folder| folder.ancestors().take_while(|above| above.starts_with(top)));
        let ancestors: Vec<PathBuf> = inside.map(Path::to_owned).collect();
        let essential = self.essential.into_iter().chain(ancestors);
        self.folders.extend(essential.map(|folder| (folder, FolderKind::Essential)));

        // With one separator everywhere, every system gives the same order.
        let text = |report: &FoundReport| {
            report.path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
        };
        let mut keyed: Vec<(String, FoundReport)> =
            self.reports.into_values().map(|report| (text(&report), report)).collect();
        keyed.sort_by(|(a, _), (b, _)| natural_order(a, b));
        let reports = keyed.into_iter().map(|(_, report)| report).collect();
        Discovery { reports, folders: self.folders, has_links: self.has_links }
    }
}

impl SearchMode<'_> {
    fn is_for_reports(self) -> bool {
        matches!(self, Self::Reports { .. } | Self::Given)
    }

    fn is_expected(self) -> bool {
        matches!(self, Self::Reports { is_expected: true } | Self::Given)
    }

    /// How to search the subfolder `name`, or `None` to skip it.
    fn of_folder(self, name: &str, path: &Path, is_in_package: bool) -> Option<Self> {
        // A package or a CI job may be named `vendor` too, and a failure in it must not go unseen.
        let is_meant = match self {
            Self::Given | Self::Glob { .. } if name == "vendor" && !is_in_package => true,
            Self::Glob { glob, .. } => !glob.glob().glob().contains("**") && name == "vendor",
            _ => false,
        };
        match self {
            _ if names::is_dependency_folder(name) && !is_meant => None,
            Self::Given => Some(self),
            Self::Glob { .. } if self.glob_matches(path) => Some(Self::Given),
            Self::Glob { glob, base, depth } => {
                Some(Self::Glob { glob, base, depth: depth.checked_sub(1)? })
            }
            _ if names::is_test_data_folder(path) => None,
            // An application's `src/reports` holds its templates.
            _ if name == "reports" && path.parent().is_some_and(|above| above.ends_with("src")) => {
                Some(Self::Reports { is_expected: false })
            }
            _ if names::is_report_folder(name) => Some(Self::Reports { is_expected: true }),
            Self::Reports { .. } => Some(self),
            _ if names::may_be_report_folder(name) => Some(Self::Reports { is_expected: false }),
            Self::Shallow => None,
            // tox and nox keep a virtual environment for each job, and its report in it.
            _ if matches!(name, ".tox" | ".nox") => Some(Self::Ordinary),
            _ if name.starts_with('.') => Some(Self::Shallow),
            _ => Some(Self::Ordinary),
        }
    }

    /// Whether a file in this folder is expected to be a report, or `None` if it is not worth
    /// opening.
    fn expects_file(self, name: &str, path: &Path, is_package: bool) -> Option<bool> {
        let may_be_report = names::is_xml(name) || names::is_archive(name);
        match self {
            // `out/*` is about the reports in `out`, while `*.junit` names its own kind of file.
            Self::Glob { glob, .. } => (self.glob_matches(path)
                && (may_be_report || names::is_json(name) || !glob.glob().glob().ends_with('*')))
            .then_some(true),
            _ if names::is_json(name) => {
                (self.is_expected() || names::may_be_json_report(path)).then_some(false)
            }
            _ if !may_be_report => None,
            _ if self.is_expected() || names::is_report_name(name) => Some(true),
            _ if !names::is_xml(name) => None,
            Self::Top | Self::Reports { .. } => Some(false),
            _ => (is_package || names::may_be_report_name(name)).then_some(false),
        }
    }

    fn glob_matches(self, path: &Path) -> bool {
        matches!(self, Self::Glob { glob, base, .. } if path.strip_prefix(base).is_ok_and(|rest| glob.is_match(rest)))
    }
}
