//! What `go.mod` and `Cargo.toml` say about the names that runners give to packages.

use toml_edit::{DocumentMut, Item, TableLike};

use crate::model::pattern;

#[derive(Debug, PartialEq, Eq)]
pub enum Manifest {
    GoModule { path: String },
    Crate { name: String, targets: Vec<Target> },
}

/// A Cargo target that sets the `path` of its root file.
#[derive(Debug, PartialEq, Eq)]
pub struct Target {
    /// The name of its table, such as `lib` or `test`.
    pub kind: &'static str,
    pub name: Option<String>,
    pub path: String,
}

impl Manifest {
    pub fn is_named(file: &str) -> bool {
        matches!(file.rsplit('/').next(), Some("go.mod" | "Cargo.toml"))
    }

    pub fn read(file: &str, text: &str) -> Option<Self> {
        pattern!(MODULE = r#"(?m)^\s*module\s+"?([^\s"]+)"#);
        if file.ends_with("go.mod") {
            return Some(Self::GoModule { path: MODULE.captures(text)?[1].to_owned() });
        }
        let document: DocumentMut = text.parse().ok()?;
        let text_in = |table: &dyn TableLike, key| Some(table.get(key)?.as_str()?.to_owned());
        let mut targets = Vec::new();
        for kind in ["lib", "bin", "test", "example", "bench"] {
            targets.extend(document.get(kind).into_iter().flat_map(tables).filter_map(|table| {
                Some(Target { kind, name: text_in(table, "name"), path: text_in(table, "path")? })
            }));
        }
        Some(Self::Crate {
            name: text_in(document.get("package")?.as_table_like()?, "name")?,
            targets,
        })
    }
}

/// One table, or an array of them in either notation.
fn tables(item: &Item) -> Vec<&dyn TableLike> {
    let listed =
        item.as_array_of_tables().into_iter().flatten().map(|table| table as &dyn TableLike);
    let inline = item.as_array().into_iter().flatten().filter_map(|value| value.as_inline_table());
    listed.chain(inline.map(|table| table as &dyn TableLike)).chain(item.as_table_like()).collect()
}
