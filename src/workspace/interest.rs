//! Which folders are worth watching.

use std::path::PathBuf;

use super::Scan;
use crate::disk::{Interest, Root};
use crate::findings::Finding;
use crate::model::STORE_FOLDER;

pub fn of(root: &Root, scan: &Scan, findings: &[Finding]) -> Interest {
    let folder_of = |path: &str| {
        root.join(path).ancestors().skip(1).find(|folder| folder.is_dir()).map(PathBuf::from)
    };
    let Scan { settings, folders, .. } = scan;
    let mut paths: Vec<&str> = findings.iter().map(|finding| &*finding.location.path).collect();
    paths.dedup();
    let ending = |place: &String| place.rsplit(['/', '*', '?', ']', '}']).next().map(str::to_owned);
    Interest {
        essential: folders
            .essential
            .iter()
            .cloned()
            .chain(settings.register.as_deref().and_then(folder_of))
            .chain(Some(root.join(STORE_FOLDER)).filter(|store| store.is_dir()))
            .collect(),
        others: paths
            .into_iter()
            .filter_map(folder_of)
            .chain(folders.others.iter().cloned())
            .collect(),
        endings: settings
            .reports
            .iter()
            .chain(&settings.register)
            .filter_map(ending)
            .filter(|end| !end.is_empty())
            .collect(),
        always_poll: settings.poll,
    }
}
