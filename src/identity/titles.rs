//! How alike two titles are, by their words, in any script.

use foldhash::HashMap;
use rapidfuzz::distance::{damerau_levenshtein, levenshtein, osa};

use crate::model::pattern;
use crate::model::words::{are_comparable, capitalised};

/// Words that say nothing about what a test checks.
const FILLERS: &str = "test tests should it the a an is be to that of";

/// A title made only of these words is generic, as is any title of one word.
const GENERIC_WORDS: &str = "basic case default empty input simple smoke work handl valid \
    invalid error happy path correctly success new init creat render without crash";

const NEGATIONS: &str = "not no never cannot cant dont doesnt isnt wont without non nicht kein pas sans не без 不 非 無 无 未";

/// Each word on one side of a bar is the opposite of each on the other.
const OPPOSITES: &str = "\
    accept allow permit grant succeed success successful pass ok valid good correct | \
    reject deny denies denied refuse forbid block fail failure raise throw error bad wrong; \
    true | false; enable on | disable off; include | exclude omit; show visible | hide hidden; \
    add create insert | remove delete; open | close; start | stop end; before | after; \
    min minimum | max maximum; first | last; asc ascending | desc descending; upper | lower; \
    positive | negative; increase increment | decrease decrement; login | logout; read | write; \
    encode | decode; encrypt | decrypt; import | export; get | set; present | absent missing; \
    required | optional; public | private; above | below; greater | less; keep | drop; \
    up | down; left | right; in | out; even | odd; push | pop pull; upload | download; \
    sync synchronous | async asynchronous; send | receive; attach | detach; load | save; \
    undo | redo; pause | resume; expand | collapse; enter | leave exit; inner | outer; \
    prefix leading | suffix trailing; next | previous; horizontal | vertical; online | offline";

const NEGATING_PREFIXES: [&str; 8] = ["un", "in", "im", "il", "ir", "dis", "non", "de"];

pub struct Words<'a> {
    pub title: &'a str,
    /// Stemmed, in lower case and in order, without fillers.
    stems: Vec<String>,
}

/// In how many of a file's titles each word is.
pub struct Rarity {
    titles_with: HashMap<String, usize>,
    titles: usize,
}

impl Rarity {
    pub fn among<'a>(titles: impl Iterator<Item = &'a str>) -> Self {
        let mut rarity = Self { titles_with: HashMap::default(), titles: 0 };
        for mut words in titles.map(Words::of) {
            rarity.titles += 1;
            words.stems.sort();
            words.stems.dedup();
            words
                .stems
                .into_iter()
                .for_each(|stem| *rarity.titles_with.entry(stem).or_default() += 1);
        }
        rarity
    }

    /// A small file says little about what is rare, so it counts as a few titles larger.
    fn weight(&self, stem: &str) -> f64 {
        ((self.titles + 8) as f64 / self.titles_with.get(stem).copied().unwrap_or(1) as f64).ln_1p()
    }
}

impl<'a> Words<'a> {
    pub fn of(title: &'a str) -> Self {
        let plain = title.replace("n't", " not").replace("n’t", " not");
        let words = split(&plain).map(str::to_lowercase);
        let stems =
            words.filter(|word| !is_in(FILLERS, word)).map(|word| stem(&word).to_owned()).collect();
        Self { title, stems }
    }

    pub fn stems(&self) -> impl Iterator<Item = &str> {
        self.stems.iter().map(String::as_str)
    }

    /// From 0 to 1: the share of both titles' words that the other has too, the rare ones weighing more.
    pub fn similarity(&self, other: &Self, rarity: &Rarity) -> f64 {
        let (mut shared, mut all) = (0.0, 0.0);
        for (own, others) in [(self, other), (other, self)] {
            for stem in own.stems() {
                let is_shared =
                    others.has(stem) || others.only(own).any(|other| is_near_spelling(stem, other));
                all += rarity.weight(stem);
                shared += if is_shared { rarity.weight(stem) } else { 0.0 };
            }
        }
        if self.letters() == other.letters() {
            1.0
        } else {
            shared / f64::max(all, f64::MIN_POSITIVE)
        }
    }

    /// Whether the titles have the same words in the same order, apart from case, separators,
    /// filler words, endings and typos.
    pub fn is_reworded_as(&self, other: &Self) -> bool {
        let is_typo =
            |(a, b): (&str, &str)| a == b || (a.len().min(b.len()) >= 5 && is_one_edit(a, b));
        let is_alike =
            self.stems.len() == other.stems.len() && self.stems().zip(other.stems()).all(is_typo);
        let [own, others] = [self, other].map(Self::letters);
        // Two adjacent letters were swapped. In a word of only two letters that is not a typo: `td`
        // and `dt` are both meant.
        let is_swap = || {
            self.only(other).chain(other.only(self)).all(|stem| stem.len() > 2)
                && is_one_edit(&own, &others)
                && levenshtein::distance(own.chars(), others.chars()) == 2
        };
        !self.stems.is_empty()
            && (is_alike || own == others || (own.len() == others.len() && is_swap()))
    }

