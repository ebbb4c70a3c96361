- name: Variables are evaluated when used
  set_fact:
    trace: "{{ trace + [only_default] }}"
- set_fact: from_fact=fact from_spec="a fact"
- set_fact:
    trace: "{{ trace + [only_default] }}"
    "{{ from_vars }}_named": 1
  vars: {from_vars: task, from_fact: task}

- name: A block's condition is tested for each task
  when: stop is not defined
  vars: {from_vars: block}
  block:
    - set_fact:
        trace: "{{ trace + [from_vars, task_named] }}"
        stop: true
    - fail:

- name: An include's is tested once, and its variables beat facts
  include_tasks: nested/outer.yml
  when: inner is not defined
  vars: {from_fact: include, from_spec: include}
  loop: "{{ ports }}"
  loop_control: {loop_var: port, index_var: position}
- import_tasks: nested/inner.yml
  vars: {from_fact: import, port: 1, position: 2}

- set_fact:
    trace: "{{ trace + [item] }}"
  with_items: [[1, [2]], 3, "{{ ports }}"]
- set_fact:
    trace: "{{ trace + [item] }}"
  with_items: "{{ from_vars }}"
- set_fact:
    trace: "{{ trace + [item] }}"
  with_dict: {b: 1, a: 2}
- set_fact:
    trace: "{{ trace + [ansible_loop] }}"
  loop: [a, b]
  loop_control: {extended: true}
  when: [item != 'a', true]
  register: looped
- fail:
  loop: "{{ missing }}"
  when: missing is defined
  register: guarded
- assert:
    that: ["ports | length == 2", "'a1' is match('a\\\\d')"]
- set_fact:
    trace: "{{ trace + [outcomes, optional, files] }}"
  vars:
    outcomes:
      - "{{ looped.results | map(attribute='item') | list }}"
      - "{{ looped.results | select('skipped') | list | length }}"
      - "{{ [guarded is skipped, looped is skipped, looped is succeeded] }}"
    optional: {kept: 1, dropped: "{{ missing | default(omit) }}", items: [1, "{{ omit }}"]}
    files:
      - "{{ lookup('file', 'note.txt') }}"
      - "{{ lookup('file', role_path ~ '/files/note.txt', rstrip=false) }}"
      - "{{ query('file', 'note.txt', 'files/note.txt') }}"
      - "{{ lookup('file', 'missing.txt', errors='ignore') }}"
      - "{{ lookup('template', 'page.j2', template_vars={'title': 'T'}) }}"
      - "{{ lookup('template', 'templates/stripped.j2') }}"
      - "{{ lookup('template', 'lone.j2') }}"
      - "{{ lookup('template', 'stripped.j2') | from_yaml_all | list }}"

- name: Braces within a lookup's arguments and a condition's strings
  set_fact:
    trace: "{{ trace + [lookup('template', '{{ item }}.j2')] }}"
  loop: [lone, absent]
  when: "'{{ item }}.j2' == 'lone.j2'"

- name: A manifest as operators write them
  set_fact:
    trace: "{{ trace + [lookup('template', 'workload.j2') | from_yaml] }}"
  vars:
    tolerations: |
      - key: dedicated
        operator: Exists
    resources: {limits: {cpu: 100m, memory: null}, claims: []}
    settings: {debug: false, motd: "it's\nlate"}
- debug:
    msg: "{{ trace | to_json }}"
