//! Failure signatures. Failures with the same cause get the same signature, in any test and any
//! run.
//!
//! Registers store these ids. Once a version is released, any change that alters an id (here, in
//! the caps of `failure` or in `credentials`) needs a new [`VERSION`], and the old one must stay
//! computable.

mod cause;
mod frame;
mod likeness;
mod volatile;

#[cfg(test)]
mod tests;

use sha2::{Digest, Sha256};

use crate::model::words::{count, hex, shorten, single_spaced};
use volatile::mask_volatile;

const VERSION: &str = "v1";

/// How much of the cause is hashed. This is less than `failure` keeps of a long text, so the place
/// at which the text was cut does not affect the id.
const CAUSE_CHARACTERS: usize = 4000;
const PREVIEW_CHARACTERS: usize = 240;

#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Signature {
    /// The version of the rules and a hash, as in `v1-5c0f4e2a9b7d1368`.
    pub id: String,
    /// The start of the masked cause, on one line.
    pub preview: String,
    /// The leading frames of the project's own code, innermost first.
    pub frames: Vec<String>,
}

impl Signature {
    pub(super) fn of(kind: &str, message: &str, text: &str) -> Self {
        let trace = cause::find(message, text);
        let kind = single_spaced(&mask_volatile(kind));
        let masked = mask_volatile(&trace.cause.join("\n"));
        let mut lines: Vec<String> = masked.lines().map(single_spaced).collect();
        // How often a test logged "still waiting" is no part of why it failed.
        lines.dedup();
        let cause = shorten(&lines.join(" "), CAUSE_CHARACTERS);

        Self {
            id: id_of([&kind, &cause].into_iter().chain(&trace.frames)),
            preview: shorten(&preview(&kind, &lines), PREVIEW_CHARACTERS),
            frames: trace.frames,
        }
    }

    /// The signature of an attempt that had this failure and then the `further` ones.
    pub(super) fn followed_by(&self, further: &[&Self]) -> Self {
        Self {
            id: id_of(
                std::iter::once(&self.id).chain(further.iter().map(|signature| &signature.id)),
            ),
            preview: format!("{} (and {})", self.preview, count(further.len(), "more failure")),
            frames: self.frames.clone(),
        }
    }
}

impl AsRef<Self> for Signature {
    fn as_ref(&self) -> &Self {
        self
    }
}

fn id_of<'a>(parts: impl Iterator<Item = &'a String>) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update(part);
        hash.update([0]);
    }
    format!("{VERSION}-{}", hex(&hash.finalize()[..8]))
}

/// The cause on one line. The exception's type comes first, unless the cause already names it.
fn preview(kind: &str, lines: &[String]) -> String {
    let cause = lines.join("\n").replace(":\n", ": ").replace('\n', " ↵ ");
    let short_kind = kind.rsplit(['.', '\\', ':']).next().unwrap_or(kind);
    let is_exception = short_kind.starts_with(|c: char| c.is_ascii_uppercase());
    match (kind, cause.as_str()) {
        ("", "") => "(no message)".to_owned(),
        (_, "") => kind.to_owned(),
        _ if is_exception && !cause.contains(short_kind) => format!("{short_kind}: {cause}"),
        _ => cause,
    }
}
