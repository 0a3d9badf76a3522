use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;

use super::*;
use crate::history::{Fingerprint, Origin, Provenance, SourceState};
use crate::model::Key;
use crate::model::testing::seeded;
use crate::source::Body;
use crate::store::Store;
use crate::store::testing::minute;

/// Runs an hour apart. In one, `a.py:` begins a file and `|` a further report. `title~3` has the
/// third of some unlike bodies in the source, and `+title~3` is there without being run. With
/// a `!` at its end, a test fails.
#[derive(Default)]
pub struct World {
    pub store: Store,
    pub settings: Settings,
}

fn key(file: &str, title: &str) -> Key {
    Key::new(file, "", title)
}

impl World {
    fn of(runs: &[impl AsRef<str>]) -> Self {
        let mut world = Self::default();
        (0..).zip(runs).for_each(|(number, run)| world.run(number, run.as_ref(), |_| {}));
        world
    }

    pub fn run(&mut self, number: i64, run: &str, adjust: impl Fn(&mut Origin)) {
        let (time, mut file) = (minute(60 * number), "a.py");
        let history = &self.store.history;
        let known =
            history.source_log.states.keys().map(|&key| (history.catalog.key(key).clone(), None));
        let mut source: BTreeMap<Key, Option<Fingerprint>> = known.collect();
        for (shard, report) in run.split('|').enumerate() {
            let mut xml = format!("<testsuites><testsuite timestamp='{time}'/>");
            for word in report.split_whitespace() {
                let (word, result) =
                    word.strip_suffix('!').map_or((word, ""), |rest| (rest, "<failure/>"));
                let (title, body) =
                    word.split_once('~').map_or((word, None), |(title, body)| (title, Some(body)));
                if let Some(name) = word.strip_suffix(':') {
                    file = name;
                } else if !word.starts_with('+') {
                    xml += &format!(
                        "<testsuite name='{file}'><testcase name='{title}'>{result}</testcase></testsuite>"
                    );
                }
                let title = title.trim_start_matches('+');
                source.extend(body.map(|n| {
                    let body = Body::of(&format!(
                        "():\n  v{n} = make{n}(in{n})\n  assert v{n}.is{n} == f{n}(g{n})"
                    ));
                    let hash =
                        xxhash_rust::xxh3::xxh3_64(title.split('[').next().unwrap().as_bytes())
                            as u32;
                    (
                        key(file, title),
                        Some(Fingerprint {
                            path: file.into(),
                            edited: time,
                            title: hash,
                            between: 0,
                            body: Some(body),
                        }),
                    )
                }));
            }
            xml += "</testsuites>";
            let mut origin = self.store.origin(&format!("run-{number}/{shard}.xml"), &xml, time);
            origin.seen = time;
            adjust(&mut origin);
            self.store.add(&xml, &origin);
        }
        self.store.change(|writer, history| {
            for (key, definition) in source {
                let id = writer.key_id(&key, key.digest())?;
                let mut states = history.source_log.of(id).to_vec();
                SourceState { package: Arc::default(), at: time, definition }.add_to(&mut states);
                if states != history.source_log.of(id) {
                    writer.note_sources(&[(id, states)], time)?;
                }
            }
            Ok(())
        });
    }

    fn resolved(&self) -> (Arc<Runs>, Arc<Resolution>) {
        let facts = self.store.facts(&self.settings, None);
        (facts.runs, facts.resolution)
    }

    /// Each decision, with `?` for an offer and `!` for a refusal.
    fn log(&self) -> String {
        let (runs, resolution) = self.resolved();
        let line = |one: &Decision| {
            let sign = ["", "?", "!"][one.effect as usize];
            format!(
                "{}{sign} {}>{}",
                one.level.as_str(),
                runs.key(one.old).name,
                runs.key(one.new).name
            )
        };
        resolution.decisions.iter().map(line).collect::<Vec<_>>().join(", ")
    }

