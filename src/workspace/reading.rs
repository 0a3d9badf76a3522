//! Reads report files, on all cores, into the compact form.

use std::convert::Infallible;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3Default;

use super::origin::{Arrival, Traces};
use crate::disk::{self, FoundReport, Hasher, Packages, Root};
use crate::history::{ContentHash, Interner, Place};
use crate::report::Refusal;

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
    let shared = Mutex::new((interner, Packages::new(root)));
    let read = |file: &&FoundReport| {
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
            disk::read_reports(&file.path, MAX_REPORT_BYTES, |member, content| {
                let arrival = content.map(|(report, hasher): (_, Xxh3Default)| {
                    let traces = Traces::of(&report);
                    let (interner, packages) =
                        &mut *shared.lock().unwrap_or_else(PoisonError::into_inner);
                    let report = interner.store(report, ContentHash(hasher.digest128()));
                    Arrival {
                        place: place(member),
                        package: packages.of(&file.path),
                        report,
                        stamp,
                        traces,
                    }
                });
                contents.push(arrival.map_err(|refusal| (place(member), refusal)));
                ControlFlow::Continue(())
            });
        contents
    };
    files.par_iter().map(read).inspect(|_| step()).collect()
}

impl Hasher for Xxh3Default {
    fn feed(&mut self, bytes: &[u8]) {
        self.update(bytes);
    }
}
