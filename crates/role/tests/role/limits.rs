use super::*;

fn assert_limited<T>(result: Result<T, Error>, what: &str) {
    let error = result.err().unwrap_or_else(|| panic!("{what} was accepted")).to_string();
    assert!(["limit", "too large", "too many"].iter().any(|word| error.contains(word)), "{what}: {error}");
}

#[test]
fn runaway_templates_are_stopped() {
    let repeat = |start: &str, step: &str| {
        format!(
            "{{% set ns = namespace(x={start}) %}}{{% for _ in range(9999) %}}{{% set ns.x = {step} %}}{{% endfor %}}"
        )
    };
    for template in [
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}".to_owned(),
        format!("{{% for a in range(99999) %}}{}{{% endfor %}}", "a".repeat(1 << 20)),
        "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}".to_owned(),
        "{{ range(10 ** 10) | list }}".to_owned(),
        "{{ 'a' * 90000000 }}".to_owned(),
        "{{ [1] * 90000000 }}".to_owned(),
        "{{ 'a\nb' | indent(10 ** 10) }}".to_owned(),
        "{{ '{:>9999999999}'.format(1) }}".to_owned(),
        "{{ '%9999999999d' % 1 }}".to_owned(),
        "{{ ('a' * 99999).replace('a', 'b' * 99999) }}".to_owned(),
        "{{ range(99999) | join('a' * 99999) }}".to_owned(),
        "{{ range(999) | product(repeat=9) }}".to_owned(),
        "{{ [[1]] | to_json(indent=10 ** 10) }}".to_owned(),
        format!("{{{{ 1{} }}}}", " + 1".repeat(50_000)),
        format!("{{% if a %}}{}{{% endif %}}", "{% elif a %}".repeat(50_000)),
        repeat("'a'", "ns.x ~ ns.x"),
        repeat("[1]", "[ns.x]"),
        repeat("[1]", "[ns.x, ns.x]"),
        repeat("[1]", "ns"),
    ] {
        assert_limited(Case::default().print(&template), &template[..template.len().min(120)]);
    }
}

#[test]
fn runaway_roles_are_stopped() {
    let doubling: String =
        (0..40).map(|n| format!("v{n}: ['{{{{ v{m} }}}}', '{{{{ v{m} }}}}']\n", m = n + 1)).collect();
    let chain: String = (0..500).map(|n| format!("v{n}: '{{{{ v{} }}}}'\n", n + 1)).collect();
    for (tasks, other) in [
        ("- include_tasks: main.yml", ("vars/main.yml", "")),
        (
            "- include_tasks: a.yml\n  loop: '{{ range(9999) }}'",
            ("tasks/a.yml", "- set_fact: a=1\n  loop: '{{ range(9999) }}'"),
        ),
        ("- k8s: {template: a.j2}", ("templates/a.j2", "{{ lookup('template', 'a.j2') }}")),
        ("- k8s: {template: a.j2}", ("templates/a.j2", "{% include 'a.j2' %}")),
        ("- debug: var=v0", ("vars/main.yml", &format!("{doubling}v40: a"))),
        ("- debug: var=v0", ("vars/main.yml", &chain)),
    ] {
        assert_limited(Case::default().render(&load(&[("tasks/main.yml", tasks), other]).unwrap()), tasks);
    }
}

#[test]
fn a_large_honest_role_fits() {
    let tasks = "
- k8s:
    kind: ConfigMap
    name: 'c{{ item }}'
    definition: {data: {text: \"{{ ('a-' * 500) | regex_replace('^a', 'b') }}\"}}
  loop: '{{ range(2000) | list }}'
";
    assert_eq!(Case::default().run(tasks).unwrap().rendered.documents.len(), 2000);
}
