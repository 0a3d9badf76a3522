//! What is kept of a failure: enough to show it and to make its signature again.

use std::sync::Arc;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::credentials::mask_credentials;
use super::signature::Signature;

use crate::model::words::shorten;
use crate::model::{pattern, safe};

/// A long text keeps both its start and its end. Most stack traces have their cause at the start,
/// but Python's have it at the end.
const HEAD_BYTES: usize = 6 * 1024;
const TAIL_BYTES: usize = 4 * 1024;

/// The longest stored text that is restored without being cut again. It is above the cap, because
/// masks and replacement characters can make a capped text longer.
const MOST_KEPT_BYTES: usize = 4 * (HEAD_BYTES + TAIL_BYTES);

/// The line that stands for the middle of a long text.
pub const GAP: &str = "[…]";

#[derive(Clone, Debug)]
pub struct Failure {
    pub written: FailureText,
    /// The signature of this failure together with the further failures of the same attempt.
    pub signature: Arc<Signature>,
}

/// What the runner wrote, capped and without credentials or colour codes. Exports have this form.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FailureText {
    /// The `type` attribute.
    #[serde(rename = "type")]
    pub kind: String,
    pub message: String,
    pub text: String,
    /// Other failures of the same attempt, as with soft assertions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub further: Vec<FailureText>,
}

impl Failure {
    pub(super) fn new(kind: &str, message: &str, text: Excerpt) -> Self {
        Self::of([Excerpt::of(kind), Excerpt::of(message), text].map(clean))
    }

    pub fn of_texts(kind: &str, message: &str, text: &str) -> Arc<Self> {
        Arc::new(Self::new(kind, message, Excerpt::of(text)))
    }

    fn of([kind, message, text]: [String; 3]) -> Self {
        let signature = Signature::of(&kind, &message, &text).into();
        Self { written: FailureText { kind, message, text, further: Vec::new() }, signature }
    }

    /// Rebuilds a failure from stored or imported text. The text is untrusted, so credentials are
    /// masked again.
    pub fn restored(FailureText { kind, message, text, further }: &FailureText) -> Arc<Self> {
        let first = Self::of([kind, message, text].map(|text| match text.len() {
            0..=MOST_KEPT_BYTES => mask_credentials(text),
            _ => clean(Excerpt::of(text)),
        }));
        Arc::new(first).followed_by(further.iter().map(Self::restored).collect())
    }

    /// Builds a failure for which only the signature is available. The signature is untrusted, so
    /// it is shortened and masked.
    pub fn of_signature(Signature { id, preview, frames }: &Signature) -> Arc<Self> {
        let kept = |text: &String| mask_credentials(&shorten(text, 1000));
        let frames = frames.iter().take(100).map(|frame| safe::line(&kept(frame))).collect();
        let signature = Signature { id: safe::label(id), preview: kept(preview), frames }.into();
        Arc::new(Self { written: FailureText::default(), signature })
    }

    /// Combines all failures of an attempt into one. Its signature covers them all, so that a new
    /// failure cannot hide behind a known one.
    pub fn together<'a>(mut all: impl Iterator<Item = &'a Arc<Self>>) -> Option<Arc<Self>> {
        let first = all.next()?;
        // Vitest writes the same failure once for each retry.
        let mut known = HashSet::from_iter([&first.signature.id]);
        let further = all.filter(|next| known.insert(&next.signature.id)).cloned().collect();
        Some(first.followed_by(further))
    }

    fn followed_by(self: &Arc<Self>, further: Vec<Arc<Self>>) -> Arc<Self> {
        if further.is_empty() {
            return self.clone();
        }
        let signatures: Vec<&Signature> = further.iter().map(|one| &*one.signature).collect();
        let signature = self.signature.followed_by(&signatures).into();
        let further = further.iter().map(|one| one.written.clone()).collect();
        Arc::new(Self { written: FailureText { further, ..self.written.clone() }, signature })
    }
}

impl std::ops::Deref for Failure {
    type Target = FailureText;

    fn deref(&self) -> &FailureText {
        &self.written
    }
}

impl AsRef<Signature> for Failure {
    fn as_ref(&self) -> &Signature {
        &self.signature
    }
}

impl FailureText {
    /// The length of the type, message and text in bytes, without the further failures.
    pub fn size(&self) -> usize {
        self.kind.len() + self.message.len() + self.text.len()
    }

