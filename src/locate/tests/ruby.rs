use super::project;

#[test]
fn rspec_joins_titles_and_may_qualify_a_class() {
    let text = "module Shop\n describe Cart, '#total' do\n  it('isn\\'t zero') {}\n end\n describe Cart, '.total' do\n  it('isn\\'t zero') {}\n end\nend";
    let project = project(&[("spec/cart_spec.rb", text)]);
    project.check(
        "rspec|spec.cart_spec|Shop::Cart#total isn't zero|./spec/cart_spec.rb",
        "spec/cart_spec.rb:3",
    );
    project.check("rspec|spec.cart_spec|Shop::Cart.total isn't zero", "spec/cart_spec.rb:6");
    project.check("rspec|spec.cart_spec|Shop::Cart.total isn't zero|./spec/other_spec.rb", "");
}

#[test]
fn an_untitled_example_is_told_by_its_matcher() {
    let text = "describe User do
  it { should validate_presence_of(:name) }
  it { is_expected.to validate_presence_of(:first_name).on(:create) }
  it { should_not have_many(:posts) }
  it { expect(a).to eq(1) }
  it { expect(a).to eq(b) }
  its(:size) { should eq 1 }
end";
    let project = project(&[("u_spec.rb", text)]);
    let check = |title: &str, lines: &str| {
        project.check(&format!("rspec|u_spec|User {title}|u_spec.rb"), lines)
    };
    check("is expected to validate that :name cannot be empty/falsy", "u_spec.rb:2");
    check("is expected to validate that :first_name cannot be empty/falsy", "u_spec.rb:3");
    check("is expected not to have many posts", "u_spec.rb:4");
    check("is expected to eq 1", "u_spec.rb:5 u_spec.rb:6");
    check("size is expected to eq 1", "u_spec.rb:7");
    check("has a title", "");
}

#[test]
fn a_shared_example_is_told_by_the_title_of_its_group() {
    let project = project(&[
        (
            "support.rb",
            "shared_examples 'a list' do\n it('counts') {}\nend\nshared_examples 'a set' do\n it('counts') {}\nend",
        ),
        ("a_spec.rb", "describe 'Cart' do\n it_behaves_like 'a set'\n it { should be }\nend"),
    ]);
    project.check("rspec|a_spec|Cart behaves like a set counts|a_spec.rb", "support.rb:5");
    project.check("rspec|a_spec|Cart counts|a_spec.rb", "support.rb:2 support.rb:5");
}

#[test]
fn minitest_takes_the_latest_method_and_a_module_before_a_superclass() {
    let text = "module M\n def test_a; end\nend\nclass Base\n def test_a; end\nend\n\
                class A::T < Base\n include M\n def test_b; end\n def test_b; end\nend";
    let project = project(&[("t.rb", text)]);
    project.check("A::T|A::T|test_a", "t.rb:2");
    project.check("A::T||test_b", "t.rb:10");
}

#[test]
fn a_block_of_shared_behaviour_and_a_class_deep_in_a_module() {
    let text = "module Shop\n describe Cart do\n  it_behaves_like('a set') { it('adds') {} }\n  describe(Item) { it('costs') {} }\n  it { should be_valid }\n end\nend";
    let project = project(&[("a_spec.rb", text)]);
    project.check("rspec|a_spec|Shop::Cart behaves like a set adds|a_spec.rb", "a_spec.rb:3");
    project.check("rspec|a_spec|Shop::Cart Shop::Item costs|a_spec.rb", "a_spec.rb:4");
    project.check("rspec|a_spec|Shop::Cart is expected to eq 1|a_spec.rb", "");
}
