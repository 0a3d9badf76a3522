//! Finds the tests that macros generate. Such a test is located where its name is written: on an
//! argument of the macro call, or else in the macro's definition, like an inherited test.

use super::Module;
use crate::locate::files::{Files, Id};
use crate::locate::inheritance::closest;
use crate::locate::narrow::{best, only, prefer};
use crate::source::{Kind, Language};

/// The most macro definitions to visit when following a macro into those that it calls.
const MAX_DEFINITIONS: usize = 8;

/// The most underscores at which a test's name is split.
const MAX_WORDS: usize = 24;

pub fn find(files: &Files, module: &Module, path: &[&str], may_guess: bool) -> Vec<Id> {
    let arguments = |name: &str| {
        module.members(files, name).filter(|&id| files[id].kind == Kind::Row).collect::<Vec<Id>>()
    };
    let named = prefer_leading(files, arguments(path[0]));
    if path.len() == 1 && named.iter().any(|&id| files[id].details.is_marked) {
        return named;
    }

    if !named.is_empty() && path.len() > 1 {
        let below = |&argument: &Id| {
            let call = call_of(files, argument);
            let in_call = files.members(call.file, Some(call.definition), path[path.len() - 1]);
            let mut found = functions_in_macro(files, call, path, files[argument].details.argument);
            found.retain(|&id| files[id].title.as_literal().is_some());
            found.into_iter().chain(in_call)
        };
        let mut found: Vec<Id> = named.iter().flat_map(below).collect();
        found.dedup();
        return if found.is_empty() { named } else { found };
    }

    let is_pasted = |&argument: &Id| {
        functions_in_macro(files, call_of(files, argument), path, None)
            .iter()
            .any(|&id| outermost(files, id).is_some_and(|known| known > 0))
    };
    let pasted = parts_of(path[0])
        .into_iter()
        .map(|part| prefer_leading(files, arguments(part).into_iter().filter(is_pasted).collect()));
    let mut pasted: Vec<Vec<Id>> = pasted.filter(|found| !found.is_empty()).collect();
    pasted.sort_by_key(|found| !files[found[0]].details.is_marked);
    if let Some([argument]) = pasted.first().map(Vec::as_slice) {
        return vec![*argument];
    }

    let mut calls: Vec<Id> = module.calls(files).collect();
    calls.sort_by_key(|&call| files[call].name());
    calls.dedup_by_key(|call| files[*call].name());
    let mut found: Vec<Id> =
        calls.into_iter().flat_map(|call| functions_in_macro(files, call, path, None)).collect();
    found.retain(|&id| outermost(files, id).is_none_or(|known| known > 0 && may_guess));
    let found = best(found.into_iter().map(|id| (id, files[id].title.known_length())));
    if found.is_empty() && may_guess { named } else { found }
}

/// Prefers the arguments that come first in their call or list. Those are usually names, while a
/// later argument may only mention a name.
fn prefer_leading(files: &Files, mut arguments: Vec<Id>) -> Vec<Id> {
    prefer(&mut arguments, |&id| files[id].details.is_marked);
    arguments
}

fn call_of(files: &Files, argument: Id) -> Id {
    files[argument].parent.map_or(argument, |call| argument.to(call))
}

/// The functions in the definition of the called macro whose module path fits `path`. If `argument`
/// is given, the first part of the path must be named by the argument at that index.
fn functions_in_macro(files: &Files, call: Id, path: &[&str], argument: Option<usize>) -> Vec<Id> {
    let mut definitions: Vec<Id> = definition_of(files, call, call).into_iter().collect();
    let (mut found, mut next) = (Vec::new(), 0);
    while let Some(&definition) = definitions.get(next).filter(|_| next < MAX_DEFINITIONS) {
        let outline = files[definition.file].outline();
        for (at, item) in outline.descendants(Some(definition.definition)) {
            let around = || outline.outward(at).take_while(|one| one.kind != Kind::Helper);
            let is_its_argument = || {
                let own = around()
                    .last()
                    .and_then(|outermost| outermost.details.argument)
                    .filter(|_| next == 0);
                own.zip(argument).is_none_or(|(own, given)| own == given)
            };
            let fits = || {
                around().count() == path.len()
                    && around().zip(path.iter().rev()).all(|(one, part)| one.title.matches(part))
            };
            if item.kind == Kind::Call {
                definitions.extend(
                    definition_of(files, definition.to(at), call)
                        .filter(|called| !definitions.contains(called)),
                );
            } else if item.kind == Kind::Test && fits() && is_its_argument() {
                found.push(definition.to(at));
            }
        }
        next += 1;
    }
    found
}

/// If the macro builds the outermost name in the path of `function` from its arguments, returns the
/// length of that name's literal part.
fn outermost(files: &Files, function: Id) -> Option<usize> {
    let around = files[function.file].outline().outward(function.definition);
    let title = &around.take_while(|one| one.kind != Kind::Helper).last()?.title;
    title.as_literal().is_none().then(|| title.known_length())
}

/// Each run of whole words in `name`, the longest first.
fn parts_of(name: &str) -> Vec<&str> {
    let cuts: Vec<usize> = name.match_indices('_').map(|(at, _)| at).take(MAX_WORDS).collect();
    let starts = std::iter::once(0).chain(cuts.iter().map(|at| at + 1));
    let ends = || cuts.iter().copied().chain([name.len()]);
    let mut parts: Vec<&str> = starts
        .flat_map(|start| ends().filter(move |&end| end > start).map(move |end| &name[start..end]))
        .collect();
    parts.sort_by_key(|part| std::cmp::Reverse(part.len()));
    parts
}

/// The definition of the macro that `call` calls: the last one above `used` in its file, or else
/// the nearest one in another file.
fn definition_of(files: &Files, call: Id, used: Id) -> Option<Id> {
    let name = files[call].name();
    let here = files.named(used.file, name);
    let above = here.filter(|&id| files[id].kind == Kind::Helper && id < used).max();
    above.or_else(|| {
        only(closest(files, call.file, files.definitions(Language::Rust, Kind::Helper, name)))
    })
}
