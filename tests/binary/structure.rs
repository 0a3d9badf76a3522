//! The code keeps to the map in `docs/contributing/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// Each file below `src`, without its tests and comments.
fn product() -> BTreeMap<PathBuf, String> {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let read = |entry: ignore::DirEntry| {
        let path = entry.path().strip_prefix(&src).unwrap().to_owned();
        let text =
            fs::read_to_string(entry.path()).ok().filter(|_| path.extension().unwrap() == "rs")?;
        Some((path, text.replace("\r\n", "\n")))
    };
    let mut files: BTreeMap<PathBuf, String> =
        ignore::Walk::new(&src).flatten().filter_map(read).collect();

    // A file is a test only if it is declared as one, whatever its name.
    let declared =
        Regex::new(r"#\[cfg\((?:test|any\(fuzzing, test\))\)\]\n(?:pub )?mod (\w+);").unwrap();
    let tests = files.iter().flat_map(|(path, text)| {
        declared.captures_iter(text).map(move |found| path.with_file_name(&found[1]))
    });
    let tests: Vec<PathBuf> = tests.collect();
    files.retain(|path, _| !tests.iter().any(|test| path.with_extension("").starts_with(test)));
    let comment = Regex::new(r"(?m)^\s*//.*").unwrap();
    for text in files.values_mut() {
        let code = text.split("mod tests {").next().unwrap();
        *text = comment.replace_all(code, "").into_owned();
    }
    assert!(files.contains_key(Path::new("findings/on_tests.rs")));
    files
}

#[test]
fn a_module_imports_only_those_above_it_and_the_core_has_no_input_or_output() {
    let map = include_str!("../../docs/contributing/architecture.md");
    let rows = map.lines().skip_while(|line| !line.starts_with("| Module")).skip(2);
    let cells = rows.map_while(|row| row.split('|').nth(1));
    let modules: Vec<&str> = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
    let import = Regex::new(r"\bcrate::(\w+)").unwrap();
    let impure = Regex::new(r"std::(?:fs|env|process)|::now\(\)|tokio|tower_lsp|rusqlite").unwrap();
    let rank = |name: &str| modules.iter().position(|&module| module == name).expect(name);
    for (path, text) in product().iter().filter(|(path, _)| path.iter().count() > 1) {
        let own = rank(path.iter().next().unwrap().to_str().unwrap());
        for found in import.captures_iter(text) {
            assert!(rank(&found[1]) <= own, "{path:?} imports {}", &found[1]);
        }
        assert!(own >= rank("store") || !impure.is_match(text), "{path:?}");
    }
}

#[test]
fn only_the_command_line_starts_a_process() {
    let starts = Regex::new(r"\bprocess::(?:Command|\{[^;]*Command)").unwrap();
    for (path, text) in product() {
        let module = path.iter().next().unwrap();
        assert!(module == "running" || module == "sync" || !starts.is_match(&text), "{path:?}");
        assert!(
            module == "cli" || module == "sync" || !text.contains("crate::running"),
            "{path:?}"
        );
        assert!(module == "cli" || !text.contains("crate::sync"), "{path:?}");
    }
}

#[test]
fn no_two_types_have_one_name() {
    // An associated type has the name that its trait gives it.
    let definition =
        Regex::new(r"\b(?:struct|enum|trait) ([A-Z]\w*)|(?m)^(?:pub\S* )?type (\w+)").unwrap();
    let mut places: BTreeMap<String, Vec<PathBuf>> = BTreeMap::new();
    for (path, text) in product() {
        for (_, [name]) in definition.captures_iter(&text).map(|found| found.extract()) {
            places.entry(name.to_owned()).or_default().push(path.clone());
        }
    }
    places.retain(|_, paths| paths.len() > 1);
    assert!(places.is_empty(), "{places:#?}");
}

/// A `mod.rs` may hold what its files share, so it is left out. What it only passes on is followed.
#[test]
fn the_files_of_a_folder_do_not_import_each_other_in_a_circle() {
    let files = product();
    let import = Regex::new(r"\bsuper::(\w+|\{[^;]*)").unwrap();
    let (word, passed_on) =
        (Regex::new(r"\w+").unwrap(), Regex::new(r"\buse (\w+)::([^;]*)").unwrap());
    let mut imports: BTreeMap<PathBuf, BTreeSet<PathBuf>> = BTreeMap::new();
    for (path, text) in &files {
        let node = path.with_extension("");
        let node = if node.ends_with("mod") { node.parent().unwrap() } else { &node };
        let Some(around) = files.get(&node.with_file_name("mod.rs")) else { continue };
        let mut homes = BTreeMap::new();
        for (_, [file, names]) in passed_on.captures_iter(around).map(|found| found.extract()) {
            homes.extend(word.find_iter(names).map(|name| (name.as_str(), file)));
        }
        let names = import
            .captures_iter(text)
            .flat_map(|found| word.find_iter(found.get(1).unwrap().as_str()));
        let targets = names
            .map(|name| node.with_file_name(homes.get(name.as_str()).unwrap_or(&name.as_str())));
        imports.insert(node.to_owned(), targets.filter(|target| target != node).collect());
    }
    assert!(imports[Path::new("lsp/session")].contains(Path::new("lsp/folder")));

    // What neither begins nor ends a chain of imports lies on a circle, or between two.
    loop {
        let before = imports.clone();
        imports.retain(|node, targets| {
            targets.iter().any(|target| before.contains_key(target))
                && before.values().any(|others| others.contains(node))
        });
        if imports.len() == before.len() {
            break;
        }
    }
    assert!(imports.is_empty(), "{:#?}", imports.keys());
}
