//! A workspace's source files, with indexes for finding the few that a test may be in.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::File;
use super::narrow::best;
use crate::source::{Definition, Kind, Language};

/// The source files, sorted by path.
pub struct Files {
    all: Vec<Arc<File>>,
    by_base_name: OnceLock<HashMap<Box<str>, Vec<usize>>>,
    ecosystems: Vec<Ecosystem>,
}

struct Ecosystem {
    language: Language,
    files: Vec<usize>,
    by_declared_name: OnceLock<HashMap<Box<str>, Vec<usize>>>,
}

/// A definition, by its file's index and its own.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id {
    pub file: usize,
    pub definition: usize,
}

impl Files {
    pub fn new(mut all: Vec<Arc<File>>) -> Self {
        all.sort_by(|a, b| a.path.cmp(&b.path));
        let mut ecosystems: Vec<Ecosystem> = Vec::new();
        for (index, file) in all.iter().enumerate() {
            let Some(language) = file.language.map(Language::ecosystem) else { continue };
            match ecosystems.iter_mut().find(|ecosystem| ecosystem.language == language) {
                Some(ecosystem) => ecosystem.files.push(index),
                None => ecosystems.push(Ecosystem {
                    language,
                    files: vec![index],
                    by_declared_name: OnceLock::new(),
                }),
            }
        }
        Self { all, by_base_name: OnceLock::new(), ecosystems }
    }

    pub fn all(&self) -> &[Arc<File>] {
        &self.all
    }

    pub fn at(&self, path: &str) -> Option<usize> {
        self.all.binary_search_by(|file| (*file.path).cmp(path)).ok()
    }

    pub fn of_ecosystem(&self, language: Language) -> &[usize] {
        self.ecosystem(language).map_or(&[], |ecosystem| &ecosystem.files)
    }

    pub fn with_base_name(&self, name: &str) -> &[usize] {
        let by_base_name = self.by_base_name.get_or_init(|| {
            let mut by_base_name: HashMap<Box<str>, Vec<usize>> = HashMap::default();
            for (index, file) in self.all.iter().enumerate() {
                by_base_name
                    .entry(file.path[file.folder().len()..].into())
                    .or_default()
                    .push(index);
            }
            by_base_name
        });
        by_base_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// The files that a report may mean by `path`. It may be longer than the file's own path, as
    /// when it comes from another machine, or shorter, as when it is relative to a package.
    pub fn matching(&self, path: &str) -> Vec<usize> {
        let path = path.replace('\\', "/");
        let path = path.rsplit_once("./").map_or(&*path, |(_, rest)| rest);
        let named =
            self.with_base_name(path.rsplit('/').next().unwrap_or_default()).iter().copied();
        let shared = |file: usize| {
            let own = &self[file].path;
            before(own, path, '/').or(before(path, own, '/')).map(|_| own.len().min(path.len()))
        };
        best(named.filter_map(|file| Some((file, shared(file)?))))
    }

    /// The files that seem to declare `name`. The first call reads all of the ecosystem, but parses none.
    pub fn declaring(&self, language: Language, name: &str) -> &[usize] {
        let Some(ecosystem) = self.ecosystem(language) else { return &[] };
        let by_name = ecosystem.by_declared_name.get_or_init(|| {
            self.prepare(&ecosystem.files, File::is_scanned, |file| _ = file.declared());
            let mut by_name: HashMap<Box<str>, Vec<usize>> = HashMap::default();
            for &file in &ecosystem.files {
                for name in self[file].declared() {
                    by_name.entry(name.clone()).or_default().push(file);
                }
            }
            by_name
        });
        by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// [`File::named`] for the file at index `file`, as ids.
    pub fn named(&self, file: usize, name: &str) -> impl DoubleEndedIterator<Item = Id> + use<'_> {
        self[file].named(name).iter().map(move |&definition| Id { file, definition })
    }

    /// [`File::members`] for the file at index `file`, as ids.
    pub fn members(
        &self,
        file: usize,
        parent: Option<usize>,
        name: &str,
    ) -> impl DoubleEndedIterator<Item = Id> + use<'_> {
        self[file].members(parent, name).iter().map(move |&definition| Id { file, definition })
    }

    /// The definitions of one `kind` that are named `name`, in any file of the ecosystem.
    pub fn definitions(&self, language: Language, kind: Kind, name: &str) -> Vec<Id> {
        let named = self.declaring(language, name).iter().flat_map(|&file| self.named(file, name));
        named.filter(|&id| self[id].kind == kind).collect()
    }

    /// Does `work` on all cores, for each of `files` that is not ready.
    ///
    /// This starts its own threads instead of using rayon. Callers hold a lock that other look-ups
    /// wait for, and a rayon worker that waits here could steal one of those look-ups and deadlock.
    pub fn prepare(
        &self,
        files: &[usize],
        is_ready: fn(&File) -> bool,
        work: impl Fn(&File) + Sync,
    ) {
        const FILES_WORTH_A_THREAD: usize = 16;
        let waiting: Vec<&File> =
            files.iter().map(|&file| &self[file]).filter(|file| !is_ready(file)).collect();
        let next = AtomicUsize::new(0);
        let work_off = || {
            while let Some(file) = waiting.get(next.fetch_add(1, Ordering::Relaxed)) {
                work(file);
            }
        };
        let threads = rayon::current_num_threads().min(waiting.len() / FILES_WORTH_A_THREAD);
        std::thread::scope(|scope| {
            (1..threads).for_each(|_| _ = scope.spawn(work_off));
            work_off();
        });
    }

    fn ecosystem(&self, language: Language) -> Option<&Ecosystem> {
        self.ecosystems.iter().find(|ecosystem| ecosystem.language == language)
    }
}

impl std::ops::Index<usize> for Files {
    type Output = File;

    fn index(&self, file: usize) -> &File {
        &self.all[file]
    }
}

impl std::ops::Index<Id> for Files {
    type Output = Definition;

    fn index(&self, id: Id) -> &Definition {
        &self[id.file].outline().definitions[id.definition]
    }
}

impl Id {
    /// Another definition in the same file.
    pub fn to(self, definition: usize) -> Self {
        Self { definition, ..self }
    }
}

/// `path` without the suffix `tail`, if that suffix consists of whole components.
pub fn before<'a>(path: &'a str, tail: &str, separator: char) -> Option<&'a str> {
    path.strip_suffix(tail).filter(|rest| rest.is_empty() || rest.ends_with(separator))
}
