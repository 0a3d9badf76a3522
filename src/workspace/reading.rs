//! Reads report files, on all cores, into the compact form.

use std::convert::Infallible;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3Default;

use super::arrival::Arrival;
use crate::disk::{self, FoundReport, Hasher, Packages, Root, Stamp};
use crate::history::{ContentHash, Interner, Place};
use crate::report::{Reader, Refusal, Report};

const MAX_REPORT_BYTES: u64 = 256 * 1024 * 1024;

/// What one place in a file holds.
pub type Content = Result<Arrival, (Place, Refusal)>;

/// For each file, one content or more. `step` is called after each file.
pub fn read_all(
    root: &Root,
    files: &[&FoundReport],
    interner: &mut Interner,
    step: &(dyn Fn() + Sync),
) -> Vec<Vec<Content>> {
    // Each report is stored as soon as it is read, so only one for each thread is ever whole.
    let (interner, packages) = (Mutex::new(interner), Mutex::new(Packages::new(root)));
    let readers: Vec<Mutex<Reader>> =
        (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect();
    let read = |file: &&FoundReport| {
        let mut reader = lock(&readers[rayon::current_thread_index().unwrap_or_default()]);
        read_file(&mut reader, root, file, |place, report, hash, stamp| {
            let package = lock(&packages).of(&file.path);
            let stored = lock(&interner).store(&report, hash);
            Arrival::new((place, package, stamp), &report, stored)
        })
    };
    files.par_iter().map(read).inspect(|_| step()).collect()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What `keep` makes of each report in a file, or why that was refused.
pub fn read_file<T>(
    reader: &mut Reader,
    root: &Root,
    file: &FoundReport,
    keep: impl Fn(Place, Report, ContentHash, Stamp) -> T,
) -> Vec<Result<T, (Place, Refusal)>> {
    let place = |member: Option<&str>| Place {
        file: root.name_of(&file.path),
        member: member.map(Arc::from),
    };
    let stamp = match &file.stamp {
        Ok(stamp) => *stamp,
        Err(cause) => return vec![Err((place(None), cause.clone().into()))],
    };
    let mut contents = Vec::new();
    let ControlFlow::<Infallible>::Continue(()) =
        disk::read_reports(reader, &file.path, MAX_REPORT_BYTES, |member, content| {
            let kept = content.map(|(report, hasher): (_, Xxh3Default)| {
                keep(place(member), report, ContentHash(hasher.digest128()), stamp)
            });
            contents.push(kept.map_err(|refusal| (place(member), refusal)));
            ControlFlow::Continue(())
        });
    contents
}

impl Hasher for Xxh3Default {
    fn feed(&mut self, bytes: &[u8]) {
        self.update(bytes);
    }
}
