//! Why a file was not read as a report.

use std::{fmt, io};

use super::credentials::mask_credentials;
use crate::model::{Position, safe};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub cause: Cause,
    pub at: Position,
    /// Whether the file had been recognised as a report before the error occurred.
    pub is_report: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("the file is empty; its runner is still at work, or was stopped")]
    Empty,
    #[error("the report is cut off {0}; its runner is still writing it, or was stopped")]
    CutOff(String),
    #[error("this is not XML; have the runner write a JUnit XML report")]
    NotXml,
    #[error("the XML is malformed: {0}; have the runner write the report again")]
    Malformed(String),
    #[error("the JSON is not as its format says: {0}; have the runner write the report again")]
    BadJson(String),
    #[error("a report must not have a {0} declaration; remove it")]
    Declaration(&'static str),
    #[error("this is {0}, not a JUnit XML report")]
    OtherFormat(String),
    #[error("the encoding {0} is not supported; save the report as UTF-8")]
    Encoding(String),
    #[error("a report in another encoding was appended; give each a file of its own")]
    MixedEncodings,
    #[error("the report is larger than the limit of {0} bytes")]
    TooLarge(u64),
    #[error(
        "a tag or comment is longer than the limit of {0} bytes; shorten the runner's messages"
    )]
    TagTooLong(usize),
    #[error("a suite's name, with those around it, is longer than the limit of {0} bytes")]
    SuiteNameTooLong(usize),
    #[error("elements are nested deeper than the limit of {0}")]
    TooDeep(usize),
    #[error("a line is longer than the limit of {0} bytes; shorten the runner's messages")]
    LineTooLong(usize),
    #[error(
        "the report's tests and failures need more than the limit of {0} bytes of memory; have the runner write several smaller reports"
    )]
    OverBudget(usize),
    #[error("the archive has more than the limit of {0} {1}; split it")]
    ArchiveTooLarge(u64, &'static str),
    #[error("cannot be read: {0}")]
    Unreadable(String),
}

impl Cause {
    /// Converts a JSON error. Its message may quote the file, so credentials are masked. Its line
    /// and column are removed, because a [`Refusal`] has its own position.
    pub fn of_json(error: &serde_json::Error) -> Self {
        let message = mask_credentials(&error.to_string());
        let what = message.rsplit_once(" at line ").map_or(&*message, |(what, _)| what);
        Self::BadJson(safe::label(what))
    }

    /// Whether this is what a report looks like while its runner is at work.
    pub fn is_unfinished(&self) -> bool {
        matches!(self, Self::Empty | Self::CutOff(_))
    }

    pub fn is_other_format(&self) -> bool {
        matches!(self, Self::OtherFormat(_))
    }

    /// Whether the cause lies at one place in the file.
    fn has_place(&self) -> bool {
        matches!(
            self,
            Self::CutOff(_)
                | Self::NotXml
                | Self::MixedEncodings
                | Self::Malformed(_)
                | Self::BadJson(_)
                | Self::Declaration(_)
                | Self::TagTooLong(_)
                | Self::SuiteNameTooLong(_)
                | Self::TooDeep(_)
                | Self::LineTooLong(_)
                | Self::OverBudget(_)
        )
    }
}

/// A cause that arises in a reader travels through the layers above it as an I/O error.
impl From<Cause> for io::Error {
    fn from(cause: Cause) -> Self {
        Self::other(cause)
    }
}

impl From<&io::Error> for Cause {
    fn from(error: &io::Error) -> Self {
        match error.get_ref().and_then(|inner| inner.downcast_ref::<Self>()) {
            Some(cause) => cause.clone(),
            None if error.kind() == io::ErrorKind::UnexpectedEof => {
                Self::CutOff("in its packed form".to_owned())
            }
            None => Self::Unreadable(error.to_string()),
        }
    }
}

impl From<io::Error> for Cause {
    fn from(error: io::Error) -> Self {
        Self::from(&error)
    }
}

impl From<Cause> for Refusal {
    fn from(cause: Cause) -> Self {
        Self { cause, at: Position::default(), is_report: false }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.cause.has_place() {
            write!(f, "line {}: ", self.at.line_number())?;
        }
        self.cause.fmt(f)
    }
}
