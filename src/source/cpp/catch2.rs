//! Catch2's test cases and sections, each with the title that Catch2 gives it.

use crate::model::pattern;
use crate::source::syntax::simple_name;
use crate::source::tokens::Tokens;
use crate::source::{Base, Found, Kind, Title};

/// `Language::declared_names` has one of these names for a file that uses Catch2's macros.
pub const MARKERS: &[&str] = &["TEST_CASE", "SCENARIO", "SECTION"];

/// Reads the test cases and sections in `text`. A test case has its fixture class as a base.
pub fn read(text: &str) -> Vec<Found> {
    if !may_be_in(text) {
        return Vec::new();
    }
    let tokens = Tokens::of_cpp(text);
    let mut found: Vec<Found> = Vec::new();
    // The definitions whose blocks are open.
    let mut around: Vec<usize> = Vec::new();
    for at in tokens.all().filter(|&at| tokens.word(at + 1) == "(") {
        let Some((definition, is_section)) = definition(&tokens, at, text) else { continue };
        let start = definition.extent.start;
        while around.pop_if(|outer| found[*outer].extent.end <= start).is_some() {}
        if !is_section {
            // With `#if` and `#else` a block may seem to stay open, but test cases never nest.
            around.drain(..).for_each(|outer| found[outer].extent.end = start);
        } else if around.is_empty() {
            // A section outside a test case is in a function, which any test case may call.
            around.push(found.len());
            found.push(Found::helper(definition.extent.clone()));
        }
        around.push(found.len());
        found.push(definition);
    }
    found
}

/// Whether `text` has Catch2's macros, and none of its blocks is left open.
pub fn is_whole(text: &str) -> bool {
    may_be_in(text) && Tokens::of_cpp(text).are_braces_paired()
}

fn may_be_in(text: &str) -> bool {
    MARKERS.iter().any(|marker| text.contains(marker))
}

/// What the macro at `at` defines, and whether that is a section.
fn definition(tokens: &Tokens, at: usize, text: &str) -> Option<(Found, bool)> {
    pattern!(
        TEST_CASE = r"^(?:(?:TEMPLATE_(?:PRODUCT_|LIST_)?)?TEST_CASE(?:_METHOD|_PERSISTENT_FIXTURE)?(?:_SIG)?|SCENARIO(?:_METHOD)?)$"
    );
    let name = tokens.word(at).trim_start_matches("CATCH_");
    let (prefix, is_section) = match name {
        "SECTION" | "DYNAMIC_SECTION" => ("", true),
        "GIVEN" => ("Given: ", true),
        "AND_GIVEN" => ("And given: ", true),
        "WHEN" => ("When: ", true),
        "AND_WHEN" => ("And when: ", true),
        "THEN" => ("Then: ", true),
        "AND_THEN" => ("And: ", true),
        _ if !TEST_CASE.is_match(name) => return None,
        _ if name.starts_with("SCENARIO") => ("Scenario: ", false),
        _ => ("", false),
    };
    let body = tokens.partner(at + 1)? + 1;
    // A section is an `if`, so its body may be one statement, such as the next section.
    let is_statement = is_section && tokens.word(body).starts_with(char::is_alphabetic);
    if !(tokens.word(body) == "{" || is_statement) || tokens.word_before(at, 1) == "define" {
        return None;
    }

    let mut arguments = tokens.arguments(at + 1).into_iter();
    let has_fixture = name.contains("_METHOD") || name.ends_with("_FIXTURE");
    let fixture = if has_fixture { Some(tokens.title(arguments.next()?).1) } else { None };
    let (written, place) = tokens.title(arguments.next()?);
    let mut title = Title::literal(prefix);
    title.push(&written);
    if name.starts_with("TEMPLATE_") {
        title.push_text(" - ");
        title.push_hole();
    }
    let extent = tokens.span(at).start..statement_end(tokens, body)?;
    let mut found = Found::new(Kind::Spec, title, place, extent);
    let base = |fixture| Base { name: simple_name(&text[fixture]).into(), module: None };
    found.details.bases.extend(fixture.map(base));
    Some((found, is_section))
}

/// Where in the text the statement or block ends that begins at `start`.
fn statement_end(tokens: &Tokens, start: usize) -> Option<usize> {
    const LONGEST_STATEMENT: usize = 256;
    let mut statement = tokens.outermost(start..tokens.all().end).take(LONGEST_STATEMENT);
    statement.find_map(|at| match tokens.word(at) {
        "{" => Some(tokens.block_end(at)),
        ";" => Some(tokens.span(at).end),
        _ => None,
    })
}
