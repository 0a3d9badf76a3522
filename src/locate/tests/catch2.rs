use super::project;

#[test]
fn a_test_case_is_found_through_ctest_and_with_file_names_as_tags() {
    let text =
        "CATCH_TEST_CASE(\"Ring\") {\n CATCH_SECTION(R\"(a \\n b)\") {}\n}\nSCENARIO(\"full\") {}";
    let project = project(&[("ring_test.cpp", text)]);
    project.check("Linux-c++|Ring|Ring", "ring_test.cpp:1");
    project.check("Linux-c++|Scenario: full|Scenario: full", "ring_test.cpp:4");
    project.check("t|t.ring_test|Ring/a \\n b", "ring_test.cpp:2");
    project.check("t|t.global|Ring/removed", "");
    project.check("t|t.Fixture|Ring", "");
    project.check("com.example.RingTest|com.example.RingTest|Ring", "");
}

#[test]
fn one_title_in_two_programs_is_ambiguous() {
    let text = "TEST_CASE(\"Ring\") {}";
    project(&[("a.cpp", text), ("b.cpp", text)]).check("t|t.global|Ring", "a.cpp:1 b.cpp:1");
}

#[test]
fn a_block_that_seems_to_stay_open_does_not_take_the_next_test_case() {
    let text = "TEST_CASE(\"a\") {\n#if X\nif (x) {\n#else\nif (y) {\n#endif\n}\n}\nTEST_CASE(\"b\") {\nSECTION(\"c\") {} }";
    project(&[("a.cpp", text)]).check("t|t.global|b/c", "a.cpp:10");
}

#[test]
fn googletest_and_scripts_keep_their_tests() {
    let project = project(&[
        (
            "a.cpp",
            "TEST_CASE(\"Ring\") { SECTION(\"Wraps\") {} }\nTEST(Ring, Wraps) {}\nTEST_CASE(\"adds up\") {}",
        ),
        ("a.test.js", "it('adds up', () => {});"),
    ]);
    project.check("Ring|Ring|Wraps", "a.cpp:2");
    project.check("t|t.global|Ring/Wraps", "a.cpp:1");
    project.check("undefined|adds up|adds up", "a.test.js:1");
}

#[test]
fn a_section_needs_no_braces() {
    let text = "SCENARIO(\"s\") {\nGIVEN(\"a\")\nWHEN(\"b\") { }\nTHEN(\"c\") CHECK(x);\nTHEN(\"d\") {}\n}";
    let project = project(&[("a.cpp", text)]);
    project.check("t|t.global|Scenario: s/Given: a/When: b", "a.cpp:3");
    project.check("t|t.global|Scenario: s/Then: c", "a.cpp:4");
    project.check("t|t.global|Scenario: s/Then: d", "a.cpp:5");
}
