//! The ways to narrow down candidates. None of them breaks a tie.

/// Keeps the better candidates, if there are any.
pub fn prefer<T>(candidates: &mut Vec<T>, is_better: impl Fn(&T) -> bool) {
    if candidates.iter().any(&is_better) {
        candidates.retain(is_better);
    }
}

/// All that share the highest rank, in their order.
pub fn best<T, Rank: Ord>(ranked: impl IntoIterator<Item = (T, Rank)>) -> Vec<T> {
    let (candidates, ranks): (Vec<T>, Vec<Rank>) = ranked.into_iter().unzip();
    let highest = ranks.iter().max();
    let kept = candidates.into_iter().zip(&ranks).filter(|&(_, rank)| Some(rank) == highest);
    kept.map(|(candidate, _)| candidate).collect()
}

/// The only candidate, or `None` if there are several or none.
pub fn only<T>(mut candidates: Vec<T>) -> Option<T> {
    candidates.pop().filter(|_| candidates.is_empty())
}
