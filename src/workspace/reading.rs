//! Reads report files on all cores, and hands their reports over one at a time, in order.

use std::convert::Infallible;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use xxhash_rust::xxh3::Xxh3Default;

use crate::disk::{self, FoundReport, Hasher, Root, SNIFF_BYTES};
use crate::history::{ContentHash, Place};
use crate::report::{Refusal, Report};
use crate::runners::Reader;

const MAX_REPORT_BYTES: u64 = 256 * 1024 * 1024;

/// The result of reading one file, or one member of an archive.
pub type Content = Result<(Report, ContentHash), Refusal>;

/// Reads `files` in parallel, and calls `take` in their order with each file's index. An archive
/// gives one call for each member.
///
/// A thread waits for its turn with the report that it has read, so each thread holds only one
/// report in memory. `take` may return the report, which is then freed without holding up the next
/// thread.
pub fn read_in_order(
    root: &Root,
    files: &[FoundReport],
    spare_cores: usize,
    take: impl FnMut(usize, Place, Content) -> Option<Report> + Send,
) {
    let (next, queue) = (AtomicUsize::new(0), (Mutex::new((0, take)), Condvar::new()));
    let work = || {
        let mut reader = Reader::default();
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(file) = files.get(index) else { return };
            let mut turn = Some(Ticket { index, queue: &queue });
            read_file(&mut reader, file, MAX_REPORT_BYTES, |member, content| {
                let place = Place { file: root.name_of(&file.path), member: member.map(Arc::from) };
                let used = turn.as_ref().map(|turn| (turn.wait().1)(index, place, content));
                // A plain file has only one report, so its turn ends before that is freed.
                turn.take_if(|_| member.is_none());
                drop(used);
            });
        }
    };
    std::thread::scope(|scope| {
        let threads = (rayon::current_num_threads() - spare_cores).min(files.len());
        (1..threads).for_each(|_| _ = scope.spawn(work));
        work();
    });
}

/// One file's place in the queue. Dropping it gives the next file its turn, even after a panic.
struct Ticket<'a, T> {
    index: usize,
    queue: &'a (Mutex<(usize, T)>, Condvar),
}

impl<T> Ticket<'_, T> {
    fn wait(&self) -> MutexGuard<'_, (usize, T)> {
        let mut state = self.queue.0.lock().unwrap_or_else(PoisonError::into_inner);
        while state.0 < self.index {
            state = self.queue.1.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        state
    }
}

impl<T> Drop for Ticket<'_, T> {
    fn drop(&mut self) {
        self.wait().0 += 1;
        self.queue.1.notify_all();
    }
}

/// Whether a file is a report, or may be one once it is completely written. Only its start is read.
pub fn looks_like_a_report(file: &FoundReport) -> bool {
    let mut is_one = false;
    read_file(&mut Reader::default(), file, SNIFF_BYTES, |_, content| {
        let may_be =
            |why: &Refusal| (file.is_expected || why.is_report) && !why.cause.is_other_format();
        is_one |= content.as_ref().err().is_none_or(may_be);
    });
    is_one
}

fn read_file(
    reader: &mut Reader,
    file: &FoundReport,
    max_bytes: u64,
    mut take: impl FnMut(Option<&str>, Content),
) {
    if let Err(cause) = &file.stamp {
        return take(None, Err(cause.clone().into()));
    }
    let ControlFlow::<Infallible>::Continue(()) =
        disk::read_reports(reader, &file.path, max_bytes, |member, content| {
            let hashed =
                |(report, hasher): (_, Xxh3Default)| (report, ContentHash(hasher.digest128()));
            take(member, content.map(hashed));
            ControlFlow::Continue(())
        });
}

impl Hasher for Xxh3Default {
    fn feed(&mut self, bytes: &[u8]) {
        self.update(bytes);
    }
}
