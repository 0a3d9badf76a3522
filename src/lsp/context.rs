//! The state from which a request is answered. Each request gets its own copy of the session's
//! state, so it can take its time on another thread.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value};
use tower_lsp::lsp_types::{self as lsp, Url};

use super::capabilities::ClientFeatures;
use super::commands::Subject;
use super::convert;
use super::documents::Documents;
use super::evidence_files::EvidenceFiles;
use super::outbox::Outbox;
use super::scanning::ScanHandle;
use crate::disk::{Root, real_path};
use crate::history::TestId;
use crate::locate::Location;
use crate::model::FilePath;
use crate::workspace::LazySnapshot;

pub struct RequestContext {
    /// The workspace folders, the innermost first.
    pub folders: Vec<FolderView>,
    pub documents: Arc<Documents>,
    pub features: ClientFeatures,
    pub outbox: Outbox,
    pub evidence_files: EvidenceFiles,
}

pub struct FolderView {
    pub paths: FolderPaths,
    pub snapshot: LazySnapshot,
    /// Whether the first scan has ended.
    pub is_read: bool,
    pub scanning: ScanHandle,
    /// The editor's settings, with their paths made relative to the root.
    pub settings: Arc<Map<String, Value>>,
}

#[derive(Clone)]
pub struct FolderPaths {
    pub root: Root,
    /// The root as the client spells it, which may be through a link.
    pub spelled: PathBuf,
    /// The folders that the client has opened, as it spells them. Each is the root or lies below it.
    pub opened: Vec<PathBuf>,
}

impl RequestContext {
    /// Returns the subject's folder, and those of its tests that are still in the history. It
    /// returns `None` if there is no such test.
    pub fn find(&self, subject: &Subject) -> Option<(&FolderView, Vec<TestId>)> {
        let folder = self.folder_at(&subject.folder)?;
        let runs = &folder.snapshot.facts.runs;
        let tests: Vec<TestId> =
            subject.tests.iter().filter_map(|one| runs.named_by(one)).collect();
        (!tests.is_empty()).then_some((folder, tests))
    }

    /// Returns the innermost workspace folder that is or contains `uri`.
    pub fn folder_at(&self, uri: &Url) -> Option<&FolderView> {
        let path = convert::path_of(uri)?;
        self.folders.iter().find(|folder| path.starts_with(folder.paths.root.path()))
    }

    pub fn locate(&self, folder: &FolderView, at: &Location) -> Option<lsp::Location> {
        folder.paths.locate(at, &self.documents)
    }
}

impl FolderView {
    /// Names `tests` for a later request. It returns `None` if there are no tests.
    pub fn subject(&self, tests: &[TestId]) -> Option<Subject> {
        let tests: Vec<_> =
            tests.iter().map(|&test| self.snapshot.facts.runs.name_of(test)).collect();
        Some(Subject { folder: self.paths.uri()?, tests })
            .filter(|subject| !subject.tests.is_empty())
    }
}

impl FolderPaths {
    /// Finds the root for a folder that the client has opened. It searches upward as the command
    /// line does, so that both use the same history. With `is_exact`, `opened` itself is the root.
    pub fn open(opened: PathBuf, is_exact: bool) -> io::Result<Self> {
        let root = if is_exact { Root::open(&opened) } else { Root::around(&opened) }?;
        let spelled = opened.ancestors().find(|folder| real_path(folder) == root.path());
        let spelled = spelled.unwrap_or(root.path()).to_owned();
        Ok(Self { root, spelled, opened: vec![opened] })
    }

    /// The opened folders, relative to the root. The root's own name is empty.
    pub fn opened_names(&self) -> impl Iterator<Item = FilePath> {
        self.opened.iter().map(|folder| self.name_of(&real_path(folder)))
    }

    pub fn name_of(&self, path: &Path) -> FilePath {
        self.root.name_of(path)
    }

    /// Returns a file's URI as the client has spelled it. For a file that was never opened, it is
    /// built from the client's spelling of the root.
    pub fn uri_of(&self, name: &str, documents: &Documents) -> Option<Url> {
        let spelled: PathBuf = self.spelled.join(name).components().collect();
        let known = documents.uri_of(&self.root.join(name));
        known.cloned().or_else(|| Url::from_file_path(spelled).ok())
    }

    pub fn uri(&self) -> Option<Url> {
        Url::from_file_path(&self.spelled).ok()
    }

    pub fn locate(&self, at: &Location, documents: &Documents) -> Option<lsp::Location> {
        Some(lsp::Location::new(self.uri_of(&at.path, documents)?, convert::range(at.range)))
    }
}
