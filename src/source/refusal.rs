//! Sources that are not parsed, because no person wrote them and they would take long.

use serde::{Deserialize, Serialize};
use tree_sitter::Tree;

pub const MAX_SOURCE_BYTES: u64 = 2 * 1024 * 1024;

/// In one line.
const MAX_BRACKETS: usize = 20_000;

/// In one syntax error. A query takes time with the square of their number.
const MAX_STRAY_TOKENS: usize = 20_000;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, thiserror::Error,
)]
pub enum Unparsed {
    #[error("it is larger than the limit of {MAX_SOURCE_BYTES} bytes")]
    TooLarge,
    #[error("it is minified, with more than the limit of {MAX_BRACKETS} brackets in one line")]
    Minified,
    #[error("one syntax error in it has more than the limit of {MAX_STRAY_TOKENS} tokens")]
    Tangled,
}

pub(super) fn check_text(text: &str) -> Result<(), Unparsed> {
    let is_minified = |line: &str| {
        line.len() > MAX_BRACKETS
            && memchr::memchr3_iter(b'(', b'[', b'{', line.as_bytes()).count() > MAX_BRACKETS
    };
    if text.len() as u64 > MAX_SOURCE_BYTES {
        Err(Unparsed::TooLarge)
    } else if text.len() > MAX_BRACKETS && text.split(['\n', '\r']).any(is_minified) {
        Err(Unparsed::Minified)
    } else {
        Ok(())
    }
}

pub(super) fn check_tree(tree: &Tree) -> Result<(), Unparsed> {
    let mut waiting = vec![tree.root_node()];
    while let Some(node) = waiting.pop().filter(|node| node.has_error()) {
        let tokens = node.child_count() as usize - node.named_child_count();
        if node.is_error() && tokens > MAX_STRAY_TOKENS {
            return Err(Unparsed::Tangled);
        }
        waiting.extend(node.children(&mut node.walk()).filter(|child| child.has_error()));
    }
    Ok(())
}