    /// The keys of each test, with its number of executions.
    fn tests(&self) -> BTreeSet<(BTreeSet<Key>, usize)> {
        let (runs, _) = self.resolved();
        let of = |test| {
            (runs.keys_of(test).map(|key| runs.key(key).clone()).collect(), runs.of(test).len())
        };
        runs.tests().map(of).collect()
    }
}

#[track_caller]
fn check(runs: &[&str], expected: &str) {
    assert_eq!(World::of(runs).log(), expected, "{runs:?}");
}

#[test]
fn a_move_needs_a_rare_title_or_else_company_or_its_body() {
    check(&["x y sums_the_cart", "x y b.py: sums_the_cart"], "L2 sums_the_cart>sums_the_cart");
    check(&["x y test_empty", "x y b.py: test_empty"], "L2? test_empty>test_empty");
    check(&["x y test_empty~1", "x y b.py: test_empty~1"], "L2 test_empty>test_empty");
    check(&["x y sums_the_cart~1", "x y b.py: sums_the_cart~2"], "L2? sums_the_cart>sums_the_cart");
    check(&["x y test_empty", "b.py: x y test_empty"], "L2 test_empty>test_empty, L2 x>x, L2 y>y");
}

#[test]
fn equal_titles_follow_their_files() {
    let world = World::of(&[
        "a.py: new adds_up b.py: new pays_out",
        "c.py: new pays_out d.py: new adds_up",
    ]);
    assert!(world.tests().contains(&([key("a.py", "new"), key("d.py", "new")].into(), 2)));
    assert_eq!(world.tests().len(), 4);
}

#[test]
fn a_title_that_very_many_have_follows_its_neighbours() {
    let crowd: String = (0..100).map(|number| format!("f{number}.py: new ")).collect();
    let (before, after) = (format!("{crowd} a.py: new adds_up"), "b.py: new adds_up".to_owned());
    check(&[&before, &after], "L2 adds_up>adds_up, L2 new>new");
}

#[test]
fn a_rename_needs_its_place_and_a_like_title_or_else_its_body() {
    check(
        &["x sums_all_cart_items y", "x sums_all_basket_items y"],
        "L3 sums_all_cart_items>sums_all_basket_items",
    );
    check(&["x sums_all_cart_items y", "x y sums_all_basket_items"], "");
    check(
        &["x sums_all_cart_itmes y", "x y SumsAllCartItems"],
        "L3 sums_all_cart_itmes>SumsAllCartItems",
    );
    check(
        &["x login_should_work y", "x takes_valid_creds y"],
        "L3? login_should_work>takes_valid_creds",
    );
    check(
        &["x login_should_work~1 y", "x y takes_valid_creds~1"],
        "L3 login_should_work>takes_valid_creds",
    );
    check(&["x sums_all_cart_items~1 y", "x sums_all_basket_items~2 y"], "");
    check(&["x one~1 y", "x y two~1 three~1"], "L3? one>two");
}

#[test]
fn without_the_source_a_like_title_in_the_same_place_is_only_offered() {
    for (old, new) in [
        ("sums_cart_items", "sums_basket_items"),
        ("sums_all_cart_items", "sums_all_cart_items_twice"),
        ("sums_all_cart_items_in_euros", "sums_all_cart_items"),
        ("sums_all_cart_items", "sums_all_cart_rows_quickly"),
    ] {
        check(&[&format!("x {old} y"), &format!("x {new} y")], &format!("L3? {old}>{new}"));
        check(&[&format!("x {old}~1 y"), &format!("x {new}~1 y")], &format!("L3 {old}>{new}"));
    }
}

#[test]
fn swapped_letters_are_a_typo_only_in_a_longer_word() {
    check(&["x sums_the_crat y", "x y sums_the_cart"], "L3 sums_the_crat>sums_the_cart");
    check(&["x td_adds_td y", "x y td_adds_dt"], "L3? td_adds_td>td_adds_dt");
}

#[test]
fn other_endings_need_the_same_place() {
    check(&["x parse_error y", "x parse_errors y"], "L3 parse_error>parse_errors");
    check(&["x parse_error y", "x y parse_errors"], "L3? parse_error>parse_errors");
}

