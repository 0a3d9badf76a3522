use super::project;

#[test]
fn a_name_follows_the_modules_from_its_target_s_root() {
    let manifest = "test = [{ name = 'all', path = './checks/all.rs' }]\n[package]\nname = 'shop'\n[lib]\npath = 'lib.rs'";
    let test = "#[test] fn t() {}";
    let project = project(&[
        ("Cargo.toml", manifest),
        ("lib.rs", "mod a; cfg_net! { mod r#loop; }"),
        ("a.rs", "mod b { mod c; }\n#[path = \"far/x.rs\"] mod d;"),
        ("a/b/c/mod.rs", test),
        ("far/x.rs", "mod e;"),
        ("far/e.rs", test),
        ("loop.rs", test),
        ("checks/all.rs", test),
        ("src/bin/till/main.rs", test),
        ("src/main.rs", test),
        ("benches/b.rs", test),
    ]);
    project.check("s|shop|a::b::c::t", "a/b/c/mod.rs:1");
    project.check("s|shop|a::d::e::t", "far/e.rs:1");
    project.check("s|shop|r#loop::t", "loop.rs:1");
    project.check("s|shop::all|t", "checks/all.rs:1");
    project.check("s|shop::bin/till|t", "src/bin/till/main.rs:1");
    project.check("s|shop::bin/shop|t", "src/main.rs:1");
    project.check("s|shop::bench/b|t", "benches/b.rs:1");
    project.check("s|shop|t", "");
    project.check("s|other|a::b::c::t", "");
}

#[test]
fn a_test_that_a_macro_makes_is_where_its_name_is_written() {
    let text = "#[macro_use] mod macros;
case!(dir, |dir: Dir| { dir.make(); run(dir) });
case!(other, dir);
proptest! { #[test] fn shrinks(a in any()) {} }
suite!(small, u8);
pasted!(round_trip);
#[rstest] #[case(1)] fn rows(#[case] n: u8) {}
#[cfg(unix)] #[test] fn twice() {}
#[cfg(windows)] #[test] fn twice() {}";
    let macros = "macro_rules! suite { ($name:ident, $t:ty) => { mod $name {
  #[test] fn adds() {} } } }
macro_rules! pasted { ($name:ident) => { paste! { #[test] fn [<test_ $name>]() {} } } }";
    let project = project(&[
        ("Cargo.toml", "package.name = 'a'"),
        ("src/lib.rs", text),
        ("src/macros.rs", macros),
    ]);
    project.check("a|a|dir", "src/lib.rs:2");
    project.check("a|a|shrinks", "src/lib.rs:4");
    project.check("a|a|small::adds", "src/macros.rs:2");
    project.check("a|a|test_round_trip", "src/lib.rs:6");
    project.check("a|a|rows::case_1", "src/lib.rs:7");
    project.check("a|a|twice", "src/lib.rs:8 src/lib.rs:9");
    project.check("a|a|removed", "");
    project.check("a|a|large::adds", "");
}

#[test]
fn a_macro_is_followed_through_its_modules_its_variables_and_its_calls() {
    let text = "macro_rules! both { ($signed:ident, $unsigned:ident) => {
  mod $signed { mod up { #[test] fn t() {} }
    mod down { #[test] fn t() {} } }
  mod $unsigned { mod up { #[test] fn t() {} } } } }
macro_rules! one { ($name:ident, $n:expr) => { paste! { #[test] fn [<parses_ $name _ $n>]() {} } } }
macro_rules! many { ($($name:ident: $n:expr;)*) => { $(one!($name, $n);)* } }
both!(i8, u8);
many! { date: 1;
  date_time: 2; twice: 3;
  twice: 4; }
fn plain() {}
#[inline] fn helper() {}";
    let project = project(&[("Cargo.toml", "package.name = 'a'"), ("src/lib.rs", text)]);
    for (name, line) in [
        ("i8::up::t", 2),
        ("i8::down::t", 3),
        ("u8::up::t", 4),
        ("parses_date_1", 8),
        ("parses_date_time_2", 9),
        ("parses_twice_4", 5),
    ] {
        project.check(&format!("a|a|{name}"), &format!("src/lib.rs:{line}"));
    }
    project.check("a|a|plain", "");
    project.check("a|a|helper::tests::t", "");
}
