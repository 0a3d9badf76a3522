use super::project;

#[test]
fn every_runner_s_way_of_joining_titles() {
    let project = project(&[(
        "e2e/cart.spec.ts",
        "describe('Cart', () => {\n it('adds \"a\"', () => {});\n});",
    )]);
    for key in [
        r#"Cart|Cart adds "a"|Cart adds "a""#,
        r#"Cart|Cart|adds "a""#,
        r#"Cart|adds "a"|Cart adds "a"|C:\ci\e2e\cart.spec.ts"#,
        r#"Cart|Cart adds "a"|adds "a""#,
        r#"Cart|e2e/cart.spec.ts|adds "a""#,
        r#"e2e/cart.spec.ts|e2e/cart.spec.ts|Cart > adds "a""#,
        r#"cart.spec.ts|cart.spec.ts|Cart › adds "a""#,
        r#"Cart|test|adds &quot;a&quot;"#,
    ] {
        project.check(key, "e2e/cart.spec.ts:2");
    }
    project.check(r#"b.spec.ts|b.spec.ts|Cart > adds "a""#, "");
}

#[test]
fn a_written_title_beats_a_template() {
    let text =
        "it.each(x)('adds %s', () => {});\nit('adds nothing', () => {});\nit(name, () => {});";
    let project = project(&[("a.test.js", text)]);
    project.check("a.test.js|a.test.js|adds nothing", "a.test.js:2");
    project.check("x|adds two|adds two", "a.test.js:1");
    project.check("a.test.js|a.test.js|adds two", "a.test.js:1 a.test.js:3");
    project.check("a.test.js|a.test.js|from a table", "a.test.js:3");
    project.check("x|from a table|from a table", "");
    project.check("a.test.js|a.test.js|a.test.js", "");
}

#[test]
fn a_shared_test_ends_a_title_with_whole_words() {
    let project =
        project(&[("shared.js", "module.exports = () => {\n it('sends it', () => {});\n};")]);
    project.check("SMTP|sends it|SMTP sends it|test/smtp.js", "shared.js:2");
    project.check("SMTP|resends it|SMTP resends it|test/smtp.js", "");
}

#[test]
fn a_project_s_own_kind_of_it_is_a_test() {
    let project = project(&[(
        "a.test.js",
        "it(`GET ${path}`, () => {});\nitIf(ci)('GET /health', () => {});",
    )]);
    project.check("x|GET /health|GET /health", "a.test.js:2");
}
