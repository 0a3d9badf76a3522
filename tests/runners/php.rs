//! PHPUnit.

use crate::sample::{Sample, files};

const HELPER: &str = r#"<?php
function attempt(string $label): void {
    $counter = getenv("ATTEMPTS") . "/$label";
    file_put_contents($counter, "x", FILE_APPEND);
    $scripts = array_filter(["$counter." . strlen(file_get_contents($counter)), "$counter.always"], "file_exists");
    $action = $scripts ? file_get_contents(reset($scripts)) : "";
    if ($action === "crash") posix_kill(getmypid(), 9);
    if ($action === "hang") exec('touch "$ATTEMPTS/hanging"; sleep 600');
    PHPUnit\Framework\Assert::assertFalse($action === "fail", "no answer");
}
"#;

const TESTS: &str = r#"<?php
namespace Shop;

final class LinkTest extends \PHPUnit\Framework\TestCase {
    public function testAdds(): void { attempt("adds"); }
    public function testConnects(): void { attempt("connects"); }
    public function testTotals(): void { attempt("totals"); }
}
"#;

const ODD_NAMES: &str = r#"<?php
final class OddTest extends PHPUnit\Framework\TestCase {
    public static function names(): array {
        return ["a.c" => ["odd0"], "it's \"so\" /#@" => ["odd1"], "größe (✓" => ["odd2"], 7 => ["odd3"], "abc" => ["bystander"]];
    }

    /** @dataProvider names */
    public function testOdd(string $label): void { attempt($label); }
}
"#;

const FAILING_HOOK: &str = r#"<?php
final class OtherTest extends PHPUnit\Framework\TestCase {
    public static function setUpBeforeClass(): void { throw new Exception("cannot open"); }
    public function testOne(): void {}
    public function testTwo(): void {}
}
"#;

fn settings(logging: &str) -> String {
    let suite =
        "<testsuites><testsuite name=\"all\"><directory>tests</directory></testsuite></testsuites>";
    format!("<phpunit bootstrap=\"helper.php\">{suite}{logging}</phpunit>")
}

fn sample() -> Sample {
    let with_junit = settings("<logging><junit outputFile=\"junit.xml\"/></logging>");
    let with_new_test =
        TESTS.replace("\n}", "\n    public function testFresh(): void { attempt(\"fresh\"); }\n}");
    Sample {
        files: files([
            ("phpunit.xml", &settings("")),
            ("helper.php", HELPER),
            ("tests/LinkTest.php", TESTS),
        ]),
        command: "phpunit",
        test_file: "tests/LinkTest.php",
        junit: Some(("phpunit", files([("phpunit.xml", &with_junit)]), "junit.xml")),
        odd_names: (files([("tests/OddTest.php", ODD_NAMES)]), 4),
        build_error: files([("tests/OtherTest.php", "<?php class (\n")]),
        outside_error: files([("tests/OtherTest.php", FAILING_HOOK)]),
        bail_out: Some(("phpunit --stop-on-failure", files([]))),
        new_test: files([("tests/LinkTest.php", &with_new_test)]),
        ..Sample::default()
    }
}

checks!(a_test_has_one_history_and_one_entry_whichever_way_it_ran);
