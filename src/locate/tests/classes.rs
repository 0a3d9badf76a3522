use super::project;

#[test]
fn a_method_is_found_in_each_runner_s_spelling() {
    let text = "package a;\nclass CartTest {\n class Empty {\n  @Test void adds(int n) {}\n }\n}";
    let project = project(&[("src/CartTest.java", text)]);
    for name in ["adds", "adds(int)[1]", "adds{int}[2]", "adds[0: x (y)]", "adds[3, a](1)"] {
        project.check(&format!("s|a.CartTest$Empty|{name}"), "src/CartTest.java:4");
    }
    project.check("a.CartTest$Empty||adds", "src/CartTest.java:4");
    project.check("||a.CartTest$Empty.adds", "src/CartTest.java:4");
    project.check("s|a.CartTest|initializationError", "src/CartTest.java:2");
    project.check("s|a.CartTest|adds", "");
    project.check("s|b.CartTest$Empty|adds", "");
    project.check("s|a.CartTest$Empty|adds twice", "");
}

#[test]
fn an_overload_is_told_by_its_parameters_or_its_annotation() {
    let project = project(&[
        (
            "Base.java",
            "package a;\nclass Base {\n @Test void sums() {}\n @Test void rounds() {}\n}",
        ),
        (
            "T.java",
            "package a;\nclass T extends Base {\n void sums(int helper) {}\n void rounds() {}\n\
             @ParameterizedTest void p(java.util.List<String> a) {}\n @ParameterizedTest void p(int... a) {}\n}",
        ),
    ]);
    project.check("s|a.T|sums", "Base.java:3");
    project.check("s|a.T|rounds", "T.java:4");
    project.check("s|a.T|p(List)[1]", "T.java:5");
    project.check("s|a.T|p(int[])[1]", "T.java:6");
    project.check("s|a.T|p[1]", "T.java:5 T.java:6");
}

#[test]
fn a_base_is_the_one_that_the_compiler_would_take() {
    let base = |package: &str| format!("package {package};\nclass Base {{ @Test void t() {{}} }}");
    let project = project(&[
        ("a/Base.java", &base("a")),
        ("b/Base.java", &base("b")),
        ("a/Own.java", "package a; class Own extends Base<X> {}"),
        ("a/Imported.kt", "package a\nimport b.Base as B\nclass Imported : B()"),
        ("a/Foreign.java", "package a; import org.x.Base; class Foreign extends Base {}"),
        ("c/Starred.java", "package c; import a.*; class Starred extends Base {}"),
        ("c/Loop.java", "package c; class Loop extends Pool {} class Pool extends Loop {}"),
    ]);
    project.check("s|a.Own|t", "a/Base.java:2");
    project.check("s|a.Imported|t", "b/Base.java:2");
    for class in ["a.Foreign", "c.Starred", "c.Loop"] {
        project.check(&format!("s|{class}|t"), "");
    }
}

#[test]
fn of_two_modules_the_report_s_decides_even_for_an_inherited_test() {
    let (base, class) =
        ("package a; class Base { @Test void t() {} }", "package a; class T extends Base {}");
    let project = project(&[
        ("api/src/Base.java", base),
        ("api/src/T.java", class),
        ("web/src/Base.java", base),
        ("web/src/T.java", class),
        ("lib/src/U.java", "package a; class U { @Test void t() {} }"),
    ]);
    project.check("s|a.T|t||web/target/TEST-a.T.xml#web/", "web/src/Base.java:1");
    project.check("s|a.U|t||web/target/TEST-a.U.xml#web/", "lib/src/U.java:1");
}

#[test]
fn display_names_and_their_templates() {
    let text = r#"package a; class T {
 @Test void adds() {}
 @Test @DisplayName("adds(twice)") void b() {}
 @ParameterizedTest(name = "{0} isn''t {1}") void c(int x, int y) {}
 @ParameterizedTest @CsvSource({"a, 1", "'b', 2"}) void d(String x, int y) {}
 @ParameterizedTest @ValueSource(ints = {7}) void e(int x) {}
}"#;
    let project = project(&[("T.java", text)]);
    project.check("s|a.T|adds(twice)", "T.java:3");
    project.check("s|a.T|1 isn't 2", "T.java:4");
    project.check("s|a.T|[2] b, 2", "T.java:5");
    project.check("s|a.T|[1] x = \"a\", y = \"1\"", "T.java:5");
    project.check("s|a.T|[1] 7", "T.java:6");
    project.check("s|a.T|[1] 8", "T.java:5 T.java:6");
}

#[test]
fn a_kotlin_body_on_one_line_does_not_hide_its_class() {
    let text = "package a\nclass T {\n @Nested inner class N { @Test fun `a b`() = run { 1 } }\n\
                companion object { fun z() {} }\n @Test fun c() {}\n}";
    let project = project(&[("T.kt", text)]);
    project.check("s|a.T$N|a b()", "T.kt:3");
    project.check("s|a.T|c$app_debug()", "T.kt:5");
}

#[test]
fn a_script_s_test_is_not_put_on_a_method_of_the_same_name() {
    let project = project(&[
        ("Cart.java", "class Cart { void add() {} }"),
        ("Cart.php", "<?php class Cart { function add() {} }"),
        ("cart.test.js", "describe('Cart', () => {\n it('add', () => {});\n});"),
    ]);
    project.check("Cart|Cart|add", "cart.test.js:2");
}

