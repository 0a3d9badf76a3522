use proptest::prelude::*;

use super::volatile::mask_volatile;
use crate::model::testing::seeded;
use crate::report::Failure;
use crate::report::credentials::mask_credentials;
use crate::report::failure::Excerpt;

fn failure(text: &str) -> Failure {
    Failure::new("", "", Excerpt::of(text))
}

#[track_caller]
fn same(a: &str, b: &str) {
    assert_eq!(failure(a).signature, failure(b).signature);
}

#[track_caller]
fn differ(a: &str, b: &str) {
    assert_ne!(failure(a).signature.id, failure(b).signature.id, "{:?}", failure(a).signature);
}

#[track_caller]
fn check(text: &str, preview: &str, frames: &[&str]) {
    let signature = failure(text).signature;
    assert_eq!((&*signature.preview, signature.frames.join(", ")), (preview, frames.join(", ")));
}

#[test]
fn what_changes_from_run_to_run_is_masked() {
    for (text, masked) in [
        ("at 2026-03-01T12:00:00.123+01:00.", "at <time>."),
        ("at 2026-03-01 12:00:00.5 +0000 UTC m=+0.01", "at <time>"),
        ("at Sun, 01 Mar 2026 12:00:00 GMT", "at <time>"),
        ("at Sun Mar 01 12:00:00 CET 2026", "at <time>"),
        ("at 3/1/2026 2:00:00 PM or 12:00:01 or 1772366400123", "at <time> or <time> or <time>"),
        ("job 10EBEF42-34b8-4ef8-8491-d5c4ca7634f4", "job <uuid>"),
        ("<A object at 0x7fd0aa6ed210> [B@5b93878d", "<A object at <address>> [B@<hash>"),
        (
            "'/tmp/pytest-of-ci/pytest-7/test_a0/cart.json' /tmp/tmpk2j_x9",
            "'<path>/cart.json' <tmp>",
        ),
        (r"C:\Users\a\AppData\Local\Temp\junit123 /var/folders/x1/y/T/a-Zx81.", "<tmp> <tmp>."),
        (
            r"/home/ada/shop/a.json D:\a\shop\a.json file:///ci/a.json",
            "<path>/a.json <path>/a.json <path>/a.json",
        ),
        ("a.py:12:3 and b.cs:line 7", "a.py and b.cs:line <line>"),
        (
            "after 2.5s, 120 ms, 1m30.5s, 3 seconds, PT1.2S",
            "after <duration>, <duration>, <duration>, <duration>, <duration>",
        ),
        ("localhost:40001 127.0.0.1:5 172.17.0.3:5432", "localhost:<port> 127.0.0.1:5 <ip>:<port>"),
        (
            "[::1]:8080 :::3000 http://db:81/a port=4000",
            "[::1]:<port> :::<port> http://db:<port>/a port=<port>",
        ),
        (
            "pid 12 Thread-3 goroutine 7 ThreadId(2) [gw3]",
            "pid <id> Thread-<id> goroutine <id> ThreadId(<id>) [gw<id>]",
        ),
        (
            r"'C:\Users\Ada L\a.json' file:/home/a/a.json /a/db/index.js",
            "'<path>/a.json' <path>/a.json <path>/db/index.js",
        ),
        (
            "<MagicMock name='db' id='140210'> Task-12 fd=9 db:41234",
            "<MagicMock name='db' id='<id>'> Task-<id> fd=<id> db:<port>",
        ),
        ("A$$Lambda$12/0x0000000800c0@5e9f23b /tmp/upload-kxqzv.png", "A$$Lambda <tmp>"),
        ("assert (7.123456 - 7.0234567) < 0.001", "assert (<number> - <number>) < 0.001"),
        (
            "req_Ab3dEf9hIjK2mN pc=0x4f8a2 8-byte object <B0-2E 5A-1C>",
            "req_<id> pc=<address> 8-byte object <address>",
        ),
        ("request 3fa8c1d2 of ord_5f2b8c9d0e1f", "request <id> of ord_<id>"),
    ] {
        assert_eq!(mask_volatile(text), masked);
    }
}

#[test]
fn what_tells_causes_apart_stays() {
    for text in [
        "expected 200, got 500",
        "KeyError: 'user'",
        "GET /api/orders/7 and /users and /api/a.json failed",
        "expected 2026-03-01 to be 2026-03-02",
        "expected 12345678 to be 0xFF, HRESULT 0x80070005",
        "process exited with code 137",
        "expected 3 items, 0.25 or 10.0.0.1",
        "ada@example.test",
        "export 404 failed",
        "test_loadsUserProfileV2 overflowed at 2147483647",
        "GET /home/admin/settings gave code:40001",
        "assert 0.30000000000000004 == 0.3",
    ] {
        assert_eq!(mask_volatile(text), text);
    }
}

