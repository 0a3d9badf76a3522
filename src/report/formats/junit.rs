//! JUnit XML. Collects a file's suites and test cases as they are written, whichever runner wrote them.

use std::borrow::Cow;
use std::sync::Arc;

use super::known::{KnownTags, LONGEST_TAG};
use crate::model::words::shorten;
use crate::model::{Key, Position, Status, safe};
use crate::report::escape::{attribute, unescape};
use crate::report::failure::Excerpt;
use crate::report::time::parse_millis;
use crate::report::written::{CaseResult, CaseTag, Group, MAX_SUITE_BYTES, Role, Written};
use crate::report::xml::{Tag, Token, Xml};
use crate::report::{Attempt, Cause, Failure, Refusal, ReportTime, SuiteError};

pub const MAX_DEPTH: usize = 128;

/// How much of a comment is kept. Runners that put information in a comment put it at the start.
const COMMENT_CHARACTERS: usize = 1000;

pub fn parse(mut xml: Xml, known: &mut KnownTags) -> Result<Written, Refusal> {
    let written = Written::with_room_for(known.last_count);
    let mut parser = Parser { known, written, open: Vec::new(), result: None, foreign_child: None };
    match parser.documents(&mut xml) {
        Ok(()) => {
            parser.known.last_count = parser.written.cases.len();
            Ok(parser.written)
        }
        Err(cause) => Err(Refusal {
            at: if cause == Cause::NotXml { Position::default() } else { xml.position() },
            is_report: !parser.written.groups.is_empty() && !cause.is_other_format(),
            cause,
        }),
    }
}

struct Parser<'k> {
    known: &'k mut KnownTags,
    written: Written,
    open: Vec<Open>,
    /// The outcome element that is open, if one is.
    result: Option<OpenResult>,
    /// The name of the first element in a suite that is not part of JUnit XML. If the file has no
    /// test cases, the refusal names it.
    foreign_child: Option<String>,
}

#[derive(Clone, Copy)]
enum Open {
    Group(usize),
    Case(usize),
    Result,
    /// An element inside a result, whose text is part of the failure's.
    ResultText,
    /// Output or properties: nothing inside them is a test or an outcome.
    Opaque,
    /// An element that is not part of JUnit XML. Its children are treated as children of its
    /// parent.
    Wrapper,
}

struct OpenResult {
    role: Role,
    status: Status,
    at: Position,
    kind: String,
    message: String,
    millis: Option<u32>,
    text: Excerpt,
}

