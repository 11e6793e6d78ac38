use serde_json::json;
use settle_template::{Document, links, parse_document, relink};

fn names(text: &str, kind: Document) -> Vec<String> {
    let found = links(text, kind).unwrap();
    found
        .into_iter()
        .map(|link| format!("{} {} {}", link.position, link.name, link.is_template))
        .collect()
}

fn moved(text: &str, kind: Document) -> String {
    relink(text, kind, &|name| format!("sub/{name}")).unwrap()
}

#[test]
fn a_template_names_files_and_templates_at_any_depth() {
    let text = "a: {type: child.yaml}
b: {type: OS::Heat::ResourceGroup, properties: {resource_def: {type: member.template}}}
c: [{get_file: run.sh}, {get_file: {get_param: p}}, other.yaml]";
    assert_eq!(
        names(text, Document::Template),
        ["1:11 child.yaml true", "2:70 member.template true", "3:16 run.sh false"]
    );
}

#[test]
fn only_a_nested_stack_names_a_template_by_its_url() {
    let text = "a: {Type: 'AWS::CloudFormation::Stack', Properties: {TemplateURL: 'x?y', Parameters: {TemplateURL: p}}}
b: {type: Other, properties: {TemplateURL: no.yaml}}";
    assert_eq!(names(text, Document::Template), ["1:67 x?y true"]);
}

#[test]
fn a_registry_names_templates_under_its_base() {
    let text = "parameters: {type: no.yaml}
resource_registry:
  base_url: lib/
  A: a.yaml
  B: OS::Heat::None
  C: /c.yaml
  resources: {r: {D: d.yaml}}";
    assert_eq!(
        names(text, Document::Environment),
        ["4:6 lib/a.yaml true", "6:6 /c.yaml true", "7:22 lib/d.yaml true"]
    );
    assert!(
        moved(text, Document::Environment)
            .contains("\n  A: \"sub/lib/a.yaml\"\n  B: OS::Heat::None\n")
    );
}

#[test]
fn relinking_keeps_every_line_where_it_was() {
    let text = "\u{feff}é: {get_file: 'a.sh'} # note\r\nb:\r\n  get_file: >-\r\n    b.sh\r\n\r\nc:\r\n  type: long\r\n    name.yaml\r\nend: 1";
    let expected = "é: {get_file: \"sub/a.sh\"} # note\r\nb:\r\n  get_file: \"sub/b.sh\"\r\n\r\n\r\nc:\r\n  type: \"sub/long name.yaml\"\r\n\r\nend: 1";
    assert_eq!(moved(text, Document::Template), expected);
}

#[test]
fn relinking_changes_only_the_uses_of_an_anchor_that_are_links() {
    let text = "[&a a.sh, {get_file: *a}, {get_file: &b b.sh}, *b, &c {get_file: c.sh}, *c]";
    let expected = json!(["a.sh", {"get_file": "sub/a.sh"}, {"get_file": "sub/b.sh"}, "b.sh", {"get_file": "sub/c.sh"}, {"get_file": "sub/c.sh"}]);
    assert_eq!(parse_document("t", &moved(text, Document::Template)).unwrap(), expected);
}

#[test]
fn any_name_survives_in_yaml_and_in_json() {
    let name = "a\"\\\n\u{85}\u{2028}😀: #";
    for text in ["get_file: x", "{\t\"get_file\":\"x\"}"] {
        let text = relink(text, Document::Template, &|_| name.to_owned()).unwrap();
        assert_eq!(parse_document("t", &text).unwrap(), json!({"get_file": name}));
    }
}
