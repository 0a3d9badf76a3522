//! Results go to stdout, and everything else to stderr.

use std::io::{self, Write};
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use clap::ValueEnum;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::Error;
use crate::model::{Severity, safe};
use crate::register::Conclusion;

pub const BOLD: Style = Style::new().bold();

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum CiFormat {
    Text,
    Json,
    Github,
}

/// A command's result.
pub struct Output {
    text: String,
    /// Styles are dropped unless stdout is a terminal and `NO_COLOR` is not set.
    is_styled: bool,
    /// Set by `run`, which leaves stdout to the test runner.
    is_on_stderr: bool,
    status: Conclusion,
    /// The errors of a command that has partly succeeded. They follow the text, and make the exit
    /// code 2.
    errors: Vec<String>,
}

impl Output {
    pub fn text(text: String) -> Self {
        Self::annotated(String::new(), &text)
    }

    /// Prints `annotations` as they are, for a CI service to obey. In `text`, anything that looks
    /// like a command to the service is made harmless.
    pub fn annotated(annotations: String, text: &str) -> Self {
        let text = annotations + &safe::log(text);
        Self {
            text,
            is_styled: true,
            is_on_stderr: false,
            status: Conclusion::Pass,
            errors: Vec::new(),
        }
    }

    pub fn json(value: &impl serde::Serialize) -> Self {
        Self::plain(safe::json(value))
    }

    /// Output for a program to read, which is printed exactly as it is.
    pub fn plain(text: String) -> Self {
        Self { is_styled: false, ..Self::annotated(text, "") }
    }

    pub fn with_finding(self, has_finding: bool) -> Self {
        self.with_conclusion(if has_finding { Conclusion::Fail } else { Conclusion::Pass })
    }

    pub fn with_conclusion(self, status: Conclusion) -> Self {
        Self { status, ..self }
    }

    pub fn on_stderr(self) -> Self {
        Self { is_on_stderr: true, ..self }
    }

    pub fn with_errors(self, errors: Vec<String>) -> Self {
        Self { errors, ..self }
    }

    /// Prints the result. A closed pipe, as in `flakesight tests | head`, is not an error.
    pub fn print(self) -> Result<Conclusion, Error> {
        let write =
            |to: &mut dyn Write| to.write_all(self.text.as_bytes()).and_then(|()| to.flush());
        let written = match (self.is_styled, self.is_on_stderr) {
            _ if self.text.is_empty() => Ok(()),
            (true, false) => write(&mut anstream::stdout()),
            (false, false) => write(&mut io::stdout()),
            (true, true) => write(&mut anstream::stderr()),
            (false, true) => write(&mut io::stderr()),
        };
        match written {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error(format!("cannot write the result: {error}")))
            }
            _ if self.errors.is_empty() => Ok(self.status),
            _ => Err(Error::of_all(&self.errors)),
        }
    }
}

/// Writes `label: message` to stderr. A failure to write is ignored, since there is nowhere left to
/// report it.
pub fn print_status(label: &str, message: &str) {
    let lines: Vec<String> = message.lines().map(safe::line).collect();
    drop(writeln!(anstream::stderr(), "{BOLD}{label}:{BOLD:#} {}", safe::log(&lines.join("\n"))));
}

/// A progress counter that appears once the work has taken over a second. It is cleared when it is
/// dropped.
pub struct SlowProgress(ProgressBar);

impl SlowProgress {
    pub fn new(template: &'static str) -> Self {
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        Self(ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear))
    }

    pub fn show(&self, done: usize, total: usize) {
        if self.0.elapsed() > Duration::from_secs(1) {
            self.0.update(|state| {
                state.set_len(total as u64);
                state.set_pos(done as u64);
            });
        }
    }
}

pub fn style_of(severity: Severity) -> Style {
    match severity {
        Severity::Error => AnsiColor::Red.on_default().bold(),
        Severity::Warning => AnsiColor::Yellow.on_default().bold(),
        Severity::Information => AnsiColor::Blue.on_default().bold(),
        Severity::Hint => BOLD,
    }
}
