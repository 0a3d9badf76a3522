//! The manual's links lead somewhere, and its examples work. `tests/pytest.rs` follows the tutorial.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::support::*;

fn top() -> PathBuf {
    dunce::canonicalize(env!("CARGO_MANIFEST_DIR")).unwrap()
}

fn pages() -> BTreeMap<PathBuf, String> {
    let top = top();
    let docs = ignore::Walk::new(top.join("docs")).flatten().map(|entry| entry.into_path());
    let all =
        docs.chain(["README.md", "CONTRIBUTING.md", "fixtures/README.md"].map(|it| top.join(it)));
    let pages = all.filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    pages.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

/// The anchors of a page's headings, as GitHub spells them.
fn anchors(page: &str) -> Vec<String> {
    let (mut anchors, mut heading) = (Vec::new(), String::new());
    for event in Parser::new(page) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(text) | Event::Code(text) => heading += &text.to_lowercase(),
            Event::End(TagEnd::Heading(_)) => {
                heading.retain(|c| c.is_alphanumeric() || " -_".contains(c));
                anchors.push(heading.replace(' ', "-"));
            }
            _ => {}
        }
    }
    anchors
}

#[test]
fn every_link_leads_to_a_heading_or_a_file_and_every_page_has_a_link_to_it() {
    let (pages, mut broken, mut linked) = (pages(), Vec::new(), Vec::new());
    for (path, page) in &pages {
        for event in Parser::new_ext(page, Options::ENABLE_TABLES) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
            else {
                continue;
            };
            let (file, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_anchor = |target: &PathBuf| {
                anchor.is_empty() || anchors(&pages[target]).iter().any(|one| one == anchor)
            };
            match dunce::canonicalize(target).ok().filter(has_anchor) {
                Some(target) => linked.extend((target != *path).then_some(target)),
                None => broken.push(format!("{}: {dest_url}", path.display())),
            }
        }
    }
    assert_eq!(broken, [""; 0]);
    let is_lost = |path: &&PathBuf| !linked.contains(path) && **path != top().join("README.md");
    assert_eq!(pages.keys().find(is_lost), None);
}

#[cfg(unix)]
#[test]
fn the_readme_s_first_command_prints_what_it_says() {
    let readme = include_str!("../../README.md").replace("cargo run --release --", "flakesight");
    let mut repository = Project::empty();
    repository.root = top();
    assert_eq!(follow(&readme, &repository), 1);
}

#[test]
fn the_examples_of_settings_and_registers_are_valid() {
    let (mut settings, mut registers) = (0, 0);
    for (path, page) in pages() {
        for (language, block) in code_blocks(&page) {
            let project = Project::empty();
            if language == "toml" && path.ends_with("settings.md") {
                project.write("flakesight.toml", &block);
                assert!(project.check("").iter().all(|one| !one.contains("-setting")), "{block}");
                settings += 1;
            } else if language == "json" && block.contains("\"quarantines\": [") {
                project.write("quarantine.json", &block);
                assert_ne!(project.json("register validate")["status"], "incomplete", "{block}");
                registers += 1;
            }
        }
    }
    assert_eq!((settings, registers), (2, 3));
}