#[test]
fn python() {
    let traceback = |root, function, exception| {
        format!(
            "Traceback (most recent call last):\n  File \"{root}/test_a.py\", line 3, in test_a\n    go()\n  \
             File \"{root}/app.py\", line 9, in {function}\n    x\n  File \"/usr/lib/python3/json.py\", line 1, in load\n    y\n{exception}"
        )
    };
    check(
        &traceback("/a", "go", "KeyError: 'user'"),
        "KeyError: 'user'",
        &["go (app.py)", "test_a (test_a.py)"],
    );
    same(&traceback("/a", "go", "E"), &traceback(r"C:\b", "go", "E").replace("line 9", "line 12"));
    differ(&traceback("/a", "go", "E"), &traceback("/a", "stop", "E"));
    let chained = |root| {
        format!(
            "{}\n\nThe above exception was the direct cause\n\n{}",
            traceback("/a", "go", root),
            traceback("/a", "go", "Wrapped")
        )
    };
    differ(&chained("KeyError: 'user'"), &chained("KeyError: 'token'"));
}

#[test]
fn pytest_in_any_style() {
    let long = "def test_a():\n>       assert f() == [1]\nE       assert [2] == [1]\nE         At index 0 diff: 2 != 1\n\
                E         Use -v to get more diff\n\ntests/test_a.py:4: AssertionError";
    let short = "tests/test_a.py:9: in test_a\n    assert f() == [1]\nE   assert [2] == [1]\nE     At index 0 diff: 2 != 1\n\
                 E     Full diff:\nE     - [1]\nE     + [2]";
    check(long, "assert [2] == [1] ↵ At index 0 diff: 2 != 1", &["test_a (test_a.py)"]);
    same(long, short);
    differ(
        "E   assert False\nE    +  where False = is_ready()",
        "E   assert False\nE    +  where False = is_open()",
    );
}

#[test]
fn the_order_of_a_python_set_makes_no_difference() {
    let text = |a, b| {
        format!(
            "E   assert {{{a}, {b}}} == {{'x'}}\nE     Extra items in the left set:\nE     {a}\nE     {b}"
        )
    };
    same(&text("'a'", "'b'"), &text("'b'", "'a'"));
    differ(&text("'a'", "'b'"), &text("'a'", "'c'"));
    let cut = |item| {
        format!(
            "E   assert a == b\nE     Differing items:\nE     {item}\nE     ...Full output truncated"
        )
    };
    same(&cut("{'a': 1} != {'a': 2}"), &cut("{'b': 1} != {'b': 2}"));
}

#[test]
fn a_root_cause_counts_wherever_it_lies() {
    let frames = |number| {
        "\tat org.springframework.context.support.AbstractContext.refresh(Context.java:1)\n"
            .repeat(number)
    };
    for before in 60..110 {
        let trace = |root| {
            format!(
                "IllegalStateException: no context\n{}Caused by: {root}\n{}",
                frames(before),
                frames(200)
            )
        };
        check(
            &trace("ConnectException"),
            "IllegalStateException: no context ↵ Caused by: ConnectException",
            &[],
        );
    }
    let php =
        |root| format!("RuntimeException: no\n\n/ci/A.php:1\n\nCaused by\n{root}\n\n/ci/B.php:2");
    differ(&php("PDOException"), &php("TypeError"));
}

#[test]
fn the_jvm() {
    let trace = |frame, root| {
        format!(
            "java.util.concurrent.ExecutionException: failed\n\tat java.base/java.util.Future.get(Future.java:1)\n\
             \tat org.junit.Assert.fail(Assert.java:9)\n\tat app//a.B.{frame}(B.java:7)\nCaused by: {root}\n\t... 3 more"
        )
    };
    check(
        &trace("c d", "x.E: no"),
        "java.util.concurrent.ExecutionException: failed ↵ Caused by: x.E: no",
        &["a.B.c d"],
    );
    same(&trace("lambda$c$0", "E"), &trace("lambda$c$12", "E"));
    differ(&trace("c", "E"), &trace("d", "E"));
}

#[test]
fn javascript() {
    let text = "Error: no\nat least one (more) line\n    at new Promise (<anonymous>)\n    at async load (/a b/app.js:1:2)\n    \
                at Object.<anonymous> (/a b/a.test.js:3:4)\n    at run (/a b/node_modules/jest/x.js:5:6)";
    check(text, "Error: no ↵ at least one (more) line", &["load (app.js)", "a.test.js"]);
    let waited = |target, times| {
        format!(
            "Error: Timeout 5000ms\nCall log:\n  - waiting for {target}\n{}    at /e2e/a.ts:1:2",
            "  - retrying\n".repeat(times)
        )
    };
    same(&waited("#a", 1), &waited("#a", 4));
    differ(&waited("#a", 1), &waited("#b", 1));
}

#[test]
fn go() {
    let log = |times| {
        format!(
            "=== RUN   TestA\n{}    a_test.go:9: got 3\n--- FAIL: TestA (0.1s)",
            "    a_test.go:5: waiting\n".repeat(times)
        )
    };
    check(&log(3), "waiting ↵ got 3", &["a_test.go"]);
    same(
        &log(1),
        &log(5).replacen("waiting", "@", 1).replace("waiting", "still").replace('@', "waiting"),
    );
    let panic = "--- FAIL: TestA (0.00s)\npanic: index out of range\n\ngoroutine 7 [running]:\ntesting.tRunner(0xc000)\n\
                 \t/usr/local/go/src/testing/testing.go:1 +0x1d\nshop.Add(0xc0001)\n\t/ci/shop/cart.go:12 +0x2f";
    check(panic, "panic: index out of range", &["shop.Add (cart.go)"]);
}