impl Parser<'_> {
    fn documents(&mut self, xml: &mut Xml) -> Result<(), Cause> {
        let mut in_console_text = false;
        let mut after_prolog = false;
        loop {
            let is_first = self.written.groups.is_empty();
            match xml.next_outside(&mut in_console_text)? {
                Token::Open(tag) if is_group(tag.name()) => {
                    self.open(&tag)?;
                    self.contents(xml)?;
                    (in_console_text, after_prolog) = (true, false);
                }
                Token::Open(tag) if tag.name() == "testcase" => {
                    return Err(Cause::Malformed("a <testcase> is outside any suite".to_owned()));
                }
                Token::Open(tag) if is_first => return Err(other_format(tag.name())),
                Token::Open(tag) => {
                    let root = safe::line(tag.name());
                    return Err(Cause::Malformed(format!(
                        "a <{root}> document follows the report"
                    )));
                }
                Token::Close => {
                    return Err(Cause::Malformed("an end tag has no start tag".to_owned()));
                }
                Token::Declaration(keyword) => {
                    // JaCoCo and Cobertura have a DOCTYPE, and are no report with or without it.
                    return Err(match xml.peek_root()? {
                        Some(root) if is_first && !is_group(&root) => other_format(&root),
                        _ => Cause::Declaration(keyword),
                    });
                }
                Token::Prolog => (in_console_text, after_prolog) = (false, true),
                Token::Comment(text) => {
                    let text = shorten(text.trim(), COMMENT_CHARACTERS);
                    self.add_comment(xml.position(), text)?;
                }
                Token::End if after_prolog => {
                    return Err(Cause::CutOff("before its first element".to_owned()));
                }
                Token::End if is_first && in_console_text => return Err(Cause::NotXml),
                Token::End if is_first => return Err(Cause::Empty),
                Token::End => break,
            }
        }
        match &self.foreign_child {
            Some(child) if self.written.cases.is_empty() => Err(Cause::OtherFormat(format!(
                "XML with <{}> elements in place of <testcase>",
                safe::line(child)
            ))),
            _ => Ok(()),
        }
    }

    /// Reads on until the root element is closed.
    fn contents(&mut self, xml: &mut Xml) -> Result<(), Cause> {
        while let Some(&innermost) = self.open.last() {
            if let Open::Group(group) = innermost
                && self.open.len() < MAX_DEPTH
            {
                self.known_cases(xml, group)?;
            }
            let keep = match (innermost, &mut self.result) {
                (Open::Result | Open::ResultText, Some(result)) if result.status.is_failure() => {
                    Some(&mut result.text)
                }
                _ => None,
            };
            let is_text = matches!(innermost, Open::Result | Open::ResultText | Open::Opaque);
            match xml.next_inside(keep)? {
                Token::Open(tag) => self.open(&tag)?,
                Token::Close => self.close()?,
                Token::Declaration(keyword) if !is_text => return Err(Cause::Declaration(keyword)),
                Token::Comment(text) if matches!(innermost, Open::Group(_)) => {
                    let text = shorten(text.trim(), COMMENT_CHARACTERS);
                    self.add_comment(xml.position(), text)?;
                }
                Token::Declaration(_) | Token::Prolog | Token::Comment(_) => {}
                Token::End => return Err(Cause::CutOff("before its last closing tag".to_owned())),
            }
        }
        Ok(())
    }

    /// The fast path. It consumes `<testcase>` elements without parsing them, as long as their tags
    /// are known from an earlier report and they have no children.
    fn known_cases(&mut self, xml: &mut Xml, group: usize) -> Result<(), Cause> {
        loop {
            let (ahead, at) = xml.peek_past_blanks(LONGEST_TAG)?;
            let Some((length, millis, head)) = self.known.recognise(ahead) else { return Ok(()) };
            self.written.push_case(head.case(&self.written.groups, group, at, millis))?;
            xml.skip(length);
        }
    }

    fn add_comment(&mut self, at: Position, text: String) -> Result<(), Cause> {
        if !text.is_empty() {
            self.written.budget.spend_on_item(text.len())?;
            self.written.comments.push((at, text));
        }
        Ok(())
    }

    fn open(&mut self, tag: &Tag) -> Result<(), Cause> {
        if self.open.len() == MAX_DEPTH {
            return Err(Cause::TooDeep(MAX_DEPTH));
        }
        let name = tag.name();
        let parent = self.open.iter().rev().find(|open| !matches!(open, Open::Wrapper)).copied();
        let opened = match (parent, name) {
            (Some(Open::Opaque), _) | (_, "system-out" | "system-err" | "properties") => {
                Open::Opaque
            }
            (Some(Open::Result | Open::ResultText), _) => {
                // Keeps the text of neighbouring elements, such as <expected> and <actual>, apart.
                if let Some(result) = &mut self.result {
                    result.text.push(b"\n");
                }
                Open::ResultText
            }
            (_, "testcase") => self.open_case(tag)?,
            _ if is_group(name) => self.open_group(tag)?,
            _ => match (parent, result_element(name)) {
                (Some(Open::Case(_)), Some(result))
                | (_, Some(result @ (Role::Own, Status::Fail | Status::Error))) => {
                    self.open_result(tag, result)?
                }
                (Some(Open::Group(_)), None) if !is_header_element(name) => {
                    self.foreign_child.get_or_insert_with(|| name.to_owned());
                    Open::Wrapper
                }
                _ => Open::Wrapper,
            },
        };
        self.open.push(opened);
        if tag.is_empty {
            self.close()?;
        }
        Ok(())
    }

    fn open_group(&mut self, tag: &Tag) -> Result<Open, Cause> {
        let index = self.written.groups.len();
        let mut group = Group { root: index, at: tag.at, ..Group::default() };
        let mut timestamp = None;
        tag.attributes(|name, raw| match name {
            "name" => group.name = attribute(&raw).into_owned(),
            "hostname" if !raw.is_empty() => group.hostname = Some(attribute(&raw).into()),
            "file" | "filepath" if !raw.is_empty() => group.file = Some(attribute(&raw).into()),
            "id" => group.has_id = true,
            "tests" => group.claimed_tests = raw.trim().parse().ok(),
            "errors" => group.claimed_errors = raw.trim().parse().ok(),
            "failures" => group.claimed_failures = raw.trim().parse().ok(),
            "time" => group.seconds = raw.trim().parse().ok(),
            "timestamp" => timestamp = ReportTime::parse(&attribute(&raw)),
            _ => {}
        })?;
        self.written.started = self.written.started.into_iter().chain(timestamp).min();

        group.parent = self.innermost_group();
        let parent = group.parent.map(|parent| &self.written.groups[parent]);
        if let Some(parent) = parent {
            group.root = parent.root;
            group.file = group.file.or_else(|| parent.file.clone());
        }
        let outer = parent.map(|parent| &parent.suite);
        group.is_in_suite = parent.is_some_and(|parent| parent.is_in_suite);
        group.suite = match (tag.name(), outer) {
            ("testsuite", Some(outer)) if group.is_in_suite => {
                format!("{outer} / {}", group.name).into()
            }
            ("testsuite", _) => group.name.as_str().into(),
            (_, outer) => outer.cloned().unwrap_or_default(),
        };
        if group.suite.len() > MAX_SUITE_BYTES {
            return Err(Cause::SuiteNameTooLong(MAX_SUITE_BYTES));
        }
        self.written.budget.spend_on_item(tag.inside().len() + group.suite.len())?;
        group.is_in_suite |= tag.name() == "testsuite";
        self.written.groups.push(group);
        Ok(Open::Group(index))
    }

    fn open_case(&mut self, tag: &Tag) -> Result<Open, Cause> {
        let (mut name, mut classname, mut class, mut file) = (None, None, None, None);
        let (mut line, mut marked, mut millis, mut times) = (None, None, None, Vec::new());
        let mut is_marked_flaky = false;
        tag.attributes(|attribute, raw| match attribute {
            "name" => name = Some(raw),
            "classname" => classname = Some(raw),
            "class" => class = Some(raw),
            "file" if !raw.is_empty() => file = Some(raw),
            "line" | "lineno" => line = raw.trim().parse().ok(),
            "status" | "result" => marked = marked.or(marked_status(&raw)),
            "flaky" => is_marked_flaky = raw.eq_ignore_ascii_case("true"),
            "time" | "timestamp" => {
                let start = raw
                    .as_bytes()
                    .first()
                    .and_then(|first| tag.inside().as_bytes().element_offset(first));
                let is_duration = attribute == "time";
                millis = millis.or(parse_millis(raw.as_bytes()).filter(|_| is_duration));
                times.extend(start.map(|start| (start..start + raw.len(), is_duration)));
            }
            _ => {}
        })?;

        let index = self.innermost_group().unwrap_or_default();
        let group = &self.written.groups[index];
        let previous = self.written.cases.last();
        let key = Key {
            suite: group.suite.clone(),
            classname: shared(
                &classname.or(class).unwrap_or_default(),
                previous.map(|case| &case.key.classname),
            ),
            name: attribute(&name.unwrap_or_default()).into(),
        };
        // ExUnit writes `test/a_test.exs:7`.
        if let (None, Some((path, number))) =
            (line, file.as_deref().and_then(|file| file.rsplit_once(':')))
            && let Ok(number) = number.parse()
        {
            (file, line) = (Some(path.to_owned().into()), Some(number));
        }
        let file = file.map(|file| shared(&file, previous.and_then(|case| case.file.as_ref())));
        let mut head = CaseTag { file, line, marked, is_marked_flaky, ..CaseTag::of(key) };
        self.known.learn(tag.inside(), tag.is_empty, &times, &head);
        self.written.push_case(head.case(&self.written.groups, index, tag.at, millis))?;
        Ok(Open::Case(self.written.cases.len() - 1))
    }

    fn open_result(&mut self, tag: &Tag, (role, status): (Role, Status)) -> Result<Open, Cause> {
        let (mut kind, mut message, mut millis) = (Cow::default(), Cow::default(), None);
        tag.attributes(|name, raw| match name {
            "type" => kind = raw,
            "message" => message = raw,
            "time" => millis = parse_millis(raw.as_bytes()),
            _ => {}
        })?;
        self.result = Some(OpenResult {
            role: if status == Status::Skip && kind == "todo" { Role::Todo } else { role },
            status,
            at: tag.at,
            kind: attribute(&kind).into_owned(),
            // Unlike a name, a message keeps its raw line ends, because RSpec and unittest write
            // multi-line messages that way.
            message: unescape(&message).into_owned(),
            millis,
            text: Excerpt::default(),
        });
        Ok(Open::Result)
    }

    fn close(&mut self) -> Result<(), Cause> {
        let Some(Open::Result) = self.open.pop() else { return Ok(()) };
        let Some(OpenResult { role, status, at, kind, message, millis, text }) = self.result.take()
        else {
            return Ok(());
        };
        let failure = status.is_failure().then(|| Arc::new(Failure::new(&kind, &message, text)));
        self.written.budget.spend_on_item(failure.as_ref().map_or(0, |failure| failure.size()))?;
        match (self.open.iter().rev().find(|open| !matches!(open, Open::Wrapper)), failure) {
            (Some(&Open::Case(case)), failure) => {
                let attempt = Attempt { status, failure, millis };
                self.written.cases[case].results.push(CaseResult { role, attempt });
            }
            (Some(&Open::Group(group)), Some(failure)) => {
                let suite = self.written.groups[group].suite.clone();
                self.written.suite_errors.push(SuiteError { suite, at, failure });
            }
            _ => {}
        }
        Ok(())
    }

    fn innermost_group(&self) -> Option<usize> {
        self.open.iter().rev().find_map(|open| match open {
            Open::Group(group) => Some(*group),
            _ => None,
        })
    }
}

