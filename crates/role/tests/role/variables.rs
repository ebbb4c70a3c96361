use super::*;

#[test]
fn the_resource_becomes_variables() {
    let case = Case { spec: json!({"podSpec": {"nodeName": "a"}}), ..Case::default() };
    let template = "{{ pod_spec }} {{ meta.name }} {{ ansible_operator_meta.namespace }} \
        {{ _my_apps_example_com_webapp.kind }} {{ _my_apps_example_com_webapp_spec.podSpec }}";
    assert_eq!(case.print(template).unwrap(), "{'node_name': 'a'} hello team WebApp {'nodeName': 'a'}");
    assert_eq!(Case { camel_case: true, ..case }.print("{{ podSpec.nodeName }}").unwrap(), "a");
}

#[test]
fn watch_vars_beat_the_spec_and_may_be_templates() {
    let case = Case { spec: json!({"a": "spec", "b": 2}), vars: json!({"a": "watch {{ b }}"}), ..Case::default() };
    assert_eq!(case.print("{{ a }}").unwrap(), "watch 2");
}

#[test]
fn watch_vars_are_checked_like_the_role() {
    let role = load(&[("tasks/main.yml", "- debug: var=a"), ("templates/a.j2", "from {{ meta.name }}")]).unwrap();
    let refusal = role.check_vars(json!({"a": ["{{ lookup('pipe', 'ls') }}"]}).as_object().unwrap()).unwrap_err();
    assert_eq!(refusal.to_string(), "vars.a:1: the lookup `pipe` is not supported");
    let case = Case { vars: json!({"a": "{{ lookup('template', 'a.j2') }}"}), ..Case::default() };
    assert_eq!(case.render(&role).unwrap().messages, ["a: from hello"]);
}

#[test]
fn a_role_as_operator_sdk_scaffolds_it_has_no_objects() {
    let meta = "---\ngalaxy_info:\n  author: a\n  galaxy_tags: []\ndependencies: []\n  # none\ncollections:\n- kubernetes.core\n";
    let mut files = vec![("meta/main.yml", meta), ("files/.placeholder", ""), ("templates/.placeholder", "")];
    let empty = ["tasks/main.yml", "handlers/main.yml", "vars/main.yml", "defaults/main.yml"];
    for text in ["---\n# file for app\n", "", "---"] {
        files.extend(empty.map(|path| (path, text)));
        assert!(Case::default().render(&load(&files).unwrap()).unwrap().rendered.documents.is_empty());
    }
}

#[test]
fn data_is_never_evaluated() {
    let text = "{{ 6 * 7 }}";
    let found = json!({"kind": "ConfigMap", "metadata": {"name": "found"}, "data": {"a": text}});
    let case = Case { spec: json!({"text": text, "condition": "1 == 2"}), objects: vec![found], ..Case::default() };
    let tasks = r#"
- k8s_info: {kind: ConfigMap, name: found}
  register: found
- set_fact: {fact: "{{ text }}"}
- k8s:
    kind: ConfigMap
    name: out
    definition:
      data: {fact: "{{ fact }}", item: "{{ item }}", var: "{{ var }}", found: "{{ found.resources[0].data.a }}"}
  vars: {var: "{{ text }}"}
  loop: ["{{ text }}"]
  when: "{{ condition }}"
"#;
    let data = json!({"fact": text, "item": text, "var": text, "found": text});
    assert_eq!(objects_of(&case.run(tasks).unwrap())[0]["data"], data);

    let tasks = r#"
- k8s: {definition: "{{ lookup('template', 'a.j2', template_vars={'copy': '{{ text }}'}) }}"}
  when: "'{{ text }}' != '42'"
"#;
    let template = "kind: ConfigMap\nmetadata: {name: a}\ndata: {a: '{{ text }}', b: '{{ copy }}'}";
    let role = load(&[("tasks/main.yml", tasks), ("templates/a.j2", template)]).unwrap();
    assert_eq!(objects_of(&case.render(&role).unwrap())[0]["data"], json!({"a": text, "b": text}));
}

