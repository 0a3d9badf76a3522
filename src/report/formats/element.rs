//! A whole XML document as a tree, for the formats whose parts refer to each other.

use std::sync::{Arc, LazyLock};

use regex::bytes::Regex;

use super::junit::MAX_DEPTH;
use crate::model::Position;
use crate::report::budget::Budget;
use crate::report::decode::Decoded;
use crate::report::escape::attribute;
use crate::report::failure::Excerpt;
use crate::report::xml::{Tag, Token, Xml};
use crate::report::{Cause, Failure, Refusal};

#[derive(Default)]
pub struct Element {
    pub name: Box<str>,
    pub at: Position,
    attributes: Vec<(Box<str>, Box<str>)>,
    children: Vec<Element>,
    /// The element's text, if the format's reader asked for it. Of a long text, only the start and
    /// the end are kept.
    text: Excerpt,
}

/// Whether the root element of the document that begins with `start` has one of these names.
pub fn has_root(start: &[u8], names: &[&str]) -> bool {
    static ROOT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?s-u:\s|<\?.*?\?>|<!--.*?-->)*?<([A-Za-z-]+)[\s/>]").expect("it is valid")
    });
    let root = ROOT.captures(start).and_then(|found| found.get(1));
    root.is_some_and(|root| names.iter().any(|name| name.as_bytes() == root.as_bytes()))
}

impl Element {
    /// Only the elements that are named in `with_text` keep their text, so output costs no memory.
    pub fn read(text: Decoded, with_text: &[&str]) -> Result<Self, Refusal> {
        let mut xml = Xml::new(text);
        Self::read_root(&mut xml, with_text)
            .map_err(|cause| Refusal { at: xml.position(), ..cause.into() })
    }

    fn read_root(xml: &mut Xml, with_text: &[&str]) -> Result<Self, Cause> {
        // The tree has a budget of its own, since it is freed before its tests are stored.
        let (mut open, mut budget) = (Vec::<Self>::new(), Budget::default());
        loop {
            let keep = open.last_mut().filter(|inner| with_text.contains(&&*inner.name));
            match xml.next_inside(keep.map(|inner| &mut inner.text))? {
                Token::Open(_) if open.len() == MAX_DEPTH => return Err(Cause::TooDeep(MAX_DEPTH)),
                Token::Open(tag) => {
                    open.push(Self::of(&tag, &mut budget)?);
                    if !tag.is_empty {
                        continue;
                    }
                }
                Token::Close => {}
                Token::Prolog | Token::Comment(_) => continue,
                Token::Declaration(keyword) => return Err(Cause::Declaration(keyword)),
                Token::End => return Err(Cause::CutOff("before its last closing tag".to_owned())),
            }
            match (open.pop(), open.last_mut()) {
                (Some(mut closed), Some(outer)) => {
                    budget.spend(closed.text.size())?;
                    closed.children.shrink_to_fit();
                    outer.children.push(closed);
                }
                (Some(root), None) => return Self::read_to_end(xml).map(|()| root),
                (None, _) => {
                    return Err(Cause::Malformed("an end tag has no start tag".to_owned()));
                }
            }
        }
    }

    /// Refuses anything but comments after the root element. A second document could contain a
    /// failure, so it must not be ignored.
    fn read_to_end(xml: &mut Xml) -> Result<(), Cause> {
        loop {
            match xml.next_inside(None)? {
                Token::End => return Ok(()),
                Token::Comment(_) => {}
                _ => {
                    return Err(Cause::Malformed("another document follows the report".to_owned()));
                }
            }
        }
    }

    fn of(tag: &Tag, budget: &mut Budget) -> Result<Self, Cause> {
        // Each attribute has two strings, and each string takes a pointer and an allocation.
        const ATTRIBUTE_BYTES: usize = 48;
        let most_attributes = memchr::memchr_iter(b'=', tag.inside().as_bytes()).count();
        budget.spend(size_of::<Self>() + tag.inside().len() + most_attributes * ATTRIBUTE_BYTES)?;
        let mut attributes = Vec::with_capacity(most_attributes);
        tag.attributes(|name, raw| attributes.push((name.into(), attribute(&raw).into())))?;
        Ok(Self { name: tag.name().into(), at: tag.at, attributes, ..Self::default() })
    }

    /// An attribute's value, which is empty if there is none.
    pub fn get(&self, name: &str) -> &str {
        self.attributes.iter().find(|(own, _)| **own == *name).map_or("", |(_, value)| value)
    }

    pub fn children<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Self> {
        self.children.iter().filter(move |child| *child.name == *name)
    }

    /// The elements at `path` below it, as in `Results/UnitTestResult`.
    pub fn all<'a>(&'a self, path: &'a str) -> Vec<&'a Self> {
        path.split('/').fold(vec![self], |found, name| {
            found.into_iter().flat_map(|element| element.children(name)).collect()
        })
    }

    /// The text of the first element at `path`.
    pub fn text_at(&self, path: &str) -> String {
        let first = self.all(path).first().map(|element| element.text.clone().into_text());
        first.unwrap_or_default().trim().to_owned()
    }

    /// A failure of that type, whose message and stack trace lie at these paths.
    pub fn failure(&self, kind: &str, [message, trace]: [&str; 2]) -> Arc<Failure> {
        Failure::of_texts(kind, &self.text_at(message), &self.text_at(trace))
    }
}
