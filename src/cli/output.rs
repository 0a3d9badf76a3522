//! Results go to stdout, and everything else to stderr.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use clap::ValueEnum;

use super::Error;
use crate::model::{Severity, safe};

pub const BOLD: Style = Style::new().bold();

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// A command's result.
pub struct Output {
    text: String,
    /// Styles are dropped unless stdout is a terminal and `NO_COLOR` is not set.
    is_styled: bool,
    has_finding: bool,
    /// What could not be done, although the rest was.
    errors: Vec<String>,
}

impl Output {
    pub fn text(text: String) -> Self {
        Self { text, is_styled: true, has_finding: false, errors: Vec::new() }
    }

    pub fn json(value: &impl serde::Serialize) -> Self {
        Self { text: safe::json(value), is_styled: false, has_finding: false, errors: Vec::new() }
    }

    pub fn with_finding(self, has_finding: bool) -> Self {
        Self { has_finding, ..self }
    }

    pub fn with_errors(self, errors: Vec<String>) -> Self {
        Self { errors, ..self }
    }

    /// Returns whether there was a finding. A reader that has seen enough is no error.
    pub fn print(self) -> Result<bool, Error> {
        let write =
            |to: &mut dyn Write| to.write_all(self.text.as_bytes()).and_then(|()| to.flush());
        let written = match self.is_styled {
            _ if self.text.is_empty() => Ok(()),
            true => write(&mut anstream::stdout()),
            false => write(&mut io::stdout()),
        };
        match written {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error(format!("cannot write the result: {error}")))
            }
            _ if self.errors.is_empty() => Ok(self.has_finding),
            _ => Err(Error::of_all(&self.errors)),
        }
    }
}

/// Writes `label: message` to stderr. If that is closed, nobody is left to tell.
pub fn tell(label: &str, message: &str) {
    let lines: Vec<String> = message.lines().map(safe::line).collect();
    drop(writeln!(anstream::stderr(), "{BOLD}{label}:{BOLD:#} {}", lines.join("\n")));
}

pub fn style_of(severity: Severity) -> Style {
    match severity {
        Severity::Error => AnsiColor::Red.on_default().bold(),
        Severity::Warning => AnsiColor::Yellow.on_default().bold(),
        Severity::Information => AnsiColor::Blue.on_default().bold(),
        Severity::Hint => BOLD,
    }
}