#[test]
fn php_takes_a_trait_before_a_parent() {
    let project = project(&[
        (
            "Base.php",
            "<?php namespace A\\B; class Base { function testX() {} function testY() {} }",
        ),
        ("Checks.php", "<?php namespace A\\B; trait Checks { function testX() {} }"),
        (
            "T.php",
            "<?php namespace T; use A\\B\\{Base as P, Checks}; class T extends P { use Checks; }",
        ),
    ]);
    project.check("s|T.T|testX with data set \"a (b)\"|/ci/T.php@1", "Checks.php:1");
    project.check("T\\T / T\\T::testY||testY with data set #0", "Base.php:1");
}

#[test]
fn a_partial_class_overrides_its_base_from_any_part() {
    let project = project(&[
        ("Base.cs", "namespace A { class Base { [Fact] public virtual void T() {} } }"),
        ("C.One.cs", "namespace A.B; partial class C : Base {}"),
        ("C.Two.cs", "namespace A.B; partial class C { public override void T() {} }"),
    ]);
    project.check("a.dll|A.B.C|T", "C.Two.cs:1");
    project.check("a.dll|A.B.C|A.B.C.T", "C.Two.cs:1");
}

#[test]
fn kotlin_that_the_grammar_does_not_know_does_not_hide_its_class() {
    for unknown in [
        "val f = suspend { 1 }",
        "fun g() { when (x) { is Int if x > 0 -> \"${ \"}\" }\" } }",
        "context(l: Logger) fun g() {}",
        "fun g() { open.run(); dynamic.a = '{' }",
        "class A\n@Inject\ninternal constructor(val a: Int) { fun g() = A::class }",
    ] {
        let text = format!(
            "package a\nclass T {{ @Test fun a() {{}}\n{unknown}\n inner class `é (b)` {{ @Test fun c() {{}} }}\n}}"
        );
        let project = project(&[("T.kt", &text)]);
        project.check("s|iosArm64Test.a.T|a[iosArm64]", "T.kt:2");
        project.check("s|a.T$é (b)|c()", &format!("T.kt:{}", 3 + unknown.lines().count()));
    }
}

#[test]
fn a_name_that_is_all_holes_does_not_take_a_missing_method() {
    let project = project(&[(
        "T.java",
        "package a; class T { @ParameterizedTest(name = \"{0}\") void p(String s) {} }",
    )]);
    project.check("s|a.T|two words", "T.java:1");
    project.check("s|a.T|EUR", "T.java:1");
    for name in ["removed", "removed()", "inherited(String)[1]"] {
        project.check(&format!("s|a.T|{name}"), "");
    }
}

#[test]
fn classes_of_one_name_in_two_projects_stay_apart() {
    let project = project(&[
        (
            "a/T.cs",
            "namespace N; class T { [Fact] void M() {}\n#if OLD\n[Fact] void O() {}\n#else\n[Fact] void O() {}\n#endif\n}",
        ),
        ("b/T.cs", "namespace N; class T { [Fact] void M() {} }"),
        ("a/test/t.rb", "class T; def test_m; end; end"),
        ("b/test/t.rb", "class T; def test_m; end; end"),
    ]);
    project.check("s|N.T|M||b/TestResults/r.xml#b/", "b/T.cs:1");
    project.check("s|T|test_m||b/test/reports/r.xml#b/", "b/test/t.rb:1");
    project.check("s|N.T|O||a/TestResults/r.xml#a/", "a/T.cs:3 a/T.cs:5");
    project.check("s|N.T|O||b/TestResults/r.xml#b/", "");
}

#[test]
fn a_row_is_not_put_on_a_method_that_has_only_its_last_value() {
    let text = r#"package a; class T {
 @ParameterizedTest @ValueSource(ints = {1}) void one(int n) {}
 @ParameterizedTest @CsvFileSource(resources = "/a.csv") void two(String s, int n) {}
 @ParameterizedTest @MethodSource("some") void three(String s) {}
 static Stream<String> some() { return Stream.of("x", "y").skip(1); }
}"#;
    let project = project(&[("T.java", text)]);
    project.check("s|a.T|[1] n=1", "T.java:2");
    project.check("s|a.T|[1] s=a, n=1", "T.java:2 T.java:3 T.java:4");
    project.check("s|a.T|[1] x", "T.java:3 T.java:4");
}

#[test]
fn written_rows_rule_a_method_out_only_for_the_last_run() {
    let text = r#"package a
class T {
 @ParameterizedTest @MethodSource("rows") fun listed(s: String, n: Int) {}
 @ParameterizedTest @EnumSource(Color::class) fun any(color: Color) {}
 companion object {
  @JvmStatic fun rows(): List<Arguments> = listOf(Arguments.of("a", 1), arguments("b", -2))
 }
}"#;
    let project = project(&[("T.kt", text)]);
    project.check("s|a.T|[2] s = \"b\", n = -2", "T.kt:3");
    project.check("s|a.T|[1] RED", "T.kt:4");
    assert_eq!(project.found("s|a.T|[1] RED", true), "T.kt:3 T.kt:4");
}
