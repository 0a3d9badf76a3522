//! The code keeps to the map in `docs/architecture.md`.

use std::fs;
use std::path::Path;

use regex::Regex;

#[test]
fn a_module_imports_only_those_above_it_and_the_core_has_no_input_or_output() {
    let top = Path::new(env!("CARGO_MANIFEST_DIR"));
    let map = fs::read_to_string(top.join("docs/architecture.md")).unwrap();
    let rows = map.lines().skip_while(|line| !line.starts_with("| Module")).skip(2);
    let cells = rows.map_while(|row| row.split('|').nth(1));
    let modules: Vec<&str> = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
    let folders = fs::read_dir(top.join("src")).unwrap().flatten().filter(|it| it.path().is_dir());
    assert_eq!(modules.len(), folders.count());

    let import = Regex::new(r"\bcrate::(\w+)").unwrap();
    let impure = Regex::new(r"std::(?:fs|env|process)|::now\(\)|tokio|tower_lsp|rusqlite").unwrap();
    let pure = modules.iter().position(|&module| module == "store").unwrap();
    for (rank, module) in modules.iter().enumerate() {
        for entry in ignore::Walk::new(top.join("src").join(module)).map(Result::unwrap) {
            let (path, text) = (entry.path(), fs::read_to_string(entry.path()).unwrap_or_default());
            for found in import.captures_iter(&text) {
                assert!(modules[..=rank].contains(&&found[1]), "{path:?} imports {}", &found[1]);
            }
            let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            let is_test = path.strip_prefix(top).unwrap().to_string_lossy().contains("tests");
            assert!(rank >= pure || is_test || !impure.is_match(product), "{path:?}");
        }
    }
}
