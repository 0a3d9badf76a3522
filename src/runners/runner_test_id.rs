//! The ids by which runners themselves name a test, in their output and on their command lines.
//!
//! All of them are the parts of a key with separators between, and differ only in their separators:
//!
//! | Runner | Id |
//! |---|---|
//! | pytest | `tests/test_cart.py::TestSum::test_empty[eur]` |
//! | Vitest, Jest | `test/cart.test.js > cart > adds`, `cart › adds` |
//! | Go, nextest | `example.com/shop.TestSum/empty`, `shop::cart sum::empty` |
//! | Maven, PHPUnit | `CartTest#adds`, `Shop\CartTest::testAdds` |

use super::Name;
use crate::model::{Key, pattern};

/// Gives the file that defines a test, if that is known. It is asked only for the few tests whose names fit.
type FindFile<'f, 'a> = &'f dyn Fn() -> Option<&'a str>;

pub struct RunnerTestId {
    words: String,
    /// Whether the typed id has a separator such as `::`. Without one it is just some words that many
    /// titles may end in, so it must match a whole id.
    has_separator: bool,
}

impl RunnerTestId {
    pub fn new(typed: &str) -> Self {
        pattern!(SEPARATOR = r"::|#| [>›] |\w\.Test");
        Self { words: words(typed), has_separator: SEPARATOR.is_match(typed) }
    }

    pub fn fits<'a>(&self, key: &Key, file: FindFile<'_, 'a>) -> bool {
        self.fits_name(&key.name, key, file)
    }

    /// Whether it is the id of the test without its parameters.
    pub fn fits_family<'a>(&self, key: &Key, file: FindFile<'_, 'a>) -> bool {
        self.fits_name(Name::of(key, None).base, key, file)
    }

    /// The id and the key may start from different folders, so it is enough that one ends with the
    /// other.
    fn fits_name<'a>(
        &self,
        name: &str,
        Key { suite, classname, .. }: &Key,
        file: FindFile<'_, 'a>,
    ) -> bool {
        let name = words(name);
        if !self.words.ends_with(&name) && !name.ends_with(&self.words) {
            return false;
        }
        let (suite, class, file) =
            (words(suite), words(classname), words(file().unwrap_or_default()));
        let starts = [class.clone(), suite, file.clone(), file + &class];
        let ids = starts.into_iter().filter(|start| !start.is_empty()).map(|start| start + &name);
        ids.into_iter().any(|id| match self.has_separator {
            true => id.ends_with(&self.words) || self.words.ends_with(&id),
            false => id == self.words,
        })
    }
}

/// Normalises `text` to its words, each with one space before it. Separators and the extensions of
/// source files are dropped.
fn words(text: &str) -> String {
    pattern!(BETWEEN = r"(?:\.(?:py|rb|[cm]?[jt]sx?)\b)?(?:[\s:/\\.#>›]+|$)");
    BETWEEN.split(text).filter(|word| !word.is_empty()).flat_map(|word| [" ", word]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(
        (suite, classname, name): (&str, &str, &str),
        file: Option<&str>,
        own: &[&str],
        others: &[&str],
    ) {
        let fits = |typed: &&str| {
            RunnerTestId::new(typed).fits(&Key::new(suite, classname, name), &|| file)
        };
        assert_eq!(
            Vec::from_iter(
                own.iter().filter(|it| !fits(it)).chain(others.iter().filter(|it| fits(it)))
            ),
            [] as [&&str; 0]
        );
    }

    #[test]
    fn each_runner_s_id_names_its_test_and_no_other() {
        check(
            ("pytest", "tests.test_cart.TestSum", "test_empty[a+b]"),
            None,
            &[
                "tests/test_cart.py::TestSum::test_empty[a+b]",
                r".\api\tests\test_cart.py::TestSum::test_empty[a+b]",
                "test_cart.py::TestSum::test_empty[a+b]",
            ],
            &[
                "tests/test_cart.py::test_empty[a+b]",
                "tests/test_cart.py::TestSum::test_empty[a-b]",
                "other/test_cart.py::TestSum::test_empty[a+b]",
            ],
        );
        let own = ["cart › adds one", "test/cart.test.js > cart > adds one"];
        check(
            ("cart", "cart adds one", "cart adds one"),
            Some("test/cart.test.js"),
            &own,
            &["adds one", "b.test.js > cart > adds one"],
        );
        check(
            ("test/cart.test.js", "test/cart.test.js", "cart > adds one"),
            None,
            &own,
            &["cart › adds"],
        );
        check(
            ("Mocha Tests", "cart", "adds one"),
            Some("test/cart.test.js"),
            &[own[1], "cart adds one"],
            &["one"],
        );
        check(
            ("x.io/shop", "x.io/shop", "TestSum/empty"),
            None,
            &["x.io/shop.TestSum/empty", "x.io/shop TestSum/empty"],
            &["x.io/a.TestSum/empty"],
        );
        check(
            ("shop::cart", "shop::cart", "sum::empty"),
            None,
            &["shop::cart sum::empty"],
            &["shop sum::empty"],
        );
        check(
            ("io.shop.CartTest", "io.shop.CartTest", "adds"),
            None,
            &["CartTest#adds", "io.shop.CartTest#adds"],
            &["artTest#adds"],
        );
        check(("unit", "Shop.CartTest", "testAdds"), None, &[r"Shop\CartTest::testAdds"], &[]);
    }
}
