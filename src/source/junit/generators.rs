//! The display names that JUnit's generators make of a method's name.

use crate::model::pattern;
use crate::model::words::capitalised;
use crate::source::{Found, Title};

/// The generators that a file names. `ReplaceUnderscores` is often set for a whole project, so it
/// is always allowed for.
pub struct Generators {
    has_any: bool,
    /// What `IndicativeSentences` may put between the names of the classes and the method's.
    separators: Vec<String>,
}

impl Generators {
    pub fn new(text: &str) -> Self {
        pattern!(SEPARATOR = r#"\bseparator\s*=\s*"([^"\n]*)""#);
        let mut separators = Vec::new();
        if text.contains("IndicativeSentences") {
            separators.extend(SEPARATOR.captures_iter(text).take(4).map(|it| it[1].to_owned()));
            separators.push(", ".to_owned());
        }
        Self { has_any: !separators.is_empty() || text.contains("DisplayNameGenerat"), separators }
    }

    /// The display names that a generator may give `method`, other than the standard `name(Type)`.
    pub fn display_names(&self, method: &Found) -> Vec<Title> {
        let name = method.title.as_literal().unwrap_or_default();
        let mut spellings = vec![name.replace('_', " ")];
        if self.has_any {
            spellings.push(name.to_owned());
            spellings.extend(split_camel_case(name));
        }
        let has_parameters = !method.details.parameters.is_empty();
        let endings: &[&str] = match (has_parameters, self.has_any) {
            (false, false) => &[""],
            (false, true) => &["", "()"],
            (true, false) => &[" ("],
            (true, true) => &[" (", "("],
        };
        let mut titles: Vec<Title> = Vec::new();
        for spelling in spellings.iter().filter(|spelling| self.has_any || *spelling != name) {
            for ending in endings {
                let mut title = Title::literal(&format!("{spelling}{ending}"));
                if has_parameters {
                    title.push_hole();
                }
                let in_sentence = |separator: &String| {
                    let mut sentence = Title::hole();
                    sentence.push_text(separator);
                    sentence.push(&title);
                    sentence
                };
                if !titles.contains(&title) {
                    titles.extend(self.separators.iter().map(in_sentence));
                    titles.push(title);
                }
            }
        }
        titles
    }

    /// What is known of a method's display name, whichever generator makes it.
    pub fn any_name(&self, method: &Title) -> Title {
        if self.has_any || method.pieces().any(|piece| piece.contains('_')) {
            return Title::hole();
        }
        let mut title = method.clone();
        title.push_text("(");
        title.push_hole();
        title
    }
}

/// A project's own generator most often writes `addsUp` as `adds up`, `Adds up` or `adds Up`.
fn split_camel_case(name: &str) -> [String; 4] {
    pattern!(WORD_START = r"\B\p{Lu}");
    let spaced = WORD_START.replace_all(name, " $0").into_owned();
    let lower = spaced.to_lowercase();
    [capitalised(&lower), capitalised(&spaced), lower, spaced]
}