    /// The text, preceded by the message unless the text already contains it. Most runners repeat
    /// the message in the text, but not all do.
    pub fn in_full(&self) -> String {
        let text = self.text.trim_matches(['\n', '\r']).trim_end();
        let lacks = |part: &str| part.lines().any(|line| !text.contains(line.trim()));
        match (&*self.kind, &*self.message) {
            (kind, "") if text.is_empty() => kind.to_owned(),
            (_, message) if lacks(message) => format!("{message}\n\n{text}").trim_end().to_owned(),
            _ => text.to_owned(),
        }
    }
}

fn clean(excerpt: Excerpt) -> String {
    // pytest writes an escape character as `#x1B`, and Surefire as `&#27;`, escaped once more.
    // jest-junit and others drop it or replace it, and leave the rest of the sequence.
    pattern!(
        COLOUR = r"(?:\x1b|#x1B|&#27;|&amp#27;|\\u001[bB]|\x{fffd}|\x{241b})\[[0-9;?]*[A-Za-z]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\[\d{1,2}(?:;\d{1,3})*m\b"
    );
    let mut text = excerpt.into_text();
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    let mut text = COLOUR.replace_all(&text, "").into_owned();
    // In UTF-8, every control character outside ASCII begins with the byte 0xc2.
    let may_be_control = |byte: u8| matches!(byte, 0..=8 | 11..=31 | 0x7f | 0xc2);
    if text.bytes().fold(false, |any, byte| any | may_be_control(byte)) {
        text.retain(|c| !c.is_control() || matches!(c, '\n' | '\t'));
    }
    mask_credentials(text.trim_start_matches('\n').trim_end())
}

/// The start and the end of a text of any length, and the last root cause between them.
#[derive(Clone, Default)]
pub struct Excerpt {
    /// The head, and directly after it the tail.
    bytes: Vec<u8>,
    is_cut: bool,
    root_cause: String,
}

impl Excerpt {
    pub fn of(text: &str) -> Self {
        let mut excerpt = Self::default();
        excerpt.push(text.as_bytes());
        excerpt
    }

    /// The bytes that it holds now.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        if self.bytes.len() > HEAD_BYTES + 2 * TAIL_BYTES {
            self.cut();
        }
    }

    fn cut(&mut self) {
        // The JVM's root cause lies between two long runs of frames.
        const MARK: &[u8] = b"\nCaused by: ";
        const LONGEST_LINE: usize = 1024;
        let middle = HEAD_BYTES..self.bytes.len() - TAIL_BYTES;
        let from = if self.is_cut { middle.start } else { middle.start - LONGEST_LINE };
        if let Some(at) = memchr::memmem::rfind(&self.bytes[from..middle.end + MARK.len()], MARK) {
            let rest = String::from_utf8_lossy(&self.bytes[from + at + 1..][..LONGEST_LINE]);
            self.root_cause = rest
                [..rest.find('\n').or(rest.rfind(is_word_boundary)).unwrap_or_default()]
                .to_owned();
        }
        self.bytes.drain(middle);
        self.is_cut = true;
    }

    pub fn into_text(mut self) -> String {
        if self.bytes.len() > HEAD_BYTES + TAIL_BYTES {
            self.cut();
        }
        if !self.is_cut {
            return String::from_utf8_lossy(&self.bytes).into_owned();
        }
        let (head, tail) = self.bytes.split_at(HEAD_BYTES);
        let [head, tail] = [head, tail].map(String::from_utf8_lossy);
        let head_end =
            head.rfind('\n').filter(|&at| at > HEAD_BYTES / 2).or(head.rfind(is_word_boundary));
        let head = &head[..head_end.unwrap_or(head.floor_char_boundary(64))];
        let tail = tail[tail.find('\n').or(tail.find(is_word_boundary)).unwrap_or(tail.len())..]
            .trim_start_matches('\n');
        match self.root_cause.as_str() {
            "" => format!("{head}\n{GAP}\n{tail}"),
            root_cause => format!("{head}\n{GAP}\n{root_cause}\n{GAP}\n{tail}"),
        }
    }
}

/// A text is cut only at these characters, because half of a credential would not be recognised and
/// masked.
fn is_word_boundary(character: char) -> bool {
    character.is_whitespace() || character == ','
}
