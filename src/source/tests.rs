use std::time::Duration;

use super::*;

fn outline(language: Language, text: &str) -> Outline {
    super::outline(language, text, &Duration::default)
}

/// One line for each definition: its kind, its title with `*` for a hole, and the text marked.
fn shown(language: Language, text: &str) -> String {
    let definitions = outline(language, text).definitions;
    let lines = LineIndex::new(text);
    let show = |definition: &Definition| {
        let depth = std::iter::successors(definition.parent, |&at| definitions[at].parent).count();
        let title = definition.title.pieces().collect::<Vec<_>>().join("*");
        let marked =
            &text[lines.offset(definition.range.start)..lines.offset(definition.range.end)];
        let marked = if marked == title { String::new() } else { format!(" at {marked}") };
        let bases = definition
            .details
            .bases
            .iter()
            .map(|base| format!(" < {:?} {}", base.module, base.name));
        format!(
            "{}{:?} [{title}]{marked}{}\n",
            "  ".repeat(depth),
            definition.kind,
            bases.collect::<String>()
        )
    };
    definitions.iter().map(show).collect()
}

#[test]
fn python() {
    let text = r#"
"""def test_in_a_docstring(): ..."""
from .contracts import Store as Contract
import unittest

@pytest.mark.parametrize("a", [1])
async def test_größe(a): ...

class TestDisk(Contract, unittest.TestCase, Generic[T], metaclass=M):
    class TestInner:
        def test_a(self): ...
    if FAST:
        def test_b(self): ...
"#;
    insta::assert_snapshot!(shown(Language::Python, text), @r#"
    Test [test_größe]
    Group [TestDisk] < Some(".contracts") Store < Some("unittest") TestCase < None Generic
      Group [TestInner]
        Test [test_a]
      Test [test_b]
    "#);
}

#[test]
fn javascript_forms() {
    let text = r#"
// it('in a comment', () => {})
describe.each(['a'])('%s store, 100%%', () => {
  /* 🛒 */ it('it\'s \u00e9', () => {});
  test.concurrent.each`a | b`('adds $a to $b.c', () => {});
  (slow ? it.skip : it)('chosen', () => {});
  test.skipIf(ci)(`built ${x} here`, async () => {});
  it('two ' + 'parts ' + n, function () {});
  it.todo('later');
  beforeEach(() => {});
});
test('parent', async (t) => { await t.test('child', () => {}); });
test(function named() {});
test.describe.serial(Cart.name, () => { dbTest('extended', () => {}); });
function shared() { it('anywhere', () => {}); }
"#;
    insta::assert_snapshot!(shown(Language::JavaScript, text), @r#"
    Group [* store, 100%] at %s store, 100%%
      Test [it's é] at it\'s \u00e9
      Test [adds * to *] at adds $a to $b.c
      Test [chosen]
      Test [built * here] at built ${x} here
      Test [two parts *] at 'two ' + 'parts ' + n
      Test [later]
      Test ["before each" hook*] at beforeEach
    Test [parent]
      Test [child]
    Test [named]
    Group [Cart] at Cart.name
      Test [extended]
    Helper []
      Test [anywhere]
    "#);
}

#[test]
fn javascript_calls_that_are_no_tests() {
    let text = "
function unrelated() { pattern.test('text'); }
test.skip(isMobile, 'no such page');
test.skip(({ browserName }) => true, 'why');
test.step('a step', async () => {});
test.use({});
it.each(['table']);
";
    assert_eq!(shown(Language::JavaScript, text), "");
}

#[test]
fn typescript_and_tsx() {
    let typed = "it.each<[string]>([['a']])('leaves %s', (a: string) => { const b = <T>a; });";
    assert_eq!(shown(Language::TypeScript, typed), "Test [leaves *] at leaves %s\n");
    assert_eq!(
        shown(Language::Tsx, "it('renders', () => { render(<A b='c' />); });"),
        "Test [renders]\n"
    );
}

#[test]
fn a_syntax_error_does_not_hide_its_neighbours() {
    let python = shown(Language::Python, "def test_a():\n    x = = 1\n\ndef test_b():\n    pass\n");
    assert_eq!(python, "Test [test_a]\nTest [test_b]\n");
    let script = shown(Language::JavaScript, "it('a', () => { let = ; });\nit('b', () => {});");
    assert_eq!(script, "Test [a]\nTest [b]\n");
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    let text = format!("it('a'{}, () => {{}});", " + 'b'".repeat(20_000));
    assert_eq!(outline(Language::JavaScript, &text).definitions.len(), 1);
}

#[test]
fn only_angle_brackets_that_stay_open_keep_a_file_from_being_parsed() {
    let unparsed = |unit: &str, times| {
        let text = format!("class T {{ @Test void a() {{}} }}\n{}", unit.repeat(times));
        outline(Language::Java, &text).unparsed
    };
    assert_eq!(unparsed("a<", 1000), None);
    for unit in ["a<", "a<b,\n", "a<a;\n", "a</*>*/", "a<(a)"] {
        assert_eq!(unparsed(unit, 1001), Some(Unparsed::Ambiguous), "{unit}");
    }
    for unit in [
        "List<int> a;\n",
        "if (a < b) c();\n",
        "{ c = a < b; }\n",
        "// a<\n",
        "long a = b << 1;\n",
        "s = '<1.0';",
        "s = \"<\";",
    ] {
        assert_eq!(unparsed(unit, 1100), None, "{unit}");
    }
}

#[test]
fn a_parse_is_given_up_after_five_seconds() {
    for (language, text) in SAMPLES {
        let after = |time| super::outline(language, &text.repeat(20), &|| time);
        assert_eq!(after(Duration::from_secs(5)), outline(language, &text.repeat(20)));
        assert_eq!(after(Duration::new(5, 1)), Unparsed::Slow.into(), "{language:?}");
    }
}

const SAMPLES: [(Language, &str); 8] = [
    (
        Language::Java,
        "package a; class T extends B { @ParameterizedTest(name = \"{0}\") void é(int[] a) { dynamicTest(\"x\"); } }",
    ),
    (
        Language::Kotlin,
        "package a\nimport b.B as C\nclass T : C() { @Test fun `é b`(a: Int?) { dynamicTest(\"$x\") } }",
    ),
    (
        Language::CSharp,
        "namespace A; class T : B(1) { [TestCase(TestName = \"{m} é\")] void M(int a) {} }",
    ),
    (
        Language::Php,
        "<?php namespace A; use B\\{C as D}; class T extends D { use E; function testÉ() {} }",
    ),
    (Language::Cpp, "namespace { TEST_F(A, /* é */ B) { x(); } }"),
    (
        Language::Ruby,
        "class T < B\n include M\n its(:é) { should be > 1 }\n test \"a #{b}\" do end\nend",
    ),
    (
        Language::Rust,
        "#[path = \"é\"] mod a; m! { mod b { fn [<c $d>]() {} } e: 1 } macro_rules! m { () => { fn f() {} } }",
    ),
    (
        Language::Go,
        "package a\nfunc TestÉ(t *T) { for i, r := range []R{{a: \"é\"}} { t.Run(fmt.Sprintf(\"%s%d\", r.a, i), f) } }",
    ),
];

#[test]
fn text_that_is_cut_or_has_a_gap_anywhere_gives_sound_definitions() {
    for (language, text) in SAMPLES {
        assert!(
            outline(language, text).definitions.iter().any(|one| one.kind == Kind::Test),
            "{language:?}"
        );
        for (at, character) in text.char_indices() {
            for damaged in [
                text[..at].to_owned(),
                format!("{}{}", &text[..at], &text[at + character.len_utf8()..]),
            ] {
                for (index, definition) in
                    outline(language, &damaged).definitions.iter().enumerate()
                {
                    assert!(
                        definition.parent < Some(index)
                            && definition.range.start <= definition.range.end,
                        "{damaged}"
                    );
                }
            }
        }
    }
}

#[test]
fn variables_that_name_each_other_end_as_holes() {
    let text =
        "package a\nvar a = b + b + b + b\nvar b = a + a + a + a\nfunc TestA(t *T) { t.Run(a, f) }";
    assert_eq!(shown(Language::Go, text), "Test [TestA]\n  Test [*] at a\n");
}

#[test]
fn specs_that_are_cut_off_anywhere_give_a_sound_outline() {
    let samples = [
        (
            Language::Cpp,
            r#"TEST_CASE_METHOD(a::B, u8"é" R"x()")x") { DYNAMIC_SECTION("" << 1'0) {} }"#,
        ),
        (Language::Kotlin, r#"- { } class T : S({ "é".config(a) - { test(a = """$b""") { } } })"#),
        (
            Language::Java,
            r#"class T { @ParameterizedTest @MethodSource void é(int a) {} X é() { return List.of(of(), named()); } }"#,
        ),
        (Language::Go, r#"import "onsi/ginkgo"; var _ = DescribeTable("é", f, Entry(nil), It())"#),
        (Language::Php, r#"<?php describe(A::class, fn () => it("é $a" . 'b')->with());"#),
    ];
    for (language, text) in samples {
        assert!(outline(language, text).definitions.len() > 1, "{text}");
        for (cut, _) in text.char_indices() {
            let (start, end) = text.split_at(cut);
            assert!(outline(language, start).is_well_formed(), "{start}");
            assert!(outline(language, end).is_well_formed(), "{end}");
        }
    }
}

#[test]
fn catch2_s_macros_are_no_syntax_error_but_an_open_block_is() {
    assert!(!outline(Language::Cpp, r#"TEST_CASE("a") { SECTION("b") {} }"#).has_errors);
    assert!(outline(Language::Cpp, r#"TEST_CASE("a") { SECTION("b") { }"#).has_errors);
}

#[test]
fn sections_beyond_the_greatest_depth_are_left_out() {
    let text =
        format!("TEST_CASE(\"a\") {{{}{}", "SECTION(\"b\") {\n".repeat(600), "}\n".repeat(601));
    assert_eq!(outline(Language::Cpp, &text).definitions.len(), MAX_DEPTH);
}
