use super::project;

const SPECS: &str = r#"package a
class T : BehaviorSpec({
 given("a cart") { `when`("paid") {
  then("it closes") {}
 } }
 given("a till") {
  then("it closes") {}
  withData(1, 2) {}
 }
 given("coins") { withData(1, 2) {} }
})
class W : WordSpec({
 "A cart" should {
  "add" { "x" should { expect("inner") {} } }
 }
})"#;

#[test]
fn each_reporter_s_path_tells_namesakes_apart() {
    let project = project(&[("T.kt", SPECS)]);
    project.check("a.T|a.T|Then: it closes", "T.kt:4 T.kt:7");
    project.check("a.T|a.T|Given: a cart -- When: paid -- Then: it closes", "T.kt:4");
    project.check("a.T|a.T|Given: a till Then: it closes", "T.kt:7");
    project.check("a.T|a.T|a cart/paid/it closes", "T.kt:4");
    project.check("a.T|Given: a till|Then: it closes", "T.kt:7");
    project.check("a.T|a.T|Given: a cart -- When: paid", "T.kt:3");
    project.check("a.W|a.W|A cart should -- add", "T.kt:14");
    project.check("a.W|a.W|A cart/add", "T.kt:14");
    project.check("a.W|a.W|(1) add", "T.kt:14");
    project.check("a.T|a.T|", "T.kt:2");
}

#[test]
fn data_is_put_on_the_one_call_that_can_have_made_it() {
    let project = project(&[("T.kt", SPECS)]);
    project.check("a.T|a.T|Given: coins -- 1", "T.kt:10");
    project.check("a.T|a.T|1", "T.kt:8 T.kt:10");
    project.check("a.T|a.T|coins of 1", "T.kt:8 T.kt:10");
    assert_eq!(project.found("a.T|a.T|Given: coins -- 1", true), "");
}

#[test]
fn another_spec_s_test_and_code_inside_a_test_are_not_taken() {
    let project = project(&[("T.kt", SPECS)]);
    project.check("a.W|a.W|Then: it closes", "");
    project.check("a.W|a.W|inner", "");
}

#[test]
fn a_statement_that_the_grammar_does_not_know_hides_no_spec() {
    let text = "package a\nclass T : FunSpec({\n val f = suspend { when (x) { is Int if x > 0 -> \"${ \"}\" }\" } }\n\
                test(name = \"a\") {}\n databaseTest(\"b\") {}\n withData(c) {}\n})";
    let project = project(&[("T.kt", text)]);
    project.check("a.T|a.T|a", "T.kt:4");
    project.check("a.T|a.T|b", "T.kt:5");
}

#[test]
fn junit_s_functions_may_call_what_looks_like_a_spec() {
    let text = "package a\nimport io.kotest.core.spec.style.AnnotationSpec\nclass T : AnnotationSpec() {\n\
                val stub = given(\"adds\") {}\n @Test fun adds() { test(\"sums\") {} }\n}";
    let project = project(&[("T.kt", text)]);
    project.check("a.T|a.T|adds", "T.kt:5");
    project.check("a.T|a.T|sums", "");
}
