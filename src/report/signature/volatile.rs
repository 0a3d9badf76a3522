//! Masks what changes from run to run, and leaves what tells two causes apart.

use std::sync::LazyLock;

use regex::Captures;

use crate::model::pattern;
use crate::report::rules::Replacement::{Decide, Text};
use crate::report::rules::Rules;

pub fn mask_volatile(text: &str) -> String {
    RULES.apply(text)
}

static RULES: LazyLock<Rules> = LazyLock::new(|| {
    Rules::new([
        (r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}", Text("<uuid>")),
        (
            concat!(
                r"(?:\d{4}[-/]\d\d[-/]\d\d[T _]|\b\d\d?[./]\d\d?[./]\d{4},? ",
                r"|\b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?(?:\d\d? )?(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) +(?:\d\d?,? )?(?:\d{4},? )?)",
                r"\d\d?[:-]\d\d(?:[:-]\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?",
                r"(?:Z|(?: GMT)? ?[+-]\d\d:?\d\d)?(?: [A-Z]{1,3}[TC]\b)?(?: \([A-Za-z ]+ Time\)| m=[+-][\d.]+| 20\d\d\b)?",
                r"|\b20\d{6}[T_-]?\d{6}(?:\d{3})?Z?\b|\b\d\d?:\d\d:\d\d(?:[.,]\d+)?\b",
                r"|datetime\.datetime\(\d[\d, ]*\d|tv_sec: \d+, tv_nsec: \d+",
                // Seconds to nanoseconds since 1970, from 2020 to 2036.
                r"|\b(?:1[6-9]|20)\d{8}(?:\.\d+|\d{3}|\d{6}|\d{9})?\b",
            ),
            Text("<time>"),
        ),
        (
            concat!(
                r#"(?m)(^|\b(?:GET|PUT|POST|PATCH|DELETE|HEAD) |[\s'"`(\[<=,]|file:(?://)?)("#,
                // A folder on Windows, such as a user's, often has spaces in its name.
                r#"[A-Za-z]:\\{1,2}(?:[\w.~@-]+(?: [\w.~@()-]+){0,2}\\{1,2})+[^\s'"`()\[\]<>,:;\\]+"#,
                r#"|(?:/?[A-Za-z]:)?(?:(?:/|\\{1,2})[^\s'"`()\[\]<>,:;/\\]+)+)"#,
            ),
            Decide(path),
        ),
        (
            r"(\.(?:py|[cm]?[jt]sx?|vue|java|kt|scala|groovy|go|rs|rb|php|cs|c|cc|cpp|cxx|h|hpp|swift|exs?|dart))(?:(?::\d+)+\b|\(\d+(?:,\d+)?\))",
            Text("${1}"),
        ),
        (r"((?:, |:|\b(?:at|on) )line) \d+", Text("${1} <line>")),
        (r"\b(\d{1,3}(?:\.\d{1,3}){3})(:|', )\d{2,5}\b", Decide(socket)),
        (
            r"(\blocalhost|\[[0-9a-f:]*:[0-9a-f]*\]|::1?|://[\w.-]+|\b(?:tcp|udp)[46]? [\w.-]*|\b[A-Za-z][\w-]*(?:\.[A-Za-z][\w-]*)+):\d{2,5}\b",
            Text("${1}:<port>"),
        ),
        (r"('(?:localhost|::1)', |\b(?i-u:port)[ =:]+)\d{2,5}\b", Text("${1}<port>")),
        (r"\b0[xX]([0-9a-fA-F]{6,})\b", Decide(address)),
        (r"\b([A-Z][\w$]*;?)@[0-9a-f]{4,8}\b", Text("${1}@<hash>")),
        (r"(\$Proxy|\$MockitoMock\$)\d+", Text("${1}")),
        (r"\$\$Lambda[$/][\w/]*(?:<address>)?(?:@[0-9a-f]+)?", Text("$$$$Lambda")),
        (r"\b([a-z][a-z_-]+):(\d{5})\b", Decide(ephemeral_port)),
        (
            r"(?m)^.*(?: [<>]=? |(?:less|greater) than|to be (?:below|above)|toBe(?:Less|Greater)Than).*$",
            Decide(measurements),
        ),
        (
            r"\b((?i-u:p?pid|tid|process|thread|goroutine|worker|pool|ThreadId)(?:[ _]?(?i-u:id))?[ #=:(-]{1,2}|gw|Task-|fd=|hashCode: |Object #|(?:nio|exec|epoll)-|\(node:|\(node |\w*Mock [^<>]*id=')\d+\b",
            Text("${1}<id>"),
        ),
        (r"(thread '[^']*') \(\d+\)", Text("${1}")),
        (r"==\d+==", Text("==<id>==")),
        (
            r"\b(?:\d+h)?(?:\d+m)?\d+(?:[.,]\d+)*(?:e-\d+)? ?(?:[nuµμm]s|s|msecs?|secs?|millis|(?:nano|micro|milli)?seconds?|mins?|minutes?|MILLISECONDS|SECONDS)\b|\bPT[\d.HM]*\d[HMS]\b|timedelta\([a-z]+=[\w=, ]+\)",
            Text("<duration>"),
        ),
        (r"\b(pc=)0x[0-9a-f]+|(-byte object )<[0-9A-F. -]+>", Text("${1}${2}<address>")),
        (r"\b([a-z]{2,5}_)([0-9A-Za-z]{14,})\b", Decide(prefixed_id)),
        // Request ids, object ids, container ids and ULIDs.
        (r"(\b|_)([0-9a-f]{8,}|[0-9A-F]{16,}|0[0-9A-HJKMNP-TV-Z]{25})\b", Decide(random_id)),
    ])
});

