- set_fact:
    trace: "{{ trace + [[from_fact, from_spec, port, position]] }}"
