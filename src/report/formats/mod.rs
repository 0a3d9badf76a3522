//! The formats in which runners write reports. Each file here turns one of them into a [`Written`].

mod ctrf;
mod element;
mod go_json;
pub mod junit;
mod known;
mod nunit;
mod testng;
mod trx;

#[cfg(test)]
mod tests;

pub use go_json::{GoEvent, GoEvents};
pub use known::KnownTags;

use super::decode::Decoded;
use super::xml::Xml;
use super::{Cause, Refusal, Written};

/// The formats other than JUnit XML. To add one, write its file and list it here.
const FORMATS: [ReportFormat; 5] =
    [trx::FORMAT, nunit::FORMAT, testng::FORMAT, ctrf::FORMAT, go_json::FORMAT];

/// How much of a file's start is examined to detect its format.
const START_BYTES: usize = 32 * 1024;

struct ReportFormat {
    /// For messages, as in "this is a TRX file".
    name: &'static str,
    /// Whether a file that starts with these bytes has this format.
    begins: fn(&[u8]) -> bool,
    read: fn(Decoded, &mut Written) -> Result<(), Refusal>,
}

/// Detects the format and reads the report. A file in none of [`FORMATS`] goes to the JUnit reader,
/// which explains what it is if it is not JUnit XML either. The exception is a file with a JSON
/// name that does not start with `<`. It is refused at once, because its strings could contain XML.
pub fn read(
    mut text: Decoded,
    is_named_json: bool,
    known: &mut KnownTags,
) -> Result<Written, Refusal> {
    let start = text.peek(START_BYTES).map_err(Cause::from)?;
    let start = &start[..start.len().min(START_BYTES)];
    let Some(format) = FORMATS.iter().find(|format| (format.begins)(start)) else {
        if is_named_json && !start.trim_ascii_start().starts_with(b"<") {
            return Err(Cause::OtherFormat("JSON of another kind".to_owned()).into());
        }
        return junit::parse(Xml::new(text), known);
    };
    let mut written = Written::default();
    written.other_format = Some(format.name);
    (format.read)(text, &mut written).map_err(|why| Refusal { is_report: true, ..why })?;
    Ok(written)
}
