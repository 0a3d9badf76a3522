//! An annotation, as Java and Kotlin both give it.

use crate::source::Title;

pub struct Annotation<'s> {
    /// The annotation's name, without its package.
    pub name: Box<str>,
    /// The arguments, each with its name if it has one. An array gives one entry for each element.
    pub arguments: Vec<(Option<&'s str>, Title)>,
}

impl Annotation<'_> {
    pub fn argument(&self, wanted: &'static str) -> Option<&Title> {
        self.values(wanted).next()
    }

    /// The elements of the argument `wanted`. One without a name is `value`.
    pub fn values(&self, wanted: &'static str) -> impl Iterator<Item = &Title> {
        let named =
            self.arguments.iter().filter(move |(name, _)| name.unwrap_or("value") == wanted);
        named.map(|(_, value)| value)
    }

    pub fn has_only(&self, names: &[&str]) -> bool {
        self.arguments.iter().all(|(name, _)| names.contains(&name.unwrap_or("value")))
    }
}
