//! The rows of arguments that a parameterized test's sources give, where they are written out.

use std::ops::Range;

use foldhash::HashMap;

use super::annotation::Annotation;
use crate::model::pattern;
use crate::source::Title;
use crate::source::tokens::Tokens;

/// Each row makes several titles, and many methods may share one source.
const MAX_ROWS: usize = 500;

type Cells = Vec<Title>;

pub struct ArgumentRow {
    /// The row's index in the report, counted from 1, if it is known. If every row has a number,
    /// the list of rows is complete.
    pub number: Option<usize>,
    pub cells: Cells,
    /// Whether even its numbers are text, as in CSV.
    pub is_all_text: bool,
}

/// The rows of each method in a file that only returns a list, by the method's name. If two methods
/// share a name, it has no rows.
pub struct Factories(HashMap<String, Option<Vec<Cells>>>);

/// The rows that a test's annotations give it. If some rows are unknown, a last row with a hole and
/// no number stands for them.
pub fn rows<'f>(
    annotations: &[Annotation],
    method: &Title,
    factories: &dyn Fn() -> &'f Factories,
) -> Vec<ArgumentRow> {
    let mut rows: Vec<ArgumentRow> = Vec::new();
    let mut is_numbered = true;
    for annotation in annotations.iter().filter(|annotation| !gives_no_arguments(annotation)) {
        let written = written_rows(annotation, method, factories);
        // An enum's constants come in the order of their declaration.
        is_numbered &= written.is_some() && &*annotation.name != "EnumSource";
        let is_all_text = &*annotation.name == "CsvSource";
        for cells in written.unwrap_or_default() {
            let number = is_numbered.then_some(rows.len() + 1);
            rows.push(ArgumentRow { number, cells, is_all_text });
        }
    }
    if !is_numbered || rows.len() > MAX_ROWS {
        rows.truncate(MAX_ROWS);
        rows.push(ArgumentRow { number: None, cells: vec![Title::hole()], is_all_text: false });
    }
    rows
}

/// An annotation that we do not know may be a project's own source of arguments.
fn gives_no_arguments(annotation: &Annotation) -> bool {
    pattern!(
        KNOWN = r"^(?:ParameterizedTest|DisplayName|Tags?|Timeout|Order|ExtendWith|Override|Throws|Suppress\w*|(?:En|Dis)abled\w*)$"
    );
    KNOWN.is_match(&annotation.name)
}

fn written_rows<'f>(
    source: &Annotation,
    method: &Title,
    factories: &dyn Fn() -> &'f Factories,
) -> Option<Vec<Cells>> {
    let single = |value: &Title| vec![value.clone()];
    let (null, empty) = (vec![Title::literal("null")], vec![Title::hole()]);
    match &*source.name {
        "NullSource" => Some(vec![null]),
        "EmptySource" => Some(vec![empty]),
        "NullAndEmptySource" => Some(vec![null, empty]),
        "ValueSource" => {
            let value = |(kind, value): &(Option<&str>, Title)| match value.as_literal() {
                _ if matches!(kind, Some("doubles" | "floats")) => vec![Title::hole()],
                Some(number) if *kind != Some("strings") => vec![plain_value(number)],
                _ => single(value),
            };
            // In Kotlin, `arrayOf(…)` is one unknown value that stands for many.
            let is_listed = |rows: &Vec<Cells>| rows.len() > 1 || rows.iter().all(is_known);
            Some(source.arguments.iter().map(value).collect()).filter(is_listed)
        }
        "EnumSource" if source.has_only(&["value", "names"]) => {
            Some(source.values("names").map(single).collect())
        }
        "CsvSource" if source.has_only(&["value", "textBlock"]) => {
            let mut lines: Vec<&str> =
                source.values("value").map(Title::as_literal).collect::<Option<_>>()?;
            for block in source.values("textBlock") {
                let is_row = |line: &&str| !line.is_empty() && !line.starts_with('#');
                lines.extend(block.as_literal()?.lines().map(str::trim).filter(is_row));
            }
            Some(lines.into_iter().map(csv_cells).collect())
        }
        "MethodSource" => {
            let unnamed = source.arguments.is_empty().then_some(method);
            let mut rows = Vec::new();
            for name in source.values("value").chain(unnamed) {
                rows.extend_from_slice(factories().0.get(name.as_literal()?)?.as_ref()?);
            }
            Some(rows)
        }
        _ => None,
    }
}

fn is_known(cells: &Cells) -> bool {
    cells.iter().all(|cell| cell.as_literal().is_some())
}

