use super::project;

fn spec_file(code: &str) -> String {
    format!("package a; import . \"github.com/onsi/ginkgo/v2\"\n{code}")
}

#[test]
fn a_suite_has_its_own_package_s_specs_and_those_that_it_can_import() {
    let suite = |name: &str, spec: &str| {
        spec_file(&format!(
            "func TestA(t *testing.T) {{ RunSpecs(t, \"{name}\") }}\nvar _ = It(\"{spec}\", f)"
        ))
    };
    let project = project(&[
        ("a/a_test.go", &suite("A", "adds")),
        ("b/b_test.go", &suite("B", "moved")),
        (
            "node/pods.go",
            &spec_file(
                "var _ = SIGDescribe(\"Pods\", func() {\nframework.ConformanceIt(\"start\", f)\n})",
            ),
        ),
    ]);
    project.check("A|A|[It] adds", "a/a_test.go:3");
    project.check("A|A|[It] moved", "");
    project.check("A|A|[It] [sig-node] Pods start [Conformance] [sig-node]", "node/pods.go:3");
    project.check("made at run time|made at run time|[It] moved", "b/b_test.go:3");
    project.check("Other|Other|moved", "");
}

#[test]
fn a_function_in_a_variable_may_be_called_from_any_container() {
    let code = "var _ = Describe(\"Cart\", func() {\ncheck := func() { It(\"sums\", f) }\n\
                Context(\"empty\", func() { check() })\nIt(\"twice\", f)\nIt(\"twice\", f)\n})";
    let project = project(&[("a_test.go", &spec_file(code))]);
    project.check("S|S|[It] Cart empty sums", "a_test.go:3");
    project.check("S|S|[It] Cart twice", "a_test.go:5 a_test.go:6");
}

#[test]
fn ordinary_calls_are_no_specs_and_leave_subtests_alone() {
    let test = "func TestA(t *testing.T) {\nrun := func() { t.Run(\"b\", f) }\n}";
    let project = project(&[
        (
            "a/a_test.go",
            &spec_file(&format!(
                "var _ = Describe(\"TestA\", f)\n{test}\nvar _ = It(\"logs\", func() {{ Entry(\"line\") }})"
            )),
        ),
        ("b/b_test.go", "package b\nfunc TestB(t *testing.T) { It(\"is plain\", f) }"),
    ]);
    project.check("a|a|TestA", "a/a_test.go:3");
    project.check("a|a|TestA/b", "a/a_test.go:4");
    project.check("S|S|[It] logs line", "");
    project.check("S|S|[It] is plain", "");
}

#[test]
fn a_table_s_function_describes_its_entries() {
    let code = "var _ = DescribeTable(\"Sums\", f,\n\
                func(a, b int, ok bool) string { return fmt.Sprintf(\"%d+%d %t\", a, b, ok) },\n\
                Entry(nil, 1, 2, true),\nEntry(nil, 1, 2, false),\n)";
    let project = project(&[("a_test.go", &spec_file(code))]);
    project.check("S|S|[It] Sums 1+2 true", "a_test.go:4");
    project.check("S|S|[It] Sums 1+2 false", "a_test.go:5");
    project.check("S|S|[It] Sums", "");
}
