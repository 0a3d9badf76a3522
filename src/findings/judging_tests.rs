//! Applying changes one at a time must end where a rebuild from nothing does.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};

use super::{Facts, Snapshot};
use crate::history::{ForgottenTest, Provenance, TreeState};
use crate::identity::tests::World;
use crate::locate::{File, Locator};
use crate::model::Key;
use crate::model::testing::seeded;
use crate::register::Register;
use crate::source::outline;
use crate::store::testing::minute;

/// Among these are renames, moves, parameters and volatile values, in the words of [`World`].
const TESTS: &str = "x sums_cart_items sums_basket_items pays pays[1] pays[2] t[0x7f000001] t[0x7f000002] y \
                     b.py: sums_cart_items y";

#[derive(Clone, Debug)]
enum Action {
    /// So many hours after the latest one, with a bit for each choice about its origin.
    Run(String, i64, u16),
    Remove(Index),
    Forget(&'static str),
}

fn action(lists: Vec<Vec<&'static str>>) -> impl Strategy<Value = Action> {
    let run = |(names, failing, has_bodies, crowd): (Vec<&str>, u16, bool, Option<&str>)| {
        let word = |(at, name): (usize, &&str)| match name.ends_with(':') {
            true => format!("{name} "),
            false => {
                let body = if has_bodies {
                    format!("~{}", failing as usize >> at & 1)
                } else {
                    String::new()
                };
                format!("{name}{body}{} ", if failing >> at & 3 == 0 { "!" } else { "" })
            }
        };
        let crowd =
            crowd.map(|end| (0..20).map(|n| format!("c.py: n{n}{end} ")).collect::<String>());
        names.iter().enumerate().map(word).collect::<String>() + &crowd.unwrap_or_default()
    };
    let crowd = select(vec![None, None, None, None, Some(""), Some("!")]);
    let text = (select(lists), any::<u16>(), prop::bool::weighted(0.1), crowd).prop_map(run);
    let hours = select(vec![0, 1, 1, 1, 1, 30, -2]);
    prop_oneof![
        20 => (text, hours, any::<u16>()).prop_map(|(text, hours, bits)| Action::Run(text, hours, bits)),
        1 => any::<Index>().prop_map(Action::Remove),
        1 => select(vec!["x", "pays"]).prop_map(Action::Forget),
    ]
}

fn act(world: &mut World, hour: &mut i64, action: Action) {
    match action {
        Action::Run(text, hours, bits) => {
            *hour += hours;
            world.run(*hour, &text, |origin| {
                let (run, code) = (&mut origin.run, bits >> 2 & 3);
                match bits & 3 {
                    0 => {
                        (origin.source, run.commit) =
                            (Provenance::Recorded, Some(code.to_string().into()))
                    }
                    1 => {
                        run.tree =
                            Some(TreeState { hash: code.into(), is_tentative: bits & 16 > 0 })
                    }
                    _ => {}
                }
                run.variant = (bits >> 5 & 7 == 0).then(|| "linux".into());
                origin.place.file =
                    ["a.xml", "b.xml", "c/a.xml", "c/b.xml"][bits as usize >> 8 & 3].into();
                origin.package =
                    ["api/", "web/"].get(bits as usize >> 11).copied().unwrap_or("").into();
            });
        }
        Action::Remove(which) => world.store.change(|writer, history| {
            let ids = Vec::from_iter(history.reports().map(|report| report.id));
            writer.remove(&Vec::from_iter((!ids.is_empty()).then(|| *which.get(&ids))))
        }),
        Action::Forget(name) => {
            let (key, until) = (Key::new("a.py", "", name), minute(60 * *hour));
            let test = ForgottenTest { key, package: "".into(), until };
            world.store.change(|writer, _| writer.forget_tests(&[test]));
        }
    }
}

/// With a source that has some of the tests, and entries for some.
fn surroundings(world: &World) -> Facts {
    const SOURCE: &str = "def x(): ...\ndef pays(n): ...\ndef sums_basket_items(): ...\n";
    let entry = |id| {
        format!(
            r#"{{"suite": "a.py", "testId": "{id}", "owner": "o", "evidenceId": "e", "expiresOn": "2027-01-01", "recovery": {{"requiredPasses": 2}}}}"#
        )
    };
    let entries = ["x", "pays", "sums_cart_items", "none"].map(entry).join(",");
    let register =
        Register::from_text(&format!(r#"{{"schemaVersion": "2", "quarantines": [{entries}]}}"#));
    let file = File::new(
        "a.py".into(),
        || SOURCE.into(),
        |it| outline(it, SOURCE, &Default::default).into(),
    );
    let (locator, register) = (Locator::new([Arc::new(file)]).into(), Some(register.into()));
    Facts { locator, register, ..world.store.facts(&world.settings, None) }
}

fn describe(snapshot: &Snapshot) -> String {
    let Facts { runs, resolution, .. } = &snapshot.facts;
    let reports: Vec<_> =
        runs.reports().iter().map(|it| (it.id, it.run_number, it.is_outage)).collect();
    let tests =
        runs.tests().map(|test| (test, runs.aliases(test), snapshot.test(test).evidence.reason));
    let (tests, progress) = (Vec::from_iter(tests), Vec::from_iter(snapshot.entries_progress()));
    format!(
        "{reports:?}\n{tests:?}\n{:?}\n{progress:?}\n{:#?}",
        resolution.decisions,
        snapshot.findings()
    )
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn any_series_of_changes_ends_where_a_rebuild_does(
        actions in prop::collection::vec(subsequence(Vec::from_iter(TESTS.split_whitespace()), 1..9), 2..5)
            .prop_flat_map(|lists| prop::collection::vec(action(lists), 1..25)),
    ) {
        // The second has the same store, but reads and judges all of it after each change.
        let (mut worlds, mut hours) = ([World::default(), World::default()], [0, 0]);
        worlds.iter_mut().for_each(|world| world.settings.window = 6);
        let start = surroundings(&worlds[0]);
        let mut snapshot = Snapshot::new(worlds[0].store.facts(&worlds[0].settings, Some(&start)));
        for action in actions {
            worlds.iter_mut().zip(&mut hours).for_each(|(world, hour)| act(world, hour, action.clone()));
            let next = Snapshot::new(worlds[0].store.facts(&worlds[0].settings, Some(&snapshot.facts)));
            next.prepare(&snapshot);
            snapshot = next;
            worlds[1].store.read_again();
            let rebuilt = Snapshot::new(worlds[1].store.facts(&worlds[1].settings, Some(&start)));
            prop_assert_eq!(describe(&snapshot), describe(&rebuilt));
        }
    }
}

#[test]
fn a_report_has_only_its_own_tests_judged_again() {
    let mut world = World::default();
    (0..).zip(["x! y!", "x! y! z"]).for_each(|(hour, run)| world.run(hour, run, |_| {}));
    let before = Snapshot::new(world.store.facts(&world.settings, None));
    before.findings();
    world.run(2, "y! z", |_| {});
    let after = Snapshot::new(world.store.facts(&world.settings, Some(&before.facts)));
    after.prepare(&before);
    let is_kept = |finding| before.findings().iter().any(|known| Arc::ptr_eq(known, finding));
    assert_eq!(Vec::from_iter(after.findings().iter().map(is_kept)), [true, false]);
    assert!(Arc::ptr_eq(&before.facts.resolution, &after.facts.resolution));
}
