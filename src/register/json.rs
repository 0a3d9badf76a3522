//! A strict JSON parser that keeps the position of every value, and continues after syntax errors.
//!
//! serde_json keeps no places and hides repeated keys; jsonc-parser gives no tree after an error.
//! A register is validated while it is typed, when it has a syntax error more often than not.

use foldhash::HashSet;

use crate::model::safe::quoted;
use crate::model::{Code, Span};

/// The top object is at depth 1.
pub const MAX_DEPTH: usize = 16;

/// After this many the text is not JSON at all, and further errors would only be noise.
const MOST_ERRORS: usize = 50;

pub struct Node {
    pub span: Span,
    pub value: Value,
    /// Whether it contains a syntax error. If so, a field that seems to be missing may only be
    /// unreadable.
    pub is_damaged: bool,
}

pub enum Value {
    Null,
    Bool(bool),
    Number(f64),
    Text(String),
    List(Vec<Node>),
    Object(Vec<Member>),
    /// A value that could not be parsed. Its error has already been reported.
    Broken,
}

pub struct Member {
    pub key: String,
    pub key_span: Span,
    pub node: Node,
}

pub struct SyntaxError {
    pub code: Code,
    pub span: Span,
    pub message: String,
}

impl Node {
    pub fn get(&self, name: &str) -> Option<&Self> {
        let Value::Object(members) = &self.value else { return None };
        members.iter().find(|member| member.key == name).map(|member| &member.node)
    }
}

pub fn parse(text: &str) -> (Node, Vec<SyntaxError>) {
    let mut parser =
        JsonParser { text, token: JsonToken::End, span: 0..0, previous: 0..0, errors: Vec::new() };
    parser.advance();
    let root = parser.value(1, false);
    if parser.token != JsonToken::End {
        parser.error(
            parser.span.clone(),
            "the register has ended before this; remove it, or look for a \"}\" too many",
        );
    }
    (root, parser.errors)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum JsonToken {
    /// One of `{}[]:,`.
    Sign(u8),
    Quoted,
    /// A number, a keyword or a mistake.
    Word,
    End,
}

struct JsonParser<'a> {
    text: &'a str,
    token: JsonToken,
    span: Span,
    previous: Span,
    errors: Vec<SyntaxError>,
}