#[test]
fn titles_that_change_together_are_applied_without_the_source() {
    check(
        &["x sums_items pays_bills y", "x cart_sums_items shop_pays_bills y"],
        "L3 sums_items>cart_sums_items, L3 pays_bills>shop_pays_bills",
    );
    check(
        &[
            "sums_items x pays_bills y ships_goods",
            "cart_sums_items x cart_pays_bills y cart_ships_goods",
        ],
        "L3 pays_bills>cart_pays_bills, L3 ships_goods>cart_ships_goods, L3 sums_items>cart_sums_items",
    );
}

#[test]
fn a_key_that_has_passed_to_another_test_leads_to_no_merge() {
    // `a.py` becomes `c.py`, and `b.py` becomes `a.py`.
    check(&["a.py: new~1 save~2 b.py: new~3 save~4", "c.py: new~1 save~2 a.py: new~3 save~4"], "");
    check(
        &[
            "a.py: new save adds_up b.py: new save pays_out",
            "c.py: new save adds_up a.py: new save pays_out",
        ],
        "L2 pays_out>pays_out, L2 adds_up>adds_up, L2? new>new, L2? save>save",
    );
    // `a.py` gives one test to `c.py` and keeps the rest, so its `save` is still its own.
    check(
        &[
            "a.py: new save w x y adds_up b.py: new save",
            "a.py: new save w x y c.py: new save adds_up",
        ],
        "L2 adds_up>adds_up, L2 new>new, L2 save>save",
    );
    // Only `b.py` becomes `c.py`.
    let moved = "L2 new>new, L2 save>save";
    check(
        &["a.py: new~1 save~2 b.py: new~3 save~4", "a.py: new~1 save~2 c.py: new~3 save~4"],
        moved,
    );
    check(
        &["a.py: new save adds_up b.py: new save", "a.py: new save adds_up c.py: new save"],
        moved,
    );
}

#[test]
fn a_later_edit_does_not_bring_back_the_merge_over_a_reused_key() {
    let runs = ["a.py: new~1 save~2 b.py: new~3 save~4", "c.py: new~1 save~2 a.py: new~3 save~4"];
    check(&[runs[0], runs[1], "c.py: new~5 save~6 a.py: new~7 save~8"], "");
}

#[test]
fn a_title_that_was_written_anew_is_not_the_opposite_of_the_old_one() {
    check(&["x case_eight~1 y", "x fails_if_not_a_tree~1 y"], "L3 case_eight>fails_if_not_a_tree");
    check(&["x accepts~1 y", "x rejects~1 y"], "L3? accepts>rejects");
}

#[test]
fn an_equal_body_is_offered_wherever_it_is_and_outranks_a_like_title() {
    check(&["x one~1", "x b.py: two~1"], "L3? one>two");
    check(&["x bar_hidden~1 y", "x bar_hidden_manual y bar_no_tty~1"], "L3? bar_hidden>bar_no_tty");
}

#[test]
fn a_title_that_comes_back_long_after_is_only_offered() {
    let (before, after) = ("x y sums_the_cart", "x y b.py: sums_the_cart");
    check(&[before, "x y", after], "L2 sums_the_cart>sums_the_cart");
    check(&[before, "x y", "x y", after], "L2? sums_the_cart>sums_the_cart");
}

#[test]
fn what_only_looks_like_another_spelling_stays_apart() {
    check(&["json::a~1 +yaml::a~2", "+json::a~1 yaml::a~2"], "");
    check(&["t[0xdeadbeef]", "t[0xdeadbeef]", "t[0xffffffff]"], "");
    check(&["t[0xdeadbeef] | t[0xffffffff]"], "");
    check(&["t[/tmp/safe.txt]", "t[/tmp/../etc/passwd]"], "");
}