#[test]
fn only_a_stable_render_repeats_itself() {
    let template =
        "{{ 1000000000000 | random }} {{ range(20) | shuffle }} {{ now().isoformat() }} {{ '%s' | strftime }}";
    let stable = Case { stable: true, ..Case::default() };
    assert_eq!(stable.print(template).unwrap(), stable.print(template).unwrap());
    assert_ne!(Case::default().print(template).unwrap(), Case::default().print(template).unwrap());
}

#[test]
fn an_undefined_variable_is_named_where_it_is_used() {
    let error = |files: &[_]| Case::default().render(&load(files).unwrap()).unwrap_err();
    let template = ("templates/a.j2", "a: 1\nb: {{ meta.colour }}\n");
    let report = error(&[("tasks/main.yml", "- k8s: {template: a.j2}"), template]).report();
    assert_eq!(report, "app/templates/a.j2:2: `meta.colour` is undefined\n    2 | b: {{ meta.colour }}");
    let files = [("tasks/main.yml", "- debug: msg={{ a }}"), ("vars/main.yml", "z: 1\na: '{{ b }}'")];
    assert_eq!(error(&files).to_string(), "app/vars/main.yml:2: `b` is undefined");
}

#[test]
fn failures_carry_the_role_s_message() {
    let error = |tasks| Case::default().run(tasks).unwrap_err().to_string();
    assert_eq!(error("\n- fail: {msg: 'no {{ meta.name }}'}"), "app/tasks/main.yml:2: no hello");
    assert_eq!(error("- assert: {that: [true, 1 > 2]}"), "app/tasks/main.yml:1: Assertion failed: 1 > 2");
    assert_eq!(error("- assert: {that: 1 > 2, fail_msg: small}"), "app/tasks/main.yml:1: small");
    assert!(!error("- fail: msg=secret\n  no_log: true").contains("secret"));
}

#[test]
fn files_saved_on_windows_read_the_same() {
    let tasks =
        ("tasks/main.yml", "\u{feff}---\r\n- debug:\r\n    msg: \"{{ lookup('template', 'a.j2') }}\"\r\n---\r\n");
    let role = load(&[
        tasks,
        ("defaults/main.yml", "---\r\n# none\r\n"),
        ("templates/a.j2", "\u{feff}{% if true %}\r\na\r\n{% endif %}"),
    ]);
    assert_eq!(Case::default().render(&role.unwrap()).unwrap().messages, ["a\n"]);
}

#[test]
fn a_key_that_was_renamed_is_pointed_out() {
    let case = Case { spec: json!({"db": {"hostName": "a"}}), ..Case::default() };
    let error = |template| case.print(template).unwrap_err().to_string();
    assert!(error("{{ db.hostName }}").ends_with("is undefined; a role sees the spec's `hostName` as `host_name`"));
    assert!(error("{{ db.portName }}").ends_with("is undefined"));

    let defaults = ("defaults/main.yml", "db: {hostName: a, port: 1}\nmaxConn: 5\nmin_conn: 1");
    let role = load(&[("tasks/main.yml", ""), defaults]).unwrap();
    assert_eq!(role.defaults_not_in_snake_case(), ["db.hostName", "maxConn"]);
}

#[test]
fn a_template_file_sees_ansible_managed() {
    let tasks = ("tasks/main.yml", "- debug: msg={{ lookup('template', 'a.j2') }}");
    let role = load(&[tasks, ("templates/a.j2", "{{ ansible_managed }}")]).unwrap();
    assert_eq!(Case::default().render(&role).unwrap().messages, ["Ansible managed"]);
    let case = Case { vars: json!({"ansible_managed": "mine"}), ..Case::default() };
    assert_eq!(case.render(&role).unwrap().messages, ["mine"]);
}
