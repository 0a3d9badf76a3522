use super::project;

/// `text` follows the package clause, and `expected` has names with their lines.
#[track_caller]
fn check(text: &str, expected: &[(&str, u32)]) {
    let project =
        project(&[("go.mod", "module x.org/m"), ("a_test.go", &format!("package m{text}"))]);
    for (name, line) in expected {
        project.check(&format!("x.org/m|x.org/m|{name}"), &format!("a_test.go:{line}"));
    }
}

#[test]
fn a_package_is_found_through_its_module() {
    let text = "package p\nfunc TestA(t *testing.T) {}";
    let project = project(&[
        ("go.mod", "module x.org/m/v2 // comment"),
        ("cart/a_test.go", text),
        ("tools/go.mod", "module x.org/other"),
        ("tools/cart/a_test.go", text),
        ("tools/cart/a.go", text),
    ]);
    project.check("x.org/m/v2/cart|x.org/m/v2/cart|TestA", "cart/a_test.go:2");
    project.check("x.org/m/cart|x.org/m/cart|TestA", "cart/a_test.go:2");
    project.check("x.org/other/cart|cart|TestA", "tools/cart/a_test.go:2");
    project.check("cart|cart|TestA", "cart/a_test.go:2 tools/cart/a_test.go:2");
    project.check("y.org/m/cart|y.org/m/cart|TestA", "");
}

#[test]
fn a_subtest_is_on_its_row() {
    let text = r#"
func TestA(t *testing.T) {
  for _, row := range rows { row := row; t.Run(row.name, f) }
  for name := range map[string]int{
    "in a map": 1,
  } { t.Run(name, f) }
}
type row struct { in, name string }
var rows = []*row{
  {"b", "a"},
  &row{in: "a",
    name: "b/c d"},
  {"c", "a"},
}"#;
    check(
        text,
        &[
            ("TestA/a", 10),
            ("TestA/b/c_d", 12),
            ("TestA/a#01", 13),
            ("TestA/in_a_map", 5),
            ("TestA/b", 2),
        ],
    );
}

#[test]
fn a_name_that_is_formatted_or_empty_still_finds_its_row() {
    let text = r#"
func TestA(t *testing.T) {
  rows := []struct{ n int; s string }{
    {1, "x"},
    {2, "y"},
  }
  for i, row := range rows {
    name := fmt.Sprintf("%d of %q", row.n, row.s)
    t.Run(name, f)
    t.Run("case "+strconv.Itoa(i), f)
    t.Run("", f)
  }
}"#;
    check(text, &[("TestA/2_of_\"y\"", 5), ("TestA/case_0", 4), ("TestA/#01", 5)]);
}

#[test]
fn a_subtest_without_a_row_is_on_what_names_most_of_it() {
    let text = r#"
func TestA(t *testing.T) {
  t.Run("outer", func(t *testing.T) {
    for _, n := range sizes() { t.Run(fmt.Sprintf("n=%d", n), f); t.Run("same", f) }
    t.Run(unknown(), f)
  })
}"#;
    check(
        text,
        &[
            ("TestA/outer/n=3", 4),
            ("TestA/outer/same#07", 4),
            ("TestA/outer/other", 3),
            ("TestA/helper/deep", 2),
        ],
    );
}

#[test]
fn testify_s_subtests_are_the_methods_of_its_suite() {
    let text = "
func TestA(t *testing.T) { s := &A{}; suite.Run(t, s); suite.Run(t, new(B)) }
func (s *A) TestX() { s.Run(\"inner\", func() {}) }
func (s B) TestX() {}
func (s *C) TestX() {}
func (s *Embedded) TestY() {}
func TestC(t *testing.T) { for range 2 { suite.Run(t, &C{}) } }";
    check(
        text,
        &[
            ("TestA/TestX/inner", 3),
            ("TestA/TestX#01", 4),
            ("TestC/TestX#01", 5),
            ("TestA/TestY", 6),
        ],
    );
}

#[test]
fn a_row_is_not_guessed_where_the_table_or_the_count_changes() {
    let text = r#"
func TestA(t *testing.T) {
  rows := []string{"a"}
  rows = []string{
    "b"}
  rows = append(rows, more...)
  for i := range rows { t.Run(fmt.Sprintf("new%d", i), f) }
  for _, row := range rows { if skip { continue }; t.Run("", f) }
}
func TestB(t *testing.T) {
  for i := range []int{1,
    2} {
    i++
    t.Run(fmt.Sprint(i), f)
  }
}"#;
    check(text, &[("TestA/new0", 5), ("TestA/#00", 8), ("TestB/1", 10)]);
}
