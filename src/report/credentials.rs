//! Masks credentials in failure text, before anything is kept or shown.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::rules::Replacement::{Decide, Text};
use super::rules::{Replacement, Rules};
use crate::model::compile;

pub fn mask_credentials(text: &str) -> String {
    // Few texts contain a credential, so one combined search comes first. That is quicker than a
    // search for each rule.
    static ANY: LazyLock<Regex> =
        LazyLock::new(|| compile(&rules().map(|(pattern, _)| format!("(?:{pattern})")).join("|")));
    static RULES: LazyLock<Rules> = LazyLock::new(|| Rules::new(rules()));
    if ANY.is_match(text) { RULES.apply(text) } else { text.to_owned() }
}

fn rules() -> [(&'static str, Replacement); 15] {
    [
        // Either end of a private key may have been cut off with the middle of a long text.
        (
            r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|(?:[A-Za-z0-9+/=\s]|\\n)*)",
            Text("<secret>"),
        ),
        (
            r"(?:[A-Za-z0-9+/=]+(?:\s+|\\n))+-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----",
            Text("<secret>"),
        ),
        // A user's name and a password may hold an `@`, so this runs to the last one before the path.
        // PHP's JSON escapes the slashes.
        (r#"(:(?://|\\/\\/)[^\s/:'"]*:)[^\s/'"]+(?:'[^\s/'",:]+)*@"#, Text("${1}<secret>@")),
        (r"((?i-u:%3A%2F%2F)(?:[\w.+-]|%40)*(?i-u:%3A))[\w.%~+-]+%40", Text("${1}<secret>%40")),
        // A password may contain a `/`. It must not start with digits and a `/`, which would be a
        // port and a path.
        (r#"(://[\w.-]*:)\d*[^\s\d/'"<][^\s'"@]*@([\w\[])"#, Text("${1}<secret>@${2}")),
        (r"(://)[\w-]{20,}@", Text("${1}<secret>@")),
        (r#"(\w:)[^\s:'"]+(@(?:tcp|unix)\()"#, Text("${1}<secret>${2}")),
        (
            r#"((?:--password|--token|--api-key)(?: +|["'], ?["'])|(?:-u|--user) +["']?[\w.@-]+:)[^\s'"-][^\s'"]*"#,
            Text("${1}<secret>"),
        ),
        (r"(<(?i-u:password|secret|token|api_?key)>)[^<]+(</)", Decide(element)),
        (r#"((?i-u:cookie)["']?: *["']?[\w.-]+=)[^\n'"\\]+"#, Text("${1}<secret>")),
        (
            r#"((?i-u:authorization)\\?["']?\s*(?:[:=,]|=>)\s*[\[b]?\\?["']?(?i-u:basic|bearer|token|negotiate|apikey) +)[\w.~+/=-]+(?:[|%!:][\w.~+/=-]+)*"#,
            Text("${1}<secret>"),
        ),
        // JUnit 4 puts brackets around the part that differs.
        (
            r"((?i-u:bearer)(?: +|%20)\[?)([\w.~+/=-]+(?:(?:[|%!:]|\[|\])[\w.~+/=-]+)*)",
            Decide(unless_a_word),
        ),
        (
            concat!(
                // In quoted text, a line end is the letters `\n`.
                r"(\b|_|\\[nrt]|%[0-9A-Fa-f]{2})(?:(?:AKIA|ASIA)[0-9A-Z]{16}\b",
                r"|gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}|gl(?:pat|cbt|dt|rt)-[\w-]{16,}",
                r"|(?:xox[abeprs]|xapp)-[\w-]{10,}|[sr]k_(?:live|test)_[A-Za-z0-9]{10,}|whsec_\w{16,}",
                r"|sk-[\w-]{20,}|AIza[\w-]{30,}|ya29\.[\w.-]{20,}|npm_[A-Za-z0-9]{30,}",
                r"|pypi-[\w-]{40,}|hf_[A-Za-z0-9]{30,}|SG\.[\w-]{16,}\.[\w-]{16,}",
                r"|eyJ[\w-]{8,}\.[\w-]{2,}\.[\w-]*)",
            ),
            Text("${1}<secret>"),
        ),
        (r"(hooks\.slack\.com/services/)[\w/]+", Text("${1}<secret>")),
        (
            concat!(
                r"(?<name>(?i-u:password|passwd|passphrase|pwd|_pass|secret|token|signature|[?&](?:sig|key)",
                r"|authorization|session_?id|secret_key_base",
                r"|(?:api|access|account|private|secret)[_-]?key))",
                r#"(?<sign>\\?["']?[ \t]*(?:=>|[:=])[ \t]*(?:Some\(|\[\]string\{|\[)?(?:b?\\)?|["'], ?)"#,
                r#"(?<value>b?"[^"\n]+"|b?'[^'\n]+'|\{[^\s{}]+\};|[^\s"'&,;<>=(){}\[\]][^\s"'&,;<>(){}\[\]]*)"#,
            ),
            Decide(assignment),
        ),
    ]
}

/// Masks what follows `Bearer`, unless it is an ordinary word, as in "Bearer token is missing".
fn unless_a_word(found: &Captures) -> Option<String> {
    let word = found[2].trim_end_matches('.');
    let is_plain = word.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
    let is_word = word.len() < 6 || (word.len() < 16 && is_plain);
    (!is_word).then(|| format!("{}<secret>", &found[1]))
}

/// Masks the content of an XML element such as `<password>`. It skips `<secret>`, because our own
/// mask looks the same.
fn element(found: &Captures) -> Option<String> {
    (&found[1] != "<secret>").then(|| format!("{}<secret>{}", &found[1], &found[2]))
}

/// Tells `token=abc123…` and `"password": "x"` from `Unexpected token: '<'` and
/// `bad password: too short`, whose words are the cause.
fn assignment(found: &Captures) -> Option<String> {
    let (name, sign, value) = (&found["name"], &found["sign"], &found["value"]);
    // ODBC writes a password as `PWD={...};`. With any other separator, the braces are a
    // placeholder in source code.
    if value.starts_with('{') {
        return (sign == "=").then(|| format!("{name}=<secret>;"));
    }
    let (prefix, value) =
        value.split_at(usize::from(value.starts_with("b'") || value.starts_with("b\"")));
    let quote = if value.starts_with(['"', '\'']) { &value[..1] } else { "" };
    let bare = &value[quote.len()..value.len() - quote.len()];
    let is_prose = sign.starts_with(':') && quote.is_empty();
    let looks_random = bare.len() >= 6 && bare.bytes().any(|byte| byte.is_ascii_digit());
    let is_secret = match name.to_ascii_lowercase().as_str() {
        _ if matches!(bare, "None" | "null" | "nil" | "undefined") => false,
        _ if bare.ends_with("<secret>") => false,
        // A pair such as `('X-Api-Key', '…')` looks like a list of names.
        _ if sign.contains(',') => looks_random,
        "authorization" | "?key" | "&key" => looks_random,
        "signature" => looks_random && bare.len() >= 16 && !bare.contains(' '),
        "pwd" if bare.starts_with('/') => false,
        "token" => looks_random || bare.len() >= 16 || (sign == "=" && bare.len() >= 6),
        _ => !is_prose || looks_random || bare.len() >= 12,
    };
    is_secret.then(|| format!("{name}{sign}{prefix}{quote}<secret>{quote}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(text: &str, expected: &str) {
        assert_eq!(mask_credentials(text), expected);
    }

    #[test]
    fn credentials_are_masked() {
        check("postgres://app:p@ss!@db:5432/x", "postgres://app:<secret>@db:5432/x");
        check("redis://:hunter2@cache", "redis://:<secret>@cache");
        check("sent Bearer abc.DEF-123 to it", "sent Bearer <secret> to it");
        check("{'Authorization': 'Basic dXNlcjpwdw=='}", "{'Authorization': 'Basic <secret>'}");
        check("GET /x?api_key=k1&page=2", "GET /x?api_key=<secret>&page=2");
        check(r#"{"password": "two words"}"#, r#"{"password": "<secret>"}"#);
        check("X-Api-Key: 9f8e7d6c5b", "X-Api-Key: <secret>");
        check("Server=db;Password=swordfish;", "Server=db;Password=<secret>;");
        check(
            "postgres://app:ab/cd+9@db/x app:pw@tcp(db)/x",
            "postgres://app:<secret>@db/x app:<secret>@tcp(db)/x",
        );
        check(
            "('X-Api-Key', 'abc123def') map[X-Api-Key:[abc123def]]",
            "('X-Api-Key', '<secret>') map[X-Api-Key:[<secret>]]",
        );
        check(
            "['mysql', '--password', 'x'] curl -u admin:pw",
            "['mysql', '--password', '<secret>'] curl -u admin:<secret>",
        );
        check(
            "Cookie: sid=abc; theme=dark\nDB_PASS=bird",
            "Cookie: sid=<secret>\nDB_PASS=<secret>",
        );
        check(
            "<password>x</password> password: Some(\"x\")",
            "<password><secret></password> password: Some(\"<secret>\")",
        );
        check(
            "\"Authorization\": \"abc123def\" secret=b'x'",
            "\"Authorization\": \"<secret>\" secret=b'<secret>'",
        );
        check(r"'a\nBearer abc123def'", r"'a\nBearer <secret>'");
        check("AWS_SECRET_ACCESS_KEY=abc/def+ghi", "AWS_SECRET_ACCESS_KEY=<secret>");
    }

    #[test]
    fn so_are_those_with_odd_characters_or_escapes() {
        check("smtp://me@corp.example:hunter2@host", "smtp://me@corp.example:<secret>@host");
        check(r"mysql:\/\/app:it's@db", r"mysql:\/\/app:<secret>@db");
        check("u=postgres%3A%2F%2Fapp%3Ahunter2%40db", "u=postgres%3A%2F%2Fapp%3A<secret>%40db");
        check("Bearer 12|abcDEF%2F3 and", "Bearer <secret> and");
        check("Authorization: Bearer 12|abcDEF", "Authorization: Bearer <secret>");
        check("<Bearer [abc123def]> <Bearer ab[c123]def>", "<Bearer [<secret>]> <Bearer <secret>>");
        check("a=Bearer%20abc123def", "a=Bearer%20<secret>");
        check("UID=sa;PWD={hunter;2};", "UID=sa;PWD=<secret>;");
        check(r#""X-Api-Key":[]string{"abc123"}"#, r#""X-Api-Key":[]string{"<secret>"}"#);
    }

    #[test]
    fn well_known_key_shapes_are_masked() {
        // Put together here, so that no scanner takes this file for a leak.
        let filler = "A1b2C3d4".repeat(5);
        for prefix in ["ghp_", "github_pat_", "glpat-", "xoxb-", "sk_live_", "sk-", "AIza", "npm_"]
        {
            check(&format!("key {prefix}{filler} refused"), "key <secret> refused");
        }
        check(&format!(r"'a\nghp_{filler}'"), r"'a\n<secret>'");
        check(&format!("x%3Dghp_{filler} xapp-1-{filler}"), "x%3D<secret> <secret>");
        check(&format!("AKIA{}", "Q7".repeat(8)), "<secret>");
        check(&format!("eyJ{filler}.eyJ{filler}.{filler}"), "<secret>");
        let [begin, end] = ["BEGIN", "END"].map(|edge| format!("-----{edge} RSA PRIVATE KEY-----"));
        check(&format!("got {begin}\n{filler}\n{end}!"), "got <secret>!");
        check(&format!("got {begin}\n{filler}"), "got <secret>");
        check(&format!("[…]\n{filler}\n{filler}\n{end}"), "[…]\n<secret>");
    }

    #[test]
    fn words_about_credentials_stay() {
        for text in [
            "KeyError: 'token'",
            "SyntaxError: Unexpected token: '<'",
            "bad password: too short",
            "Bearer authentication failed",
            "assert token == other",
            "password=None",
            "missing ['password', 'email']",
            "http://localhost:8080/users/@me",
            "{'url':'http://localhost:80','to':'a@b.org'}",
            "f'Bearer {token}' f'password={password}'",
        ] {
            check(text, text);
        }
    }
}