#[test]
fn rust_with_and_without_a_backtrace() {
    let panic = |thread, ending| {
        format!("thread 'tests::a' ({thread}) panicked at src/lib.rs:3:5:\ngot 503\n{ending}")
    };
    check(&panic(1, "note: run with `RUST_BACKTRACE=1`"), "got 503", &["lib.rs"]);
    same(
        &panic(1, "note: run with `RUST_BACKTRACE=1`"),
        &panic(2, "stack backtrace:\n 0: f\n at ./src/b.rs:1:1"),
    );
}

#[test]
fn dotnet_ruby_php_and_cpp() {
    check(
        "Expected: 1\n   at Xunit.Assert.Equal(Int32 a)\n   at Shop.CartTests.Adds() in C:\\s\\CartTests.cs:line 12",
        "Expected: 1",
        &["Shop.CartTests.Adds"],
    );
    check(
        "got: 500\n./spec/a_spec.rb:5:in `block (2 levels) in <top (required)>'",
        "got: 500",
        &["a_spec.rb"],
    );
    check(
        "Tests\\A::testB with data set #0\nFailed asserting 1.\n\n/ci/tests/A.php:12",
        "Failed asserting 1.",
        &["A.php"],
    );
    check(
        "tests/a_test.cc:16\nValue of: Status()\n  Actual: 500",
        "Value of: Status() ↵ Actual: 500",
        &["a_test.cc"],
    );
}

#[test]
fn the_type_and_the_message_count_where_the_text_lacks_them() {
    let signature = |kind, message, text| Failure::new(kind, message, Excerpt::of(text)).signature;
    assert_eq!(
        signature("a.b.TimeoutError", "no reply", "at a.B.c(B.java:1)").preview,
        "TimeoutError: no reply"
    );
    assert_eq!(signature("test timeout", "", "").preview, "test timeout");
    assert_ne!(signature("A", "m", "").id, signature("B", "m", "").id);
    assert_ne!(
        signature("A", "got 500", "see the log").id,
        signature("A", "got 404", "see the log").id
    );
    let pytest = |message| {
        signature("", message, "E   AssertionError\n\ntest_a.py:1: AssertionError").id.clone()
    };
    assert_ne!(pytest("got 500"), pytest("got 404"));
}

#[test]
fn where_a_long_text_is_cut_makes_no_difference() {
    let text = |id: &str| {
        format!(
            "Error: job {id}s\n{}",
            (0..5000).map(|line| format!("line {line}\n")).collect::<String>()
        )
    };
    same(&text("1"), &text("1234567.891"));
}

/// Registers store ids. If this fails, the rules need a new version.
#[test]
fn ids_of_version_one_stay_as_they_are() {
    assert_eq!(
        failure("TimeoutError: no reply from localhost:4000\n    at go (/a/b.js:1:2)").signature.id,
        "v1-9d889a79f222789c"
    );
}

fn soup() -> impl Strategy<Value = String> {
    const WORDS: &[&str] = &[
        " ",
        "\n",
        ":",
        "/",
        "\\",
        ".",
        "-",
        "_",
        "@",
        "=",
        "'",
        "\"",
        "(",
        "<",
        ">",
        "é",
        "1",
        "25",
        "8080",
        "0x",
        "7fd0aa6e",
        "s",
        "ms",
        "/tmp/",
        "/home/",
        "a.py",
        "localhost",
        "127.0.0.1",
        "port",
        "pid",
        "line",
        "at ",
        "2026-03-01",
        "T",
        "12:00:00",
        "1772366400",
        "Object",
        "http://",
        "Bearer ",
        "token",
        "password",
        "Authorization: Basic ",
        "E   ",
        "Traceback (most recent call last):",
        "=== RUN",
        "<secret>",
        "<path>",
        "<time>",
    ];
    let word = prop_oneof![9 => prop::sample::select(WORDS).prop_map(str::to_owned), 1 => ".{0,3}"];
    prop::collection::vec(word, 0..24).prop_map(|words| words.concat())
}

proptest! {
    #![proptest_config(seeded(5000))]

    #[test]
    fn masking_twice_equals_masking_once(text in soup()) {
        let masks: [fn(&str) -> String; 3] =
            [mask_volatile, mask_credentials, |text| mask_volatile(&mask_credentials(text))];
        for mask in masks {
            let once = mask(&text);
            prop_assert_eq!(mask(&once), once);
        }
    }

    #[test]
    fn any_text_gives_a_preview_of_one_line(message in soup(), text in soup()) {
        let first = Failure::new("", &message, Excerpt::of(&text));
        prop_assert!(!first.signature.preview.contains(char::is_control));
    }
}
