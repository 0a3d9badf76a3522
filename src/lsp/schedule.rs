//! When a folder is scanned and glimpsed, one of each at a time, and whose result counts.
//!
//! Changes on disk are counted as they are heard of. Work carries the count at which it began.

use std::path::PathBuf;

#[derive(Default)]
pub struct Schedule {
    heard: u64,
    /// The counts of the latest scan that has ended, and of the glimpse that is shown.
    scanned: u64,
    glimpsed: u64,
    is_scanning: bool,
    is_glimpsing: bool,
    needs_glimpse: bool,
    /// Whether a scan has brought news since the latest glimpse began.
    is_glimpse_outdated: bool,
    /// Where reports may have come that no scan has, each with its count.
    noticed: Vec<(u64, PathBuf)>,
}

impl Schedule {
    /// `paths` are some of those that changed.
    pub fn hear(&mut self, paths: Vec<PathBuf>) {
        self.heard += 1;
        self.needs_glimpse |= !paths.is_empty();
        self.noticed.extend(paths.into_iter().map(|path| (self.heard, path)));
    }

    pub fn has_scanned(&self) -> bool {
        self.scanned > 0
    }

    /// Gives its count, if one is to begin.
    pub fn begin_scan(&mut self) -> Option<u64> {
        let is_due = !self.is_scanning && self.heard > self.scanned;
        self.is_scanning |= is_due;
        is_due.then_some(self.heard)
    }

    /// Says whether the scan has all that the glimpse has shown. If not, that stands until it is made again.
    pub fn end_scan(&mut self, count: u64, has_news: bool) -> bool {
        (self.is_scanning, self.scanned) = (false, count);
        self.noticed.retain(|&(noticed, _)| noticed > count);
        self.is_glimpse_outdated |= has_news;
        self.needs_glimpse |= has_news;
        count >= self.glimpsed
    }

    /// Gives its count and where to look, if one is to begin.
    pub fn begin_glimpse(&mut self) -> Option<(u64, Vec<PathBuf>)> {
        if self.is_glimpsing || !std::mem::take(&mut self.needs_glimpse) || self.noticed.is_empty()
        {
            return None;
        }
        (self.is_glimpsing, self.is_glimpse_outdated) = (true, false);
        Some((self.heard, self.noticed.iter().map(|(_, path)| path.clone()).collect()))
    }

    /// Says whether its result is to be shown.
    pub fn end_glimpse(&mut self, count: u64, has_result: bool) -> bool {
        self.is_glimpsing = false;
        let is_shown = has_result && count > self.scanned && !self.is_glimpse_outdated;
        if is_shown {
            self.glimpsed = count;
        }
        is_shown
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A report comes during a scan.
    fn overlapping() -> Schedule {
        let mut schedule = Schedule::default();
        schedule.hear(Vec::new());
        assert_eq!(schedule.begin_scan(), Some(1));
        schedule.hear(vec!["a.xml".into()]);
        assert_eq!(
            (schedule.begin_scan(), schedule.begin_glimpse()),
            (None, Some((2, vec!["a.xml".into()])))
        );
        schedule
    }

    #[test]
    fn an_earlier_scan_does_not_take_back_a_glimpse_but_is_taken_into_it() {
        let mut schedule = overlapping();
        assert!(schedule.end_glimpse(2, true));
        assert!(!schedule.end_scan(1, true));
        assert_eq!(
            (schedule.begin_scan(), schedule.begin_glimpse()),
            (Some(2), Some((2, vec!["a.xml".into()])))
        );
        assert!(schedule.end_scan(2, true));
        assert!(!schedule.end_glimpse(2, true));
        assert_eq!((schedule.begin_scan(), schedule.begin_glimpse()), (None, None));
    }

    #[test]
    fn a_glimpse_does_not_take_back_the_news_of_a_scan() {
        for has_news in [true, false] {
            let mut schedule = overlapping();
            schedule.end_scan(1, has_news);
            assert_eq!(schedule.end_glimpse(2, true), !has_news);
            assert_eq!(schedule.begin_glimpse().is_some(), has_news);
        }
    }
}
