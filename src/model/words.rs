//! Small helpers for writing sentences.

use rapidfuzz::distance::osa;

/// `1 run`, `2 runs`, `3 passes`.
pub fn count(number: usize, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{number} {noun}{ending}")
}

/// `text`, cut to `limit` characters with an ellipsis as the last.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    let kept: String = text.chars().take(limit.saturating_sub(1)).collect();
    format!("{}…", kept.trim_end())
}

/// A share from 0 to 1 as a percentage. Small shares get a decimal, so that a rare failure does not
/// read as 0%.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        percent if percent < 0.95 => format!("{:.1}", percent.max(0.1)),
        percent => format!("{:.0}", percent.round()),
    }
}

/// As in `40 ms`, `2.5 s` or `12 min`.
pub fn seconds(millis: u64) -> String {
    let seconds = millis as f64 / 1000.0;
    match millis {
        0..1000 => format!("{millis} ms"),
        1000..120_000 => format!("{seconds:.1} s"),
        120_000..7_200_000 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}

/// As in `2027-03-01 14:05 UTC`.
pub fn minute(time: jiff::Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M UTC").to_string()
}

/// `run-2` comes before `run-10`.
pub fn natural_order(a: &str, b: &str) -> std::cmp::Ordering {
    // Paths often share a long prefix, which is much quicker to skip byte by byte.
    let shared = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    let is_plain = |byte: &u8| byte.is_ascii() && !byte.is_ascii_digit();
    let from = a.as_bytes()[..shared].iter().rposition(is_plain).unwrap_or(0);
    alphanumeric_sort::compare_str(&a[from..], &b[from..])
}

pub fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<&str>>().join(" ")
}

/// `text` with its first letter in upper case.
pub fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

pub fn hex(bytes: &[u8]) -> String {
    let digit = |number: u8| char::from(b"0123456789abcdef"[usize::from(number)]);
    bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]).collect()
}

/// Whether two texts are short enough for an edit distance, whose time and memory can grow with the
/// square of their length.
pub fn are_comparable(a: &str, b: &str) -> bool {
    a.len().max(b.len()) <= 1024
}

/// The candidate of which `typed` is probably a misspelling.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let allowed = (typed.len() / 3).clamp(1, 4);
    let comparator = osa::BatchComparator::new(typed.chars());
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(typed.len()) <= allowed)
        .filter(|candidate| are_comparable(candidate, &typed))
        .map(|candidate| (comparator.distance(candidate.to_lowercase().chars()), candidate))
        .filter(|&(distance, _)| distance <= allowed)
        .min()
        .map(|(_, candidate)| candidate)
}

/// `; did you mean "x"?` if one of `known` is near, else a list of them all.
pub fn suggestion(typed: &str, known: &[&str]) -> String {
    match nearest(typed, known.iter().copied()) {
        Some(near) => format!("; did you mean \"{near}\"?"),
        None => format!("; use one of {}", known.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_near_word_is_offered() {
        assert_eq!(nearest("expireson", ["owner", "expiresOn"]), Some("expiresOn"));
        assert_eq!(nearest("onwer", ["owner", "since"]), Some("owner"));
        assert_eq!(nearest("ticket", ["owner", "since"]), None);
    }

    proptest::proptest! {
        #![proptest_config(crate::model::testing::seeded(2000))]

        #[test]
        fn the_natural_order_is_the_librarys(start in "[aé/012]{0,4}", a in "[aé/012]{0,4}", b in "[aé/012]{0,4}") {
            let [a, b] = [a, b].map(|end| format!("{start}{end}"));
            proptest::prop_assert_eq!(natural_order(&a, &b), alphanumeric_sort::compare_str(&a, &b));
        }
    }

    #[test]
    fn shortening_counts_characters() {
        assert_eq!(shorten("größe", 5), "größe");
        assert_eq!(shorten("größer", 5), "größ…");
    }
}
