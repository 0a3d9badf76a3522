//! Clocks, and what Linux tells of a process.

use std::fs;
use std::time::{Duration, Instant};

/// Each row's name and figure.
pub type Column = Vec<(&'static str, String)>;

pub struct Times(Vec<Duration>);

impl Times {
    pub fn new(mut times: Vec<Duration>) -> Self {
        times.sort();
        Self(times)
    }

    /// `round` says how long its measured part took.
    pub fn of(rounds: usize, round: impl FnMut(usize) -> Duration) -> Self {
        Self::new((0..rounds).map(round).collect())
    }

    pub fn percentile(&self, percent: usize) -> Duration {
        self.0[(self.0.len() * percent).div_ceil(100) - 1]
    }

    pub fn p95(&self) -> String {
        shown(self.percentile(95))
    }

    pub fn median(&self) -> Duration {
        self.percentile(50)
    }
}

pub fn timed<T>(work: impl FnOnce() -> T) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

pub fn shown(time: Duration) -> String {
    match time.as_secs_f64() * 1000.0 {
        millis @ ..9.95 => format!("{millis:.1} ms"),
        millis @ ..999.5 => format!("{millis:.0} ms"),
        millis => format!("{:.2} s", millis / 1000.0),
    }
}

pub fn peak_memory(process: u32) -> String {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let kibibytes = status
        .split_once("VmHWM:")
        .and_then(|(_, rest)| rest.split_whitespace().next()?.parse::<u64>().ok());
    kibibytes.map_or("unknown".to_owned(), |peak| format!("{} MB", peak * 1024 / 1_000_000))
}

/// Of all its threads, those that have ended too, in steps of 10 ms.
pub fn processor_time(process: u32) -> Option<Duration> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let ticks = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
    Some(Duration::from_millis(
        10 * ticks.map(|ticks| ticks.parse::<u64>().ok()).sum::<Option<u64>>()?,
    ))
}

/// Until it has used no processor for a while.
pub fn wait_until_idle(process: u32) {
    let mut before = None;
    loop {
        std::thread::sleep(Duration::from_millis(250));
        if std::mem::replace(&mut before, processor_time(process)) == before {
            return;
        }
    }
}

pub fn watches(process: u32) -> String {
    let Ok(files) = fs::read_dir(format!("/proc/{process}/fdinfo")) else {
        return "unknown".to_owned();
    };
    let texts = files.flatten().filter_map(|file| fs::read_to_string(file.path()).ok());
    texts.map(|text| text.matches("inotify wd:").count()).sum::<usize>().to_string()
}