#[test]
fn titles_are_compared_in_any_script() {
    check(
        &["x считает_общую_сумму_корзины y", "x считает_общую_сумму_заказа y"],
        "L3 считает_общую_сумму_корзины>считает_общую_сумму_заказа",
    );
    check(
        &["x 计算购物车总价 y", "x 计算购物车的总金额 y"],
        "L3? 计算购物车总价>计算购物车的总金额",
    );
    check(&["x 计算购物车总价 y", "x 计算购物车总额 y"], "L3 计算购物车总价>计算购物车总额");
    check(&["x 计算购物车总价 y", "x 用户登录 y"], "L3? 计算购物车总价>用户登录");
}

#[test]
fn opposites_and_other_values_are_other_tests() {
    for (old, new) in [
        ("accepts_a_long_user_name", "rejects_a_long_user_name"),
        ("parses_valid_date_input", "parses_invalid_date_input"),
        ("sends_the_mail_again", "does_not_send_the_mail_again"),
        ("runs_with_warm_cache", "runs_without_warm_cache"),
        ("api_uploads_the_user_token", "api_downloads_the_user_token"),
        ("sync_client_sends_the_token", "async_client_sends_the_token"),
        ("answers_with_status_404", "answers_with_status_500"),
    ] {
        check(&[&format!("x {old} y"), &format!("x {new} y")], "");
    }
}

#[test]
fn missing_from_a_shard_or_a_filtered_run_is_not_gone() {
    check(&["w x y sums_the_cart", "b.py: sums_the_cart"], "");
    check(&["w x y sums_all_cart_items", "sums_all_basket_items"], "");
    check(&["sums_all_cart_items", "sums_all_basket_items"], "");
    check(&["w x sums_the_cart | b.py: y z", "b.py: y z sums_the_cart"], "");
    check(&["x sums_the_cart", "b.py: x sums_the_cart", "x sums_the_cart"], "");
    check(&["equals hashes w x", "b.py: equals hashes y z"], "");
    check(&["x sums_all_cart_items~1 y", "x +sums_all_cart_items~1 sums_all_basket_items~1 y"], "");
}

#[test]
fn a_later_full_run_or_the_source_shows_that_it_is_gone() {
    let expected = "L3 sums_all_cart_items>sums_all_basket_items";
    check(
        &[
            "w x sums_all_cart_items y",
            "sums_all_cart_items",
            "sums_all_basket_items",
            "w x sums_all_basket_items y",
        ],
        expected,
    );
    check(&["w x sums_all_cart_items~1 y", "sums_all_basket_items~1"], expected);
}

#[test]
fn a_later_fact_undoes_a_match() {
    let (old, new) = ("x sums_all_cart_items y", "x sums_all_basket_items y");
    check(&[old, new, "x sums_all_cart_items | sums_all_basket_items y"], "");
    let mut world = World::default();
    for (number, run) in (0..).zip([old, new]) {
        world.run(number, run, |one| {
            (one.source, one.run.commit) = (Provenance::Recorded, Some("c".into()))
        });
    }
    assert_eq!(world.log(), "");
}

#[test]
fn going_back_to_a_branch_finds_the_same_test_under_its_old_key() {
    let (old, new) = ("x sums_all_cart_items~1 y", "x totals~1 y");
    let (runs, _) = World::of(&[old, new, old, "x adds_up~1 y", old]).resolved();
    let test = runs.tests().next().unwrap();
    assert_eq!(
        (&*runs.key(test).name, runs.of(test).len(), runs.test_count()),
        ("sums_all_cart_items", 5, 3)
    );
}

#[test]
fn members_of_a_family_move_together_and_never_merge() {
    check(&["x logs_in[user=admin] y", "x logs_in[user=guest] y"], "");
    check(
        &["x sums_cart[1] sums_cart[2] y", "x sums_carts[2] sums_carts[3] y"],
        "L3 sums_cart[2]>sums_carts[2]",
    );
    check(&["x sums y", "x sums[1] sums[2] y"], "L4 sums>sums[1], L4 sums>sums[2]");
    assert_eq!(World::of(&["sums", "sums[1] sums[2]"]).tests().len(), 3);
}

