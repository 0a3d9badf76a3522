//! A test's title. A part that is known only at run time, such as `${name}` or `%s`, is called a
//! hole, and matches any text.

/// Marks a hole. It is a Unicode noncharacter, so no real title contains it.
const HOLE: char = '\u{fdd0}';

#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Title(String);

impl Title {
    pub fn literal(text: &str) -> Self {
        let mut title = Self::default();
        title.push_text(text);
        title
    }

    /// A title of which nothing is known.
    pub fn hole() -> Self {
        Self(HOLE.into())
    }

    pub fn push_text(&mut self, text: &str) {
        self.0.extend(text.chars().filter(|&character| character != HOLE));
    }

    pub fn push_hole(&mut self) {
        if !self.0.ends_with(HOLE) {
            self.0.push(HOLE);
        }
    }

    pub fn push(&mut self, other: &Self) {
        self.0 += other.0.strip_prefix(HOLE).filter(|_| self.0.ends_with(HOLE)).unwrap_or(&other.0);
    }

    /// The whole title, if it has no holes.
    pub fn as_literal(&self) -> Option<&str> {
        (!self.0.contains(HOLE)).then_some(&self.0)
    }

    /// With `…` for each hole.
    pub fn shown(&self) -> String {
        self.0.replace(HOLE, "…")
    }

    /// The text before, between and after the holes.
    pub fn pieces(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.split(HOLE)
    }

    /// The longest word that no hole touches, so that every text that matches has it.
    pub fn longest_word(&self) -> Option<&str> {
        let is_plain =
            |word: &&str| !word.contains([HOLE, '"']) && word.contains(char::is_alphanumeric);
        self.0.split_whitespace().filter(is_plain).max_by_key(|word| word.len())
    }

    /// The longest run of letters, digits and underscores, which no runner rewrites.
    pub fn longest_fragment(&self) -> &str {
        let fragments = self.0.split(|c: char| !c.is_alphanumeric() && c != '_');
        fragments.max_by_key(|fragment| fragment.len()).unwrap_or_default()
    }

    /// How much of the title is known, not counting spaces.
    pub fn known_length(&self) -> usize {
        self.0.chars().filter(|&character| character != HOLE && character != ' ').count()
    }

    /// The title after `rewrite`, to which each hole looks like a letter.
    pub fn map(&self, rewrite: impl FnOnce(&str) -> String) -> Self {
        Self(rewrite(&self.0))
    }

    /// Whether filling the holes can give the words of `text`. A hole that stands alone takes whole
    /// words, or none.
    pub fn matches(&self, text: &str) -> bool {
        if let Some(literal) = self.as_literal() {
            return literal.split_whitespace().eq(text.split_whitespace());
        }
        let (pattern, text) = (padded_words(&self.0), padded_words(text));
        let mut pieces = pattern.split(HOLE);
        let Some(rest) = text.strip_prefix(pieces.next().unwrap_or_default()) else { return false };
        let between = rest.strip_suffix(pieces.next_back().unwrap_or_default());
        between
            .and_then(|rest| pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)))
            .is_some()
    }
}

/// Puts a space on each side of every word except a lone hole. Such a hole can then match whole
/// words, or none, without leaving a space unmatched.
fn padded_words(text: &str) -> String {
    let mut padded = String::with_capacity(text.len() * 2);
    for word in text.split_whitespace() {
        let side = if word.chars().all(|character| character == HOLE) { "" } else { " " };
        padded.extend([side, word, side]);
    }
    padded
}
