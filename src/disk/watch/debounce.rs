//! Decides when to scan the paths that have changed.
//!
//! A single report is scanned at once. Sources wait for a moment of quiet, since editors and git
//! write them in several steps. In a burst, reports wait too, so that one scan reads many.

use std::time::{Duration, Instant};

/// Each pair is the quiet time that a scan waits for, and the longest that it waits.
const SETTLING: [Duration; 2] = [Duration::from_millis(20), Duration::from_millis(300)];
const IN_A_BURST: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(500)];

/// A burst begins when one scan has this many reports.
const REPORTS_AT_ONCE: usize = 3;
/// A burst also begins after this many scans without a pause.
const SCANS_IN_A_ROW: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Urgency {
    /// A report, or a write to the store.
    Now,
    OnceSettled,
}

#[derive(Default)]
pub struct Debouncer {
    /// When to scan if no further event comes, and when to scan at the latest.
    due: Option<(Instant, Instant)>,
    scans_in_a_row: usize,
    latest_report: Option<Instant>,
}

impl Debouncer {
    pub fn due(&self) -> Option<Instant> {
        self.due.map(|(at, latest)| at.min(latest))
    }

    pub fn note_event(&mut self, urgency: Urgency, now: Instant) {
        if self.latest_report.is_some_and(|latest| now >= latest + IN_A_BURST[0]) {
            self.scans_in_a_row = 0;
        }
        if urgency == Urgency::Now {
            self.latest_report = Some(now);
        }
        let [quiet, longest] = match urgency {
            _ if self.scans_in_a_row >= SCANS_IN_A_ROW => IN_A_BURST,
            Urgency::Now => [Duration::ZERO; 2],
            Urgency::OnceSettled => SETTLING,
        };
        let latest = self.due.map_or(now + longest, |(_, latest)| latest.min(now + longest));
        self.due = Some((now + quiet, latest));
    }

    /// Records that a scan has begun, and how many reports it is for.
    pub fn note_scan(&mut self, reports: usize) {
        self.due = None;
        self.scans_in_a_row += match reports {
            0..REPORTS_AT_ONCE => reports.min(1),
            _ => SCANS_IN_A_ROW,
        };
    }
}

/// How long to wait for another event. The system delivers a backlog of events bit by bit, so even
/// a scan that is `due` waits for a short gap. It stops waiting for one once it is well overdue.
pub fn receive_timeout(due: Instant, now: Instant) -> Duration {
    const GAP: Duration = Duration::from_millis(1);
    let least = if now < due + SETTLING[0] { GAP } else { Duration::ZERO };
    due.saturating_duration_since(now).max(least)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Given the milliseconds at which reports arrive, returns the time of each scan and the number
    /// of reports that it reads.
    fn scans(times: impl IntoIterator<Item = u64>) -> Vec<(u128, usize)> {
        let (start, mut debouncer, mut scans, mut waiting) =
            (Instant::now(), Debouncer::default(), vec![], 0);
        for time in times.into_iter().chain([u32::MAX.into()]) {
            let now = start + Duration::from_millis(time);
            if let Some(due) = debouncer.due().filter(|&due| due < now) {
                debouncer.note_scan(waiting);
                scans.push(((due - start).as_millis(), std::mem::take(&mut waiting)));
            }
            debouncer.note_event(Urgency::Now, now);
            waiting += 1;
        }
        scans
    }

    #[test]
    fn a_lone_report_does_not_wait_even_after_a_burst() {
        assert_eq!(scans([0, 5, 900]), [(0, 1), (5, 1), (900, 1)]);
        assert_eq!(scans([0, 0, 0, 10, 20, 30, 200]), [(0, 3), (130, 3), (200, 1)]);
    }

    #[test]
    fn a_look_waits_for_a_gap_in_the_events_but_not_for_ever() {
        let start = Instant::now();
        let at = |millis| start + Duration::from_millis(millis);
        assert_eq!(
            [0, 10, 29, 30].map(|now| receive_timeout(at(10), at(now)).as_millis()),
            [10, 1, 1, 0]
        );
    }

    #[test]
    fn two_thousand_reports_in_a_minute_are_mostly_taken_in_together() {
        let scans = scans((0..2000).map(|number| 30 * number));
        assert_eq!(scans.iter().map(|(_, reports)| reports).sum::<usize>(), 2000);
        assert_eq!(scans.len(), 306);
    }
}