#[test]
fn spelling_and_volatile_values_split_no_history() {
    check(&["t[a=1,b=2]", "t[b=2,a=1]"], "L1 t[a=1,b=2]>t[b=2,a=1]");
    let tests = World::of(&[
        "t[0x7f000001] t[0x7f000002]",
        "t[0x7f000004] t[0x7f000003]",
        "t[0x7f000005] t[0x7f000006]",
    ])
    .tests();
    let first = ["t[0x7f000001]", "t[0x7f000004]", "t[0x7f000005]"].map(|title| key("a.py", title));
    assert!(tests.len() == 2 && tests.contains(&(first.into(), 3)));
    for (files, count) in [
        (["src/a.py", "src\\A.py"], 1),
        (["/home/ci/shop/src/a.py", "D:\\a\\shop\\src\\a.py"], 1),
        (["src/a.py", "/Users/ci/shop/src/a.py"], 1),
        (["api/a.py", "web/a.py"], 2),
    ] {
        let mut world = World::default();
        for (file, variant) in files.into_iter().zip(["one", "other"]) {
            let run = |one: &mut Origin| {
                (one.source, one.run.commit) = (Provenance::Recorded, Some("c".into()));
                one.run.variant = Some(variant.into());
            };
            world.run(0, &format!("{file}: x"), run);
        }
        assert_eq!(world.tests().len(), count, "{files:?}");
    }
    check(&["a.py: x~1 A.py: +x~2", "A.py: x~2 a.py: +x~1"], "");
}

#[test]
fn replaced_assertions_leave_earlier_runs_out_until_they_return() {
    let evidence = |runs: &[&str]| World::of(runs).tests().pop_first().unwrap().1;
    assert_eq!(evidence(&["a~1", "a~1", "a~2"]), 1);
    assert_eq!(evidence(&["a~1", "a~1", "a~2", "a~1"]), 3);
    assert_eq!(evidence(&["a~1", "a~1", "+a~2 b"]), 2);
    let long_after = [&["a~1"][..], &["a~2", "b"].repeat(20)].concat();
    let (runs, _) = World::of(&long_after).resolved();
    assert_eq!(runs.before_rewrite(runs.tests().next().unwrap())[0].report.run_number, 0);
}

#[test]
fn a_person_overrules_the_engine_but_not_a_report() {
    let rule = |old, new| vec![Override { old: key("a.py", old), new: key("a.py", new) }];
    let mut world = World::of(&["x sums_all_cart_items y", "x sums_all_basket_items y z"]);
    world.settings.splits = rule("sums_all_basket_items", "sums_all_cart_items");
    assert_eq!(world.log(), "L3! sums_all_cart_items>sums_all_basket_items");
    world.settings.merges = [rule("sums_all_cart_items", "z"), rule("x", "y")].concat();
    assert_eq!(world.log(), "L1! x>y, L1 sums_all_cart_items>z");
}

/// Distinct titles, many of them alike.
fn titles(most: usize) -> impl Strategy<Value = Vec<String>> {
    let word = || prop::sample::select(vec!["sums", "cart", "items", "empty", "user"]);
    let title = (prop::collection::vec(word(), 1..4), "(\\[[12]\\])?")
        .prop_map(|(words, rest)| words.join("_") + &rest);
    prop::collection::btree_set(title, 2..most).prop_map(Vec::from_iter).prop_shuffle()
}

/// Runs in which those titles come, go and wander between files and reports.
fn runs() -> impl Strategy<Value = Vec<String>> {
    let joint = prop::sample::select(vec!["", "", "", "", "", "", "a.py:", "b.py:", "|"]);
    let cases = prop::collection::vec((prop::bool::weighted(0.7), joint), 10);
    (titles(10), prop::collection::vec(cases, 2..6)).prop_map(|(titles, runs)| {
        let run = |cases: &Vec<(bool, &str)>| {
            let present = titles.iter().zip(cases).filter(|(_, (is_present, _))| *is_present);
            present.map(|(title, (_, joint))| format!("{joint} {title} ")).collect()
        };
        runs.iter().map(run).collect()
    })
}

