//! Which branches are the trunk, the code that the whole team shares.

/// The names of the trunk. A project may have several, such as `main` and `develop`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trunk(pub Vec<String>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BranchKind {
    Trunk,
    /// The trunk with a change that is about to be merged into it.
    MergeQueue,
    Other,
    Unknown,
}

impl Default for Trunk {
    fn default() -> Self {
        Self(["main", "master", "trunk", "develop"].map(str::to_owned).into())
    }
}

impl Trunk {
    /// GitLab's merge trains have no branch, so `record` names them `merge-train/TARGET/NUMBER`.
    pub const MERGE_TRAIN: &str = "merge-train/";

    /// GitHub names its queue's branches `gh-readonly-queue/TARGET/pr-NUMBER-COMMIT`.
    const GITHUB_QUEUE: &str = "gh-readonly-queue/";

    pub fn kind_of(&self, branch: Option<&str>) -> BranchKind {
        let Some(branch) = branch else { return BranchKind::Unknown };
        let name = after(branch, ["refs/heads/", "origin/"]).unwrap_or(branch);
        let has = |name: &str| self.0.iter().any(|own| own == name);
        let queued = after(name, [Self::GITHUB_QUEUE, Self::MERGE_TRAIN]);
        match queued.and_then(|rest| rest.rsplit_once('/')) {
            Some((target, _)) if has(target) => BranchKind::MergeQueue,
            _ if has(name) || has(branch) => BranchKind::Trunk,
            _ => BranchKind::Other,
        }
    }
}

fn after<'a>(name: &'a str, starts: [&str; 2]) -> Option<&'a str> {
    starts.iter().find_map(|start| name.strip_prefix(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_merge_queue_belongs_to_the_branch_that_it_merges_into() {
        let trunk = Trunk(vec!["release/2".to_owned()]);
        for (branch, kind) in [
            ("release/2", BranchKind::Trunk),
            ("refs/heads/release/2", BranchKind::Trunk),
            ("origin/release/2", BranchKind::Trunk),
            ("gh-readonly-queue/release/2/pr-7-0a1b", BranchKind::MergeQueue),
            ("merge-train/release/2/7", BranchKind::MergeQueue),
            ("gh-readonly-queue/main/pr-7-0a1b", BranchKind::Other),
            ("release/2/fix", BranchKind::Other),
            ("pr:release/2", BranchKind::Other),
            ("main", BranchKind::Other),
        ] {
            assert_eq!(trunk.kind_of(Some(branch)), kind, "{branch}");
        }
    }
}