    /// The words that were dropped and those that were added, if a word or two are all that changed.
    pub fn change_to<'w>(&'w self, other: &'w Self) -> Option<[Vec<&'w str>; 2]> {
        let change: [Vec<&str>; 2] = [self.only(other).collect(), other.only(self).collect()];
        (change.iter().all(|words| words.len() <= 2) && change[0].len() < self.stems.len())
            .then_some(change)
    }

    /// How many words were dropped, and how many were added.
    pub fn count_changes(&self, other: &Self) -> [usize; 2] {
        [self.only(other).count(), other.only(self).count()]
    }

    /// Whether they have the same words, but with other endings or fillers.
    pub fn differs_in_grammar_from(&self, other: &Self) -> bool {
        self.stems == other.stems && self.letters() != other.letters()
    }

    /// The names in code that a few words of the title may stand for. `loads a user` gives `user`
    /// and `User`, and `test_load_user` also gives `load_user`, `loadUser` and `LoadUser`.
    pub fn identifiers(&self) -> Vec<String> {
        const MOST_WORDS_IN_A_NAME: usize = 5;
        let words: Vec<&str> = split(self.title).collect();
        let spell = |run: &[&str]| {
            let rest: String = run[1..].iter().copied().map(capitalised).collect();
            let [camel, pascal] =
                [run[0].to_lowercase(), capitalised(run[0])].map(|first| first + &rest);
            [run.join("_").to_lowercase(), run.concat(), camel, pascal]
        };
        (1..=MOST_WORDS_IN_A_NAME)
            .flat_map(|length| words.windows(length))
            .flat_map(spell)
            .collect()
    }

    pub fn is_opposite_of(&self, other: &Self) -> bool {
        let negations = |words: &Self| words.stems().filter(|stem| is_in(NEGATIONS, stem)).count();
        let is_negated = |word: &str, plain: &str| {
            plain.len() >= 4
                && word
                    .strip_suffix(plain)
                    .is_some_and(|prefix| NEGATING_PREFIXES.contains(&prefix))
        };
        let are_opposites = |a: &str, b: &str| {
            let mut sides = OPPOSITES.split("; ").filter_map(|pair| pair.split_once(" | "));
            let may_be_listed = OPPOSITES.contains(a) && OPPOSITES.contains(b);
            is_negated(a, b)
                || (may_be_listed && sides.any(|(own, others)| is_in(own, a) && is_in(others, b)))
        };
        let has_opposites = self
            .only(other)
            .any(|a| other.only(self).any(|b| are_opposites(a, b) || are_opposites(b, a)));
        // "Does not accept" says what "rejects" does.
        has_opposites != ((negations(self) + negations(other)) % 2 == 1)
    }

    /// Whether they are one title with other numbers, or other text in quotes or brackets.
    pub fn differs_in_values_from(&self, other: &Self) -> bool {
        pattern!(VALUE = r#"-?\d+(?:\.\d+)?|"[^"]*"|\B'[^']*'|\[[^\]]*\]|=\S+"#);
        self.only(other).next().is_some()
            && VALUE.replace_all(self.title, "0") == VALUE.replace_all(other.title, "0")
    }

    fn has(&self, stem: &str) -> bool {
        self.stems().any(|own| own == stem)
    }

    fn only<'w>(&'w self, other: &'w Self) -> impl Iterator<Item = &'w str> {
        self.stems().filter(|stem| !other.has(stem))
    }

    fn letters(&self) -> String {
        self.title
            .chars()
            .filter(|letter| letter.is_alphanumeric())
            .flat_map(char::to_lowercase)
            .collect()
    }
}

/// Whether tests of quite different things may well have this title.
pub fn is_generic(title: &str) -> bool {
    let words = Words::of(title);
    words.stems.len() <= 1 || words.stems().all(|stem| is_in(GENERIC_WORDS, stem))
}

/// The words of a title, as they are written.
fn split(title: &str) -> impl Iterator<Item = &str> {
    // Scripts that put no spaces between words are taken a character at a time.
    pattern!(
        WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]|\d+|\p{Lu}*[[\p{Ll}\p{Lo}\p{Lm}\p{M}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]+|\p{Lu}+"
    );
    const MOST_WORDS: usize = 64;
    let words = WORD.find_iter(title).take(MOST_WORDS).map(|word| word.as_str()).flat_map(|word| {
        // `HTTPServer` is two words.
        let capitals = word.char_indices().take_while(|(_, letter)| letter.is_uppercase());
        let last_capital = capitals.last().filter(|_| word.ends_with(char::is_lowercase));
        <[&str; 2]>::from(word.split_at(last_capital.map_or(0, |(at, _)| at)))
    });
    words.filter(|word| !word.is_empty())
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ')
        .any(|listed| listed.starts_with(word) && (listed == word || stem(listed) == word))
}

fn stem(word: &str) -> &str {
    let endings = ["ing", "ed", "es", "s", "e"].into_iter();
    let mut stems =
        endings.filter(|_| !word.ends_with("ss")).filter_map(|ending| word.strip_suffix(ending));
    stems.find(|stem| stem.len() >= 3).unwrap_or(word)
}

/// A typo, an abbreviation, or an ending that [`stem`] does not know.
fn is_near_spelling(a: &str, b: &str) -> bool {
    let is_long = |word: &str| word.chars().nth(3).is_some() && !word.starts_with(char::is_numeric);
    is_long(a)
        && is_long(b)
        && (a.starts_with(b)
            || b.starts_with(a)
            || (are_comparable(a, b)
                && damerau_levenshtein::normalized_similarity(a.chars(), b.chars()) >= 0.75))
}

fn is_one_edit(a: &str, b: &str) -> bool {
    are_comparable(a, b) && osa::distance(a.chars(), b.chars()) == 1
}
