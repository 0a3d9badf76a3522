//! The order in which a class's ancestors are searched.

use super::files::{Files, Id};
use super::narrow::best;

/// Bounds the search, since half-typed code may have circular inheritance.
const MAX_ANCESTORS: usize = 256;

/// `classes` and their ancestors: depth first, with a shared ancestor after all that inherit from it.
pub fn lineage(classes: &[Id], bases_of: impl Fn(Id) -> Vec<Id>) -> Vec<Id> {
    let (mut order, mut waiting) = (classes.to_vec(), Vec::new());
    waiting.extend(classes.iter().flat_map(|&class| bases_of(class)).rev());
    for _ in 0..MAX_ANCESTORS {
        let Some(next) = waiting.pop() else { break };
        if !classes.contains(&next) {
            order.retain(|&earlier| earlier != next);
            order.push(next);
            waiting.extend(bases_of(next).into_iter().rev());
        }
    }
    order
}

/// The candidates whose files have the most folders in common with `file`.
pub fn closest(files: &Files, file: usize, candidates: impl IntoIterator<Item = Id>) -> Vec<Id> {
    let shared = |id: Id| {
        let [a, b] = [id.file, file].map(|file| files[file].path.split('/'));
        a.zip(b).take_while(|(a, b)| a == b).count()
    };
    best(candidates.into_iter().map(|id| (id, shared(id))))
}
