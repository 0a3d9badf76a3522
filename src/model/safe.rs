//! Escapes text from reports and registers, so that no terminal, CI log, shell or Markdown renderer
//! interprets it.

use std::borrow::Cow;

use super::pattern;
use super::words::shorten;

/// `text` on one line, with nothing that a terminal would obey or that would reorder the line.
pub fn line(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' | '\r' | '\t' | '\u{2028}' | '\u{2029}' => shown.push(' '),
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => shown.push('\u{fffd}'),
            _ if character.is_control() => shown.push('\u{fffd}'),
            _ => shown.push(character),
        }
    }
    shown
}

/// `text` with a zero-width space in anything that a CI service would take for a log command.
pub fn log(text: &str) -> Cow<'_, str> {
    // GitHub's `::` commands may follow white space, or the colour codes that we write ourselves.
    pattern!(COMMAND = r"(?m)^((?:\s|\x1b\[[\d;]*m)*:)(:)|(#)(#(?:vso|teamcity)?\[)");
    COMMAND.replace_all(text, "$1$3\u{200b}$2$4")
}

/// A name as one line of a bounded length.
pub fn label(name: &str) -> String {
    line(&shorten(name.trim(), 300))
}

/// A value that a message repeats to its author, in quotes and of a bounded length.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", line(&shorten(text, 120)))
}

/// `word` as one word for a POSIX shell. shlex would mix both kinds of quotes in it, which makes a
/// pattern hard to read.
pub fn shell_word(word: &str) -> String {
    pattern!(PLAIN = r"^(?:-[\w.-]+=)?[\w./:@,+-]+$");
    if PLAIN.is_match(word) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

pub fn shell_words(words: &[impl AsRef<str>]) -> String {
    Vec::from_iter(words.iter().map(|word| shell_word(word.as_ref()))).join(" ")
}

/// Indented JSON with a final newline. It also escapes the control characters that JSON allows
/// unescaped but that a terminal would obey.
pub fn json(value: &impl serde::Serialize) -> String {
    let json = serde_json::to_string_pretty(value).expect("our types have only text as keys");
    let mut escaped = String::with_capacity(json.len() + 1);
    for character in json.chars().chain(['\n']) {
        match character {
            '\u{7f}'..='\u{9f}' => escaped += &format!("\\u{:04x}", u32::from(character)),
            // `##[` would start a log command in CI, as in `log` above.
            '#' if escaped.ends_with('#') => escaped += r"\u0023",
            _ => escaped.push(character),
        }
    }
    escaped
}

/// Like [`json`], but on one line and without a final newline.
pub fn json_line(value: &impl serde::Serialize) -> String {
    json(value).lines().map(str::trim_start).collect()
}

/// `text` as a Markdown code span, the only place where no renderer makes a link of a bare URL,
/// a mention of an `@name` or an element of a tag.
pub fn markdown_code(text: &str) -> String {
    let text = line(text);
    if text.trim().is_empty() {
        return "*(empty)*".to_owned();
    }
    let fence = fence(&text, 1);
    let edges = ['`', ' '];
    let pad = if text.starts_with(edges) || text.ends_with(edges) { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// As [`line`], but its lines and their indentation are kept.
pub fn lines(text: &str) -> String {
    let shown = text.lines().map(|one| line(&one.replace('\t', "    ")));
    shown.collect::<Vec<String>>().join("\n")
}

/// `text` as a Markdown code block.
pub fn markdown_listing(text: &str) -> String {
    let fence = fence(text, 3);
    format!("{fence}text\n{}\n{fence}", lines(text))
}

/// A run of at least `least` backticks that is longer than any run of them in `text`.
fn fence(text: &str, least: usize) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest_run + 1))
}

/// As [`markdown_code`], for a table cell, which a bare `|` would end even inside the span.
pub fn markdown_cell(text: &str) -> String {
    // Renderers disagree on whether `\\|` ends a cell, so a backslash never touches the bar.
    markdown_code(&text.replace("\\|", "\\\u{200b}|")).replace('|', "\\|")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_has_no_control_characters() {
        assert_eq!(line("a\u{1b}[2J\nb\u{9b}\u{202e}"), "a\u{fffd}[2J b\u{fffd}\u{fffd}");
    }

    #[test]
    fn a_log_has_no_commands() {
        let logged = log("::error::a\n \x1b[1m::add-mask::b ##[error]c ##vso[d] e::f ## g");
        let expected = ":|:error::a\n \x1b[1m:|:add-mask::b #|#[error]c #|#vso[d] e::f ## g";
        assert_eq!(logged.replace('\u{200b}', "|"), expected);
        assert_eq!(json(&"##[error]"), "\"#\\u0023[error]\"\n");
    }

    #[test]
    fn a_shell_reads_each_word_as_it_was() {
        let words =
            ["-run=^A$|b", "it's $HOME `x`; \\", "", "A=1", "--flag=x", "größe", "a\nb", "~"];
        assert_eq!(shlex::split(&shell_words(&words)).unwrap(), words);
        assert_eq!(shell_words(&words[2..6]), "'' 'A=1' --flag=x 'größe'");
    }

    #[test]
    fn no_text_can_close_its_code_span() {
        assert_eq!(markdown_code("[x](command:y)"), "`[x](command:y)`");
        assert_eq!(markdown_code("a `` b\n\n# c`"), "``` a `` b  # c` ```");
        assert_eq!(markdown_listing("a\r\n```\n\tb"), "````text\na\n```\n    b\n````");
        assert_eq!(markdown_cell("a | b"), "`a \\| b`");
    }
}