proptest! {
    #![proptest_config(seeded(250))]

    #[test]
    fn a_move_keeps_identity(titles in titles(12), split in any::<prop::sample::Index>()) {
        let (first, second) = titles.split_at(split.index(titles.len()));
        let run = |folder| format!("{folder}/a.py: {} {folder}/b.py: {}", first.join(" "), second.join(" "));
        let tests = World::of(&[run("old"), run("new")]).tests();
        prop_assert_eq!(tests.iter().filter(|(keys, executions)| (keys.len(), *executions) == (2, 2)).count(), titles.len());
    }

    #[test]
    fn a_new_title_with_a_new_body_does_not(titles in titles(8), at in any::<prop::sample::Index>()) {
        let mut words: Vec<String> = (0..).zip(&titles).map(|(body, title)| format!("{}~{body}", title.replace(['[', ']'], ""))).collect();
        let new = words.pop().unwrap();
        let (before, at) = (words.join(" "), at.index(words.len()));
        words[at] = new;
        prop_assert_eq!(World::of(&[before, words.join(" ")]).log(), "");
    }

    #[test]
    fn two_tests_that_ran_together_never_merge(runs in runs()) {
        let (runs, _) = World::of(&runs).resolved();
        for test in runs.tests() {
            prop_assert!(runs.of(test).windows(2).all(|two| !two[0].is_in_run_of(&two[1])));
        }
    }

    #[test]
    fn any_subsets_of_tests_that_once_ran_together_merge_nothing(
        titles in titles(8),
        subsets in prop::collection::vec(any::<u16>(), 1..6),
        whole_at in any::<prop::sample::Index>(),
    ) {
        let all: Vec<String> = ["a.py:", "b.py:"].iter().flat_map(|file| titles.iter().map(move |title| format!("{file} {title} "))).collect();
        let subset = |bits: &u16| all.iter().enumerate().filter(|(at, _)| bits >> at & 1 == 1).map(|(_, test)| &**test).collect();
        let mut runs: Vec<String> = subsets.iter().map(subset).collect();
        runs.insert(whole_at.index(runs.len() + 1), all.concat());
        prop_assert_eq!(World::of(&runs).log(), "");
    }

    #[test]
    fn the_order_of_arrival_does_not_matter(runs in runs(), order in Just(Vec::from_iter(0..6_usize)).prop_shuffle()) {
        let mut world = World::default();
        for number in order.into_iter().filter(|&number| number < runs.len()) {
            world.run(number as i64, &runs[number], |_| {});
        }
        let in_order = World::of(&runs);
        prop_assert_eq!((world.log(), world.tests()), (in_order.log(), in_order.tests()));
    }

    #[test]
    fn split_undoes_merge_and_loses_no_observation(runs in runs(), chosen in any::<[prop::sample::Index; 2]>()) {
        let mut world = World::of(&runs);
        let before = world.tests();
        let keys: Vec<&Key> = before.iter().filter_map(|(keys, _)| keys.first()).collect();
        prop_assume!(keys.len() > 1 && chosen[0].index(keys.len()) != chosen[1].index(keys.len()));
        let pair = [Override { old: (*chosen[0].get(&keys)).clone(), new: (*chosen[1].get(&keys)).clone() }];
        let mut text = String::new();
        let mut rule = |ruling| {
            text = crate::model::with_overrides(&text, ruling, &pair).unwrap();
            world.settings = Settings::default();
            assert_eq!(crate::model::apply_settings_file(&mut world.settings, &text), []);
            world.tests()
        };
        let executions = |tests: &BTreeSet<(_, usize)>| tests.iter().map(|(_, count)| count).sum::<usize>();
        prop_assert_eq!(executions(&rule(crate::model::OverrideKind::Merge)), executions(&before));
        prop_assert_eq!(rule(crate::model::OverrideKind::Split), before);
    }
}