fn csv_cells(line: &str) -> Cells {
    pattern!(CELL = r",\s*(?:'((?:[^']|'')*)'\s*|([^,]*))");
    let line = format!(",{line}");
    let cell = |found: regex::Captures| match (found.get(1), found.get(2)) {
        (Some(quoted), _) => Title::literal(&quoted.as_str().replace("''", "'")),
        (_, Some(plain)) if !plain.as_str().trim().is_empty() => {
            Title::literal(plain.as_str().trim())
        }
        _ => Title::literal("null"),
    };
    CELL.captures_iter(&line).map(cell).collect()
}

/// A number or the like, if Java prints it as it is written.
fn plain_value(written: &str) -> Title {
    pattern!(PLAIN = r"^(?:0|-?[1-9][0-9]*|true|false|null)$");
    let written = written.trim_end_matches('L');
    if PLAIN.is_match(written) { Title::literal(written) } else { Title::hole() }
}

impl Factories {
    pub fn new(tokens: &Tokens) -> Self {
        let mut factories = HashMap::default();
        for name in
            tokens.all().filter(|&at| tokens.word(at + 1) == "(" && tokens.word(at + 2) == ")")
        {
            let Some(value) = returned(tokens, name + 3) else { continue };
            factories
                .entry(tokens.word(name).trim_matches('`').to_owned())
                .and_modify(|rows| *rows = None)
                .or_insert_with(|| listed_rows(tokens, value));
        }
        Self(factories)
    }
}

/// Where the body's value or first statement begins, if a method's parameters end before `at`.
fn returned(tokens: &Tokens, at: usize) -> Option<usize> {
    const LONGEST_TYPE: usize = 24;
    let is_typed = matches!(tokens.word(at), ":" | "throws");
    let reach = if is_typed { LONGEST_TYPE } else { 1 };
    let body = (at..at + reach).find(|&at| matches!(tokens.word(at), "{" | "="))?;
    Some(if tokens.word(body + 1) == "return" { body + 2 } else { body + 1 })
}

/// The rows of a `Stream.of(…)` or the like at `start`, if nothing more is done with it.
fn listed_rows(tokens: &Tokens, start: usize) -> Option<Vec<Cells>> {
    pattern!(LIST = r"^(?:(?:\w*Stream|List)\.of|Arrays\.asList|listOf|arrayOf|sequenceOf)$");
    pattern!(ROW = r"^(?:Arguments\.)?(?:of|arguments)$");
    let (callee, open) = call_at(tokens, start)?;
    let after = tokens.word(tokens.partner(open)? + 1);
    if !LIST.is_match(&callee) || !matches!(after, ";" | "}" | "@" | "fun" | "private" | "val") {
        return None;
    }
    let row = |element: Range<usize>| match whole_call(tokens, &element) {
        Some((callee, open)) if ROW.is_match(&callee) => {
            Some(elements(tokens, open)?.into_iter().map(|one| cell(tokens, one)).collect())
        }
        _ => Some(vec![cell(tokens, element)]),
    };
    let listed = elements(tokens, open)?;
    // One unknown element may be an array of many.
    let is_one_call = listed.first().and_then(|only| whole_call(tokens, only));
    let is_one_row = is_one_call.is_some_and(|(callee, _)| ROW.is_match(&callee));
    let rows: Vec<Cells> = listed.into_iter().map(row).collect::<Option<_>>()?;
    (rows.len() > 1 || is_one_row || rows.iter().all(is_known)).then_some(rows)
}

/// The arguments of a call, unless type arguments or Kotlin's spread hide how many there are.
fn elements(tokens: &Tokens, open: usize) -> Option<Vec<Range<usize>>> {
    let all = tokens.arguments(open);
    let is_plain = |one: &Range<usize>| {
        let count =
            |sign| tokens.outermost(one.clone()).filter(|&at| tokens.word(at) == sign).count();
        tokens.word(one.start) != "*" && count("<") <= count(">")
    };
    all.iter().all(is_plain).then_some(all)
}

fn cell(tokens: &Tokens, mut value: Range<usize>) -> Title {
    if let Some((callee, open)) = whole_call(tokens, &value)
        && matches!(&*callee, "named" | "Named.of" | "Named.named")
    {
        value = tokens.arguments(open).into_iter().next().unwrap_or(value);
    }
    match value.len() {
        1 if tokens.is_string(value.start) => tokens.title(value).0,
        1 | 2 => plain_value(&value.map(|at| tokens.word(at)).collect::<String>()),
        _ => Title::hole(),
    }
}

/// The name that is called at `start`, with its class if it has one, and where its arguments open.
fn call_at(tokens: &Tokens, start: usize) -> Option<(String, usize)> {
    let open = [start + 1, start + 3].into_iter().find(|&at| tokens.word(at) == "(")?;
    Some(((start..open).map(|at| tokens.word(at)).collect(), open))
}

fn whole_call(tokens: &Tokens, expression: &Range<usize>) -> Option<(String, usize)> {
    call_at(tokens, expression.start)
        .filter(|&(_, open)| tokens.partner(open) == Some(expression.end - 1))
}
