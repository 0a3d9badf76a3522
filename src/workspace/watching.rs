//! Chooses the folders that the server watches.

use std::path::PathBuf;

use super::scanner::Scanner;
use crate::disk::{FolderKind, GIT_INFO, WatchList, Watcher};
use crate::model::STORE_FOLDER;

impl Scanner {
    /// Brings the watches in line with the last scan.
    pub fn watch(&mut self, watcher: &mut Watcher) {
        let list = std::mem::take(&mut self.have_folders_changed).then(|| self.watch_list());
        if let (Some(unwatched), Some(listing)) = (watcher.watch(list), &self.listing) {
            let is_listed =
                |path: &&PathBuf| listing.folders.contains_key(&self.root.name_of(path));
            self.unwatched = unwatched.iter().filter(is_listed).cloned().collect();
        }
        self.files.unfinished.drain(..).for_each(|path| watcher.schedule_scan(path));
    }

    fn watch_list(&self) -> WatchList {
        let (root, settings, runs) = (&self.root, &self.scan.inputs.settings, &self.scan.runs);
        let folder_of = |path: &str| {
            root.join(path).ancestors().skip(1).find(|folder| folder.is_dir()).map(PathBuf::from)
        };
        let mut searched: Vec<_> = self.files.folders.values().collect();
        searched.sort_by_key(|(kind, _)| kind);
        let of_kind = |is_wanted: fn(&FolderKind) -> bool| {
            searched.iter().filter(move |(kind, _)| is_wanted(kind)).map(|(_, path)| path.clone())
        };
        // If the system cannot watch all sources, the folders of failed tests come first, since
        // those have diagnostics.
        let defined = |test| runs.source_states(test).next_back()?.definition.as_ref();
        let failed = runs.failed_tests().into_iter().filter_map(defined);
        let listed = self.listing.iter().flat_map(|listing| listing.folders.keys());
        let ending =
            |place: &str| place.rsplit(['/', '*', '?', ']', '}']).next().map(str::to_owned);
        // If the register is a link, its candidate has the path of the link's target, so both paths
        // are watched.
        let registers = || self.scan.inputs.registers.iter().map(|candidate| &*candidate.path);
        let places = settings
            .reports
            .iter()
            .map(String::as_str)
            .chain(settings.register.as_deref())
            .chain(registers());
        WatchList {
            essential: of_kind(|kind| *kind == FolderKind::Essential)
                .chain(
                    settings
                        .register
                        .as_deref()
                        .into_iter()
                        .chain(registers())
                        .filter_map(folder_of),
                )
                .chain(
                    [STORE_FOLDER, GIT_INFO]
                        .map(|name| root.join(name))
                        .into_iter()
                        .filter(|it| it.is_dir()),
                )
                .collect(),
            others: failed
                .filter_map(|defined| root.join(&defined.path).parent().map(PathBuf::from))
                .chain(of_kind(|kind| matches!(kind, FolderKind::BelowReports(_))))
                .chain(listed.map(|name| root.join(name)))
                .chain(of_kind(|kind| matches!(kind, FolderKind::Other(_))))
                .collect(),
            endings: places.filter_map(ending).filter(|end| !end.is_empty()).collect(),
            always_poll: settings.poll,
        }
    }
}
