use super::project;

#[test]
fn version_1_s_data_sets_and_a_key_without_a_file() {
    let text = "<?php\nit('adds', fn () => 1);\nit('adds with (care)', fn () => 1);";
    let project = project(&[("tests/Unit/CartTest.php", text)]);
    let check =
        |name: &str, expected| project.check(&format!("s|Tests.Unit.CartTest|{name}"), expected);
    check("it adds with (1, 2)|/ci/tests/Unit/CartTest.php", "tests/Unit/CartTest.php:2");
    check("it adds with data set \"one\"", "tests/Unit/CartTest.php:2");
    check("it adds with (care) with data set \"(1)\"", "tests/Unit/CartTest.php:3");
    check("adds", "");
    check("it adds twice", "");
}

#[test]
fn a_shared_function_s_test_is_found_from_the_file_that_calls_it() {
    let project = project(&[
        ("tests/Pest.php", "<?php\nfunction closes() {\n it('closes', fn () => 1);\n}"),
        ("tests/A.php", "<?php\ndescribe('a', fn () => closes());"),
        ("tests/B.php", "<?php\nit('opens', function () { test('inner', $f); });"),
    ]);
    project.check("s|Tests.A|`a` → it closes|tests/A.php::`a` → it closes", "tests/Pest.php:3");
    project.check("s|Tests.A|it opens|tests/A.php::it opens", "");
    project.check("s|Tests.B|it opens → inner|tests/B.php::it opens → inner", "");
}

#[test]
fn phpunit_s_methods_may_call_a_function_named_test() {
    let text = "<?php namespace A; class T {\nfunction testX() {\n test('testY', $f); }\n}";
    let project = project(&[("T.php", text)]);
    project.check("s|A.T|testX|T.php", "T.php:2");
    project.check("s|A.T|testY|T.php", "");
}
