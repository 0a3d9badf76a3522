//! What is kept of a failure: enough to show it and to make its signature again.

use super::credentials::mask_credentials;
use super::pattern::pattern;
use super::signature::Signature;

/// Stack traces have their cause at the start, Python's at the end.
const HEAD_BYTES: usize = 6 * 1024;
const TAIL_BYTES: usize = 4 * 1024;

/// The line that stands for the middle of a long text.
pub const GAP: &str = "[…]";

/// The texts are capped, and have neither credentials nor colour codes.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Failure {
    /// The `type` attribute.
    pub kind: String,
    pub message: String,
    pub text: String,
    pub signature: Signature,
}

impl Failure {
    pub(super) fn new(kind: &str, message: &str, text: Excerpt) -> Self {
        let [kind, message, text] = [Excerpt::of(kind), Excerpt::of(message), text].map(clean);
        Self { signature: Signature::of(&kind, &message, &text), kind, message, text }
    }
}

fn clean(excerpt: Excerpt) -> String {
    // pytest writes an escape character as `#x1B`, and Surefire as `&#27;`, escaped once more.
    // jest-junit and others drop it or replace it, and leave the rest of the sequence.
    pattern!(
        COLOUR = r"(?:\x1b|#x1B|&#27;|&amp#27;|\\u001[bB]|\x{fffd}|\x{241b})\[[0-9;?]*[A-Za-z]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\[\d{1,2}(?:;\d{1,3})*m\b"
    );
    let text = excerpt.into_text().replace("\r\n", "\n").replace('\r', "\n");
    let mut text = COLOUR.replace_all(&text, "").into_owned();
    text.retain(|c| !c.is_control() || matches!(c, '\n' | '\t'));
    mask_credentials(text.trim_start_matches('\n').trim_end())
}

/// The start and the end of a text of any length.
#[derive(Default)]
pub struct Excerpt {
    head: Vec<u8>,
    tail: Vec<u8>,
    length: usize,
}

impl Excerpt {
    pub fn of(text: &str) -> Self {
        let mut excerpt = Self::default();
        excerpt.push(text.as_bytes());
        excerpt
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.length += bytes.len();
        let (head, rest) = bytes.split_at(bytes.len().min(HEAD_BYTES - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend_from_slice(&rest[rest.len().saturating_sub(TAIL_BYTES)..]);
        if self.tail.len() > 2 * TAIL_BYTES {
            self.tail.drain(..self.tail.len() - TAIL_BYTES);
        }
    }

    fn into_text(mut self) -> String {
        if self.length <= HEAD_BYTES + TAIL_BYTES {
            self.head.append(&mut self.tail);
            return String::from_utf8_lossy(&self.head).into_owned();
        }
        let head = String::from_utf8_lossy(&self.head);
        let tail = String::from_utf8_lossy(&self.tail[self.tail.len() - TAIL_BYTES..]);
        // Half of a credential would not be known for one, so no word is cut, nor a short line.
        let is_break = |c: char| c.is_whitespace() || c == ',';
        let head_end = head.rfind('\n').filter(|&at| at > HEAD_BYTES / 2).or(head.rfind(is_break));
        let tail_start = tail.find('\n').or(tail.find(is_break)).unwrap_or(tail.len());
        let head = &head[..head_end.unwrap_or(head.floor_char_boundary(64))];
        format!("{head}\n{GAP}\n{}", tail[tail_start..].trim_start_matches('\n'))
    }
}
