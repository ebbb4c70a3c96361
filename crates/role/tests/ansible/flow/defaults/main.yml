trace: []
from_spec: default
from_vars: default
from_fact: default
only_default: "{{ from_vars }}/{{ from_spec }}/{{ from_fact }}"
