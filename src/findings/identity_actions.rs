//! The actions by which a person overrules the matching of keys.

use super::actions::{Action, ActionEffect};
use super::other_keys::difference;
use super::{Snapshot, Test};
use crate::history::TestId;
use crate::identity::{Decision, Effect};
use crate::model::safe::quoted;
use crate::model::{Edit, Override, OverrideKind, SETTINGS_FILE, with_overrides};

impl Snapshot {
    /// `tests` share a definition, and each action is for all of them.
    pub(super) fn identity_actions(&self, tests: &[Test]) -> Vec<Action> {
        let identities = || tests.iter().map(|test| test.evidence.test);
        let offered = identities().filter_map(|test| self.offers(test).next()).map(|(_, one)| one);
        let applied =
            identities().flat_map(|test| self.applied(test)).filter(|one| !one.is_of_spelling());
        [
            (OverrideKind::Merge, offered.collect()),
            (OverrideKind::Split, applied.collect::<Vec<_>>()),
        ]
        .into_iter()
        .filter_map(|(kind, decisions)| self.overrule(kind, &decisions))
        .collect()
    }

    /// The decisions that tie `key` to others.
    pub fn applied(&self, key: TestId) -> impl Iterator<Item = &Decision> {
        self.facts.resolution.about(key).filter(|one| one.effect == Effect::Applied)
    }

    pub fn override_of(&self, old: TestId, new: TestId) -> Override {
        let [old, new] = [old, new].map(|key| self.facts.runs.key(key).clone());
        Override { old, new }
    }

    fn overrule(&self, kind: OverrideKind, decisions: &[&Decision]) -> Option<Action> {
        let mut pairs: Vec<Override> =
            decisions.iter().map(|one| self.override_of(one.old, one.new)).collect();
        pairs.sort();
        pairs.dedup();
        let Override { old, new } = pairs.first()?;
        let [old, new] = [difference(old, new), difference(new, old)].map(|name| quoted(&name));
        let text = self.facts.settings_text.as_deref()?;
        let changed = with_overrides(text, kind, &pairs).ok()?;
        Some(Action {
            title: match kind {
                OverrideKind::Merge => format!("Merge the history of {old} into {new}"),
                OverrideKind::Split => format!("Split the history of {old} from {new}"),
            },
            codes: &[],
            effect: ActionEffect::Edit(
                SETTINGS_FILE.into(),
                Edit::between(text, &changed).by_position(text),
            ),
        })
    }
}
