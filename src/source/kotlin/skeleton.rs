//! Blanks the statements in Kotlin source, so that the rest can be parsed.
//!
//! The grammar loses a whole class if it does not know one line in it, such as a `when` guard or a
//! body on one line. We need only the classes and the function signatures, so the rest is replaced
//! with spaces. All byte offsets stay the same.

use crate::model::pattern;
use crate::source::tokens::KOTLIN_COMMENT_OR_LITERAL;

pub fn skeleton(text: &str) -> String {
    const STRUCTURE: &str = r"::class | \bcontext\([^)]*\)\s | \bsuspend\s*\{
        | \b(?:class|interface|object|constructor|fun|val|var)\b | [{}()]";
    pattern!(TOKEN = &format!("(?x) {KOTLIN_COMMENT_OR_LITERAL} | {STRUCTURE}"));
    let mut bytes = text.as_bytes().to_vec();
    let mut blank = |span: std::ops::Range<usize>| bytes[span].fill(b' ');
    // Where the statements being passed over begin, and how many braces are open in them.
    let mut statements: Option<(usize, usize)> = None;
    // Where the head of a class begins, until its body does.
    let mut head: Option<usize> = None;
    let (mut parentheses, mut joined, mut ends) = (0_usize, Vec::new(), Vec::new());
    for token in TOKEN.find_iter(text) {
        let word = token.as_str();
        let opens = word == "{" || word.starts_with("suspend");
        if let Some((start, depth)) = statements {
            statements = Some((start, depth + usize::from(opens) - usize::from(word == "}")))
                .filter(|&(_, depth)| depth > 0);
            if statements.is_none() {
                blank(start..token.start());
            }
            continue;
        }
        match word {
            "(" => parentheses += 1,
            ")" => parentheses = parentheses.saturating_sub(1),
            "{" if parentheses == 0 && head.take().is_some() => {}
            _ if opens => {
                blank(token.start()..token.end() - 1);
                statements = Some((token.end(), 1));
            }
            "}" => {
                ends.push(token.start());
                head = None;
            }
            "class" | "interface" | "object" if parentheses == 0 => head = Some(token.end()),
            "constructor" => joined.extend(head.map(|start| start..token.start())),
            "fun" | "val" | "var" if parentheses == 0 => head = None,
            _ if word.starts_with("context(") || word.starts_with('/') => {
                blank(token.start()..token.end())
            }
            _ => {}
        }
    }
    // The grammar needs a primary constructor on the same line as its class, and a semicolon
    // between a member and a closing brace on the same line.
    for span in joined {
        bytes[span]
            .iter_mut()
            .filter(|byte| byte.is_ascii_whitespace())
            .for_each(|byte| *byte = b' ');
    }
    for end in ends {
        if let [.., before, space @ b' '] = &mut bytes[..end]
            && !before.is_ascii_whitespace()
            && !matches!(before, b'{' | b';')
        {
            *space = b';';
        }
    }
    String::from_utf8(bytes).expect("only whole characters are replaced")
}
