use super::{compile, refusal};

/// A call that makes 16 MiB.
fn large() -> String {
    let text = "x".repeat(4096);
    format!("{{str_replace: {{template: {text}, params: {{x: {text}}}}}}}")
}

fn copies(section: &str, first: &str, count: usize) -> String {
    let others: String = (1..count).map(|n| format!("  n{n}: *first\n")).collect();
    format!("{section}:\n  n0: &first {first}\n{others}")
}

#[test]
fn resources_that_each_stay_within_the_budget_are_refused_together() {
    let resource = format!("{{type: OS::Heat::Value, properties: {{value: {}}}}}", large());
    compile(&copies("resources", &resource, 3), &[]).unwrap().validate().unwrap();
    let why = refusal(&copies("resources", &resource, 1000), &[]);
    assert!(why.contains("the templates and their functions together expand"), "{why}");
}

#[test]
fn the_uses_of_a_nested_template_add_up() {
    let child = copies("outputs", &format!("{{value: {}}}", large()), 1);
    let why = refusal(&copies("resources", "{type: child.yaml}", 1000), &[("child.yaml", &child)]);
    assert!(why.starts_with("child.yaml:3: the templates and their functions"), "{why}");
}

#[test]
fn outputs_add_up() {
    let why = refusal(&copies("outputs", &format!("{{value: {}}}", large()), 5), &[]);
    assert!(why.contains("the outputs together expand to more than the limit of 64 MiB"), "{why}");
}

#[test]
fn nested_templates_share_one_allowance_for_their_aliases() {
    let child =
        copies("parameters", &format!("{{type: string, default: {}}}", "x".repeat(1 << 16)), 960);
    let names: Vec<_> = (0..4).map(|n| format!("{n}.yaml")).collect();
    let files: Vec<_> = names.iter().map(|name| (&**name, &*child)).collect();
    let library = crate::testing::source("", &files).library;
    let parsed: Vec<_> = names.iter().map(|name| library.template(name).is_ok()).collect();
    assert_eq!(parsed, [true, true, true, false]);
}