/// Keeps a file's name and masks its folder, which depends on where the checkout is. A path that
/// may be part of a URL, such as `/api/orders`, stays because it may tell two causes apart.
fn path(found: &Captures) -> Option<String> {
    pattern!(
        TEMPORARY =
            r"^(?:/private)?(?:/tmp|/var/tmp|/var/folders|/dev/shm)/|/(?:Temp|TEMP|_temp|tmp)/"
    );
    pattern!(
        ON_DISK = r"^/?[A-Za-z]:/|^/(?:home|Users|root|builds?|workspaces?|work|ci|github|__w|runner|opt|srv|mnt|var|usr|private|go|Volumes)/"
    );
    pattern!(ROUTE = r"^/(?:api|v\d+|static|assets|etc)/");
    pattern!(FILE_NAME = r"^.+\.[A-Za-z]\w{0,7}$");
    pattern!(CHOSEN_NAME = r"^[a-z]+\.[a-z]+$");

    let written = found[2].trim_end_matches('.');
    let (before, after) = (&found[1], &found[2][written.len()..]);
    let before = if before.starts_with("file:") { "" } else { before };
    let path = written.replace("\\\\", "/").replace('\\', "/");
    let (folder, name) = path.rsplit_once('/')?;
    // A name such as `index.js` says little by itself, so its parent folder is kept too.
    let is_generic = ["index.", "__init__.", "mod."].iter().any(|start| name.starts_with(start));
    let kept = folder
        .rsplit_once('/')
        .filter(|_| is_generic)
        .map_or(name, |(above, _)| &path[above.len() + 1..]);
    if before.starts_with(char::is_uppercase) {
        return None;
    } else if TEMPORARY.is_match(&path) {
        let is_source = path.matches('/').count() > 2 && FILE_NAME.is_match(name);
        let is_chosen = CHOSEN_NAME.is_match(name)
            || (is_source
                && !name.contains(|c: char| c.is_ascii_digit())
                && name.matches(char::is_uppercase).count() < 3);
        if !is_chosen || name.starts_with("tmp") {
            return Some(format!("{before}<tmp>{after}"));
        }
    } else if !ON_DISK.is_match(&path)
        && (folder.is_empty() || !FILE_NAME.is_match(name) || ROUTE.is_match(&path))
    {
        return None;
    }
    Some(format!("{before}<path>/{kept}{after}"))
}

/// Containers get a new address each time. The loopback address says more, and stays.
fn socket(found: &Captures) -> Option<String> {
    let host = if matches!(&found[1], "127.0.0.1" | "0.0.0.0") { &found[1] } else { "<ip>" };
    Some(format!("{host}{}<port>", &found[2]))
}

/// Masks a number after a colon only if it is in the range of ephemeral ports, since a number as in
/// `code:10001` is part of the cause.
fn ephemeral_port(found: &Captures) -> Option<String> {
    let is_port = found[2].parse::<u16>().is_ok_and(|port| port >= 32_768);
    let is_value = ["id", "code", "expected", "actual", "got", "was", "value"].contains(&&found[1]);
    (is_port && !is_value).then(|| format!("{}:<port>", &found[1]))
}

/// Masks long fractions in an inequality, since they are usually measurements such as timings.
fn measurements(found: &Captures) -> Option<String> {
    pattern!(MEASURED = r"\b\d+\.\d{5,}(?:e-\d+)?");
    Some(MEASURED.replace_all(&found[0], "<number>").into_owned())
}

/// Masks a memory address. Windows error codes such as `0x80070005` look the same, but stay.
fn address(found: &Captures) -> Option<String> {
    let digits = found[1].to_ascii_lowercase();
    let is_error_code =
        digits.len() == 8 && (digits.starts_with("80") || digits.starts_with("c00"));
    (!is_error_code).then(|| "<address>".to_owned())
}

/// Masks an id such as `req_Ab3dEf9hIjK2mN`. A name in camel case has fewer capitals, and stays.
fn prefixed_id(found: &Captures) -> Option<String> {
    let id = &found[2];
    let is_random = id.matches(char::is_uppercase).count() * 4 >= id.len()
        && id.contains(char::is_lowercase)
        && id.contains(char::is_numeric);
    is_random.then(|| format!("{}<id>", &found[1]))
}

/// Masks an id that mixes digits and letters. A plain number or word stays, however long it is.
fn random_id(found: &Captures) -> Option<String> {
    let digits = found[2].bytes().filter(u8::is_ascii_digit).count();
    (0 < digits && digits < found[2].len()).then(|| format!("{}<id>", &found[1]))
}
