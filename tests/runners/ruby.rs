//! RSpec, with rspec-retry and SimpleCov.

use crate::checks::{check_coverage_threshold, check_own_retry};
use crate::sample::{Sample, files};

const HELPER: &str = r##"def attempt(label)
  counter = File.join(ENV["ATTEMPTS"], label)
  File.write(counter, "x", mode: "a")
  script = [File.size(counter), "always"].map { |which| "#{counter}.#{which}" }.find { |path| File.exist?(path) }
  case script && File.read(script)
  when "crash" then Process.kill("KILL", Process.pid)
  when "hang"
    child = spawn("sleep", "600")
    File.write(File.join(ENV["ATTEMPTS"], "hanging"), "")
    Process.wait(child)
    raise "its child has ended"
  when "fail" then raise "no answer"
  end
end
"##;

const TESTS: &str = r#"require "helper"

RSpec.describe "link" do
  it("adds") { attempt("adds") }
  it("connects") { attempt("connects") }
  it("totals") { attempt("totals") }
end
"#;

const ODD_NAMES: &str = r##"require "helper"

RSpec.describe "odd [group]" do
  ["a.c", "it's \"so\"", "größe ✓", "two\nlines", "$HOME `x`", "twice", "twice"].each_with_index do |name, number|
    it(name) { attempt("odd#{number}") }
  end
  it("twice") { attempt("bystander") }
end
"##;

fn sample() -> Sample {
    let with_junit = "rspec --format progress --format RspecJunitFormatter --out junit.xml";
    Sample {
        files: files([("lib/helper.rb", HELPER), ("spec/link_spec.rb", TESTS)]),
        command: "rspec",
        test_file: "spec/link_spec.rb",
        junit: Some((with_junit, files([]), "junit.xml")),
        odd_names: (files([("spec/odd_spec.rb", ODD_NAMES)]), 7),
        build_error: files([("spec/other_spec.rb", "RSpec.describe 'other' do(\n")]),
        outside_error: files([(
            "spec/other_spec.rb",
            "RSpec.configure { |it| it.after(:suite) { raise 'cannot close' } }\n",
        )]),
        bail_out: Some(("rspec --fail-fast", files([]))),
        new_test: files([(
            "spec/link_spec.rb",
            &TESTS.replace("  it(\"adds", "  it(\"fresh\") { attempt(\"fresh\") }\n  it(\"adds"),
        )]),
        ..Sample::default()
    }
}

checks!(
    a_test_has_one_history_and_one_entry_whichever_way_it_ran,
    a_seed_gives_one_order_and_each_repeat_another
);

#[test]
fn a_retry_by_rspec_retry_shows_a_flaky_test() {
    let setting = "require 'rspec/retry'\nRSpec.configure { |it| it.default_retry_count = 3 }\n";
    check_own_retry(&sample(), &files([("spec/retry.rb", setting)]), "rspec --require retry");
}

#[test]
fn a_missed_coverage_threshold_fails_the_job() {
    let setting = "require 'simplecov'\nSimpleCov.start { minimum_coverage ENV['LEAST'].to_i }\n";
    let [strict, lenient] =
        [100, 10].map(|least| format!("env LEAST={least} rspec --require covered"));
    check_coverage_threshold(&sample(), &files([("spec/covered.rb", setting)]), &strict, &lenient);
}

#[test]
fn the_listener_loads_no_library_that_an_example_has_forgotten() {
    let trial = sample().start();
    trial
        .project
        .write("spec/json_spec.rb", "RSpec.describe('json') { it('is missing') { {}.to_json } }\n");
    assert_eq!(trial.run_plainly("rspec").code, 1);
    trial.run("", "rspec", 1);
}
