use super::project;

#[test]
fn python_needs_the_module_the_classes_and_the_function() {
    let project = project(&[(
        "tests/test_a.py",
        "def test_x(): ...\nclass TestA:\n  def test_x(self): ...\n",
    )]);
    project.check("pytest|tests.test_a|test_x[a.b::c]", "tests/test_a.py:1");
    project.check("pytest|test_a.TestA|test_x@serial", "tests/test_a.py:3");
    project.check("pytest|backend.tests.test_a.TestA|test_x (k='v')", "tests/test_a.py:3");
    project.check("pytest|other.test_a|test_x", "");
    project.check("pytest|tests.test_a.TestB|test_x", "");
    project.check("pytest|tests.test_a|test_gone", "");
}

#[test]
fn an_inherited_test_is_on_the_method_that_python_would_call() {
    let project = project(&[
        (
            "tests/base.py",
            "class Root:\n  def test_x(self): ...\nclass Left(Root): ...\nclass Right(Root):\n  def test_x(self): ...\n",
        ),
        ("lib/other.py", "class Left:\n  def test_x(self): ...\n"),
        (
            "tests/test_a.py",
            "from .base import Left as L, Right\nclass TestOne(L): ...\nclass TestBoth(L, Right): ...\n",
        ),
        ("tests/test_loop.py", "class TestA(TestB): ...\nclass TestB(TestA): ...\n"),
    ]);
    project.check("pytest|tests.test_a.TestOne|test_x", "tests/base.py:2");
    project.check("pytest|tests.test_a.TestBoth|test_x", "tests/base.py:5");
    project.check("pytest|tests.test_loop.TestA|test_x", "");
}

#[test]
fn of_two_python_definitions_the_later_counts_unless_it_is_conditional() {
    let text = "def test_a(): ...\ndef test_a(): ...\nif X:\n  def test_b(): ...\nelse:\n  def test_b(): ...\n";
    let project = project(&[("test_m.py", text)]);
    project.check("pytest|test_m|test_a", "test_m.py:2");
    project.check("pytest|test_m|test_b", "");
}

#[test]
fn an_assignment_overrides_an_inherited_test() {
    let project = project(&[(
        "test_m.py",
        "class Base:\n  def test_x(self): ...\nclass TestC(Base):\n  test_x = helper\n",
    )]);
    project.check("pytest|test_m.TestC|test_x", "test_m.py:4");
}
