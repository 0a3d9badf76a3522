//! The times that a report gives: when its run began, and how long each test took.

use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ReportTime {
    /// A time without a zone is held as if it were UTC.
    instant: Timestamp,
    has_zone: bool,
}

impl ReportTime {
    /// Parses a timestamp, and returns `None` if it is unreadable. The epoch and the year 1 also
    /// give `None`, because runners write those for a test that never started.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let iso = text.replace("T ", "T").replace(" UTC", "Z").replace(" GMT", "Z");
        let zoned =
            iso.parse().or_else(|_| jiff::fmt::rfc2822::parse(text).map(|at| at.timestamp()));
        let time = match zoned {
            Ok(instant) => Self { instant, has_zone: true },
            // A bare date would make all the runs of a day seem to be one.
            Err(_) if !iso.contains(':') => return None,
            Err(_) => {
                let instant = Offset::UTC.to_timestamp(iso.parse::<DateTime>().ok()?).ok()?;
                Self { instant, has_zone: false }
            }
        };
        (time.instant > Timestamp::UNIX_EPOCH + SignedDuration::from_hours(24)).then_some(time)
    }

    pub fn from_millis(millis: i64) -> Option<Self> {
        Self::parse(&Timestamp::from_millisecond(millis).ok()?.to_string())
    }

    pub fn seconds_until(self, later: Self) -> f64 {
        later.instant.duration_since(self.instant).as_secs_f64()
    }

    /// Turns this into an instant. In a timestamp without a zone, Jest and Mocha mean UTC, but
    /// JUnit and unittest mean local time. So the `local` zone is used if only that puts the run
    /// just before the time at which its file was `written`.
    pub fn resolve(
        self,
        written: Timestamp,
        duration: SignedDuration,
        local: &TimeZone,
    ) -> Timestamp {
        let fits = |time: &Timestamp| Self::is_just_before(*time, duration, written);
        if self.has_zone || fits(&self.instant) {
            return self.instant;
        }
        let as_local = local.to_timestamp(Offset::UTC.to_datetime(self.instant));
        as_local.ok().filter(fits).unwrap_or(self.instant)
    }

    /// Whether a file's modification time, `written`, fits a run that `began` at that time and took
    /// `duration`. If it does not, the file is probably a later copy of the report.
    pub fn is_just_before(began: Timestamp, duration: SignedDuration, written: Timestamp) -> bool {
        const CLOCK_SLACK: SignedDuration = SignedDuration::from_secs(2);
        const UNTIMED_WORK: SignedDuration = SignedDuration::from_mins(10);
        (-CLOCK_SLACK..duration + UNTIMED_WORK).contains(&written.duration_since(began))
    }
}

/// Converts a `time` attribute from seconds to milliseconds. Runners on the JVM format it for their
/// locale, as in `1,204.5` or `0,25`. Any time above zero gives at least 1.
#[inline]
pub fn parse_millis(text: &[u8]) -> Option<u32> {
    // A fast path for the form `0.123`, which nearly all of the millions of values have.
    if let &[seconds, b'.', a, b, c] = text
        && let digits = [seconds, a, b, c]
        && digits.iter().all(u8::is_ascii_digit)
    {
        return Some(digits.iter().fold(0, |millis, digit| 10 * millis + u32::from(digit - b'0')));
    }
    let text = str::from_utf8(text).ok()?;
    let comma = || if text.contains('.') { "" } else { "." };
    let seconds: f64 = text.parse().or_else(|_| text.trim().replace(',', comma()).parse()).ok()?;
    let millis = (seconds * 1000.0 + 0.5) as u32;
    (0.0..1e6).contains(&seconds).then_some(millis.max(u32::from(seconds > 0.0)))
}

/// In a form that [`ReportTime::parse`] reads back.
impl std::fmt::Display for ReportTime {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let instant = self.instant.to_string();
        f.write_str(if self.has_zone { &instant } else { instant.trim_end_matches('Z') })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(text: &str) -> Option<String> {
        let written = "2026-03-01T12:01:00Z".parse().unwrap();
        let local = TimeZone::fixed(jiff::tz::offset(-5));
        ReportTime::parse(text)
            .map(|time| time.resolve(written, SignedDuration::ZERO, &local).to_string())
    }

    #[test]
    fn every_runner_s_spelling_is_read() {
        for text in [
            "2026-03-01T12:00:00Z",
            "2026-03-01T13:00:00.000+01:00",
            "2026-03-01T12:00:00",
            "2026-03-01T07:00:00",
            "2026-03-01 12:00:00Z",
            "2026-03-01T 12:00:00",
            "2026-03-01T12:00:00 UTC",
            "Sun, 01 Mar 2026 12:00:00 GMT",
        ] {
            assert_eq!(resolve(text).as_deref(), Some("2026-03-01T12:00:00Z"), "{text}");
        }
    }

    #[test]
    fn a_duration_is_rounded_to_milliseconds() {
        let texts = ["1.503", "0.0126", " 2 ", "1,204.5", "0,25", "1e-5", "", "-1", "NaN"];
        let expected = [
            Some(1503),
            Some(13),
            Some(2000),
            Some(1_204_500),
            Some(250),
            Some(1),
            None,
            None,
            None,
        ];
        assert_eq!(texts.map(str::as_bytes).map(parse_millis), expected);
    }

    #[test]
    fn placeholders_are_no_time() {
        for text in ["", "soon", "2026-03-01", "0001-01-01T00:00:00", "1970-01-01T00:00:00.000"] {
            assert_eq!(resolve(text), None, "{text}");
        }
    }
}