/// Decodes an attribute's value. If the previous case had the same value, its allocation is shared.
fn shared(raw: &str, previous: Option<&Arc<str>>) -> Arc<str> {
    let value = attribute(raw);
    previous.filter(|previous| ***previous == *value).cloned().unwrap_or_else(|| value.into())
}

/// What a case's `status` or `result` attribute says, for when it has no result element.
/// GoogleTest marks skips so; CTest and behave also mark failures.
fn marked_status(value: &str) -> Option<Status> {
    match &*value.to_ascii_lowercase() {
        "notrun" | "disabled" | "skipped" => Some(Status::Skip),
        "fail" | "failed" => Some(Status::Fail),
        "error" | "errored" => Some(Status::Error),
        _ => None,
    }
}

fn is_group(element: &str) -> bool {
    matches!(element, "testsuites" | "testsuite" | "testrun")
}

/// AntUnit writes a suite's header as elements.
fn is_header_element(element: &str) -> bool {
    matches!(element, "tests" | "failures" | "errors" | "time")
}

fn result_element(element: &str) -> Option<(Role, Status)> {
    Some(match element {
        "failure" => (Role::Own, Status::Fail),
        "error" => (Role::Own, Status::Error),
        "skipped" => (Role::Own, Status::Skip),
        "flakyFailure" => (Role::Before, Status::Fail),
        "flakyError" => (Role::Before, Status::Error),
        "rerunFailure" => (Role::After, Status::Fail),
        "rerunError" => (Role::After, Status::Error),
        _ => return None,
    })
}

fn other_format(root: &str) -> Cause {
    let format = match root {
        "coverage" | "CoverageSession" => "a coverage report",
        "report" => "a coverage report or another <report> document",
        "assemblies" | "assembly" => "an xUnit.net report",
        "failsafe-summary" => "a Maven Failsafe summary",
        "Site" => "a CTest dashboard file",
        "robot" => "Robot Framework's own output",
        "html" | "HTML" => "an HTML page",
        _ => {
            return Cause::OtherFormat(format!("XML with the root element {}", safe::quoted(root)));
        }
    };
    Cause::OtherFormat(format.to_owned())
}