impl JsonParser<'_> {
    fn value(&mut self, depth: usize, in_list: bool) -> Node {
        let (start, errors) = (self.span.start, self.errors.len());
        let value = match self.token {
            JsonToken::Sign(b'{' | b'[') if depth > MAX_DEPTH => self.skip_too_deep(),
            JsonToken::Sign(b'{') => self.object(depth, in_list),
            JsonToken::Sign(b'[') => self.list(depth),
            JsonToken::Quoted => self.string().map_or(Value::Broken, Value::Text),
            JsonToken::Word => self.word(),
            JsonToken::Sign(_) | JsonToken::End => {
                let span = self.previous.clone();
                self.error(
                    span.clone(),
                    if span.is_empty() {
                        "the file has no register in it; save it if it is open, or else delete it"
                    } else {
                        "a value must follow"
                    },
                );
                return Node { span, value: Value::Broken, is_damaged: true };
            }
        };
        Node { span: start..self.previous.end, value, is_damaged: self.errors.len() > errors }
    }

    fn object(&mut self, depth: usize, in_list: bool) -> Value {
        let opening = self.take();
        let (mut members, mut keys) = (Vec::new(), HashSet::default());
        loop {
            match self.token {
                JsonToken::Sign(b'}') => break self.advance(),
                JsonToken::Quoted | JsonToken::Word => {}
                // The list around it goes on or ends, so this object was meant to have ended.
                JsonToken::Sign(b'{' | b']') if in_list => break self.unclosed(opening, '}'),
                JsonToken::End => break self.unclosed(opening, '}'),
                JsonToken::Sign(_) => {
                    self.skip_unexpected(depth, "a field name in double quotes");
                    continue;
                }
            }
            let Some(member) = self.member(depth) else { continue };
            if !keys.insert(member.key.clone()) {
                let message =
                    format!("{} is in this object twice; remove one", quoted(&member.key));
                self.errors.push(SyntaxError {
                    code: Code::DuplicateKey,
                    span: member.key_span.clone(),
                    message,
                });
            }
            members.push(member);
            self.separator(b'}');
        }
        Value::Object(members)
    }

    fn member(&mut self, depth: usize) -> Option<Member> {
        let key_span = self.span.clone();
        let key = if self.token == JsonToken::Quoted {
            self.string()
        } else {
            self.error(key_span.clone(), "a field name must be in double quotes");
            self.advance();
            Some(self.text[key_span.clone()].trim_matches('\'').to_owned())
        };
        if self.token != JsonToken::Sign(b':') {
            self.error(key_span, "a \":\" and a value must follow this name");
            if self.token == JsonToken::Sign(b',') {
                self.advance();
            }
            return None;
        }
        let colon = self.take();
        // A value that is still to be typed must not swallow the next field's name.
        let node = if self.token == JsonToken::Quoted
            && self.text[self.span.end..].trim_start().starts_with(':')
        {
            self.error(colon.clone(), "a value must follow");
            Node { span: colon, value: Value::Broken, is_damaged: true }
        } else {
            self.value(depth + 1, false)
        };
        Some(Member { key: key?, key_span, node })
    }

    fn list(&mut self, depth: usize) -> Value {
        let opening = self.take();
        let mut items = Vec::new();
        loop {
            match self.token {
                JsonToken::Sign(b']') => break self.advance(),
                JsonToken::Sign(b'}') | JsonToken::End => break self.unclosed(opening, ']'),
                JsonToken::Sign(b',' | b':') => self.skip_unexpected(depth, "a value"),
                _ => {
                    items.push(self.value(depth + 1, true));
                    self.separator(b']');
                }
            }
        }
        Value::List(items)
    }

    fn separator(&mut self, closing: u8) {
        match self.token {
            JsonToken::Sign(b',') => {
                let comma = self.take();
                if self.token == JsonToken::Sign(closing) {
                    self.error(comma, "JSON allows no comma after the last item; remove it");
                }
            }
            JsonToken::Sign(b'}' | b']' | b':') | JsonToken::End => {}
            // An object that was left open has taken the comma already.
            _ if self.text[self.previous.clone()] == *"," => {}
            _ => self.error(self.previous.clone(), "a comma must follow this"),
        }
    }

    fn string(&mut self) -> Option<String> {
        let span = self.take();
        let decoded = serde_json::from_str(&self.text[span.clone()]);
        let advice = |error: serde_json::Error| match error.is_eof() {
            true => "this text has no closing quote",
            false => "this text has a control character or a bad escape; write a backslash as \\\\",
        };
        decoded.map_err(|error| self.error(span, advice(error))).ok()
    }

    fn word(&mut self) -> Value {
        let span = self.take();
        match serde_json::from_str(&self.text[span.clone()]) {
            Ok(serde_json::Value::Null) => Value::Null,
            Ok(serde_json::Value::Bool(switch)) => Value::Bool(switch),
            Ok(serde_json::Value::Number(number)) => {
                Value::Number(number.as_f64().unwrap_or(f64::NAN))
            }
            _ => {
                self.error(span, "this is no JSON value; put text in double quotes");
                Value::Broken
            }
        }
    }

    fn skip_too_deep(&mut self) -> Value {
        let message = format!("this is nested deeper than the limit of {MAX_DEPTH}");
        self.errors.push(SyntaxError {
            code: Code::LimitExceeded,
            span: self.span.clone(),
            message,
        });
        let mut open = 0_usize;
        loop {
            match self.token {
                JsonToken::Sign(b'{' | b'[') => open += 1,
                JsonToken::Sign(b'}' | b']') => open -= 1,
                JsonToken::End => return Value::Broken,
                _ => {}
            }
            self.advance();
            if open == 0 {
                return Value::Broken;
            }
        }
    }

    fn skip_unexpected(&mut self, depth: usize, expected: &str) {
        self.error(self.span.clone(), &format!("{expected} must stand here"));
        if matches!(self.token, JsonToken::Sign(b'{' | b'[')) {
            self.value(depth + 1, false);
        } else {
            self.advance();
        }
    }

    fn unclosed(&mut self, opening: Span, closing: char) {
        self.error(opening, &format!("this is never closed; add its \"{closing}\""));
    }

    /// Reports a syntax error, unless the previous one has the same span.
    fn error(&mut self, span: Span, message: &str) {
        if self.errors.len() < MOST_ERRORS
            && self.errors.last().is_none_or(|last| last.span != span)
        {
            self.errors.push(SyntaxError {
                code: Code::InputMalformed,
                span,
                message: message.to_owned(),
            });
        }
    }

    fn take(&mut self) -> Span {
        self.advance();
        self.previous.clone()
    }

    fn advance(&mut self) {
        self.previous = self.span.clone();
        let mut from = self.span.end;
        loop {
            let rest = self.text[from..].trim_start_matches([' ', '\t', '\n', '\r']);
            let start = self.text.len() - rest.len();
            let (token, length) = next_token(rest);
            from = start + length;
            match token {
                _ if self.errors.len() >= MOST_ERRORS => {
                    (self.token, self.span) = (JsonToken::End, start..start)
                }
                Some(token) => (self.token, self.span) = (token, start..from),
                None => {
                    self.error(
                        start..from,
                        "JSON allows no comments; use \"reason\" or \"metadata\"",
                    );
                    continue;
                }
            }
            return;
        }
    }
}

/// The token that `rest` starts with, or none for a comment, and its length.
fn next_token(rest: &str) -> (Option<JsonToken>, usize) {
    let line_end = || rest.find(['\n', '\r']).unwrap_or(rest.len());
    match rest.as_bytes() {
        [] => (Some(JsonToken::End), 0),
        [sign @ (b'{' | b'}' | b'[' | b']' | b':' | b','), ..] => (Some(JsonToken::Sign(*sign)), 1),
        [b'/', b'/', ..] => (None, line_end()),
        [b'/', b'*', ..] => (None, rest[2..].find("*/").map_or(rest.len(), |end| end + 4)),
        [b'"', inside @ ..] => {
            let mut is_escaped = false;
            let end = inside.iter().position(|&byte| {
                let ends = matches!(byte, b'\n' | b'\r') || (byte == b'"' && !is_escaped);
                is_escaped = byte == b'\\' && !is_escaped;
                ends
            });
            (
                Some(JsonToken::Quoted),
                end.map_or(rest.len(), |end| end + 1 + usize::from(inside[end] == b'"')),
            )
        }
        _ => (
            Some(JsonToken::Word),
            rest.find(|c| "{}[]:,\" \t\n\r".contains(c)).unwrap_or(rest.len()),
        ),
    }
}
