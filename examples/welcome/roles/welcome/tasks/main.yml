- name: Run the web server
  k8s:
    state: present
    definition: "{{ lookup('template', 'deployment.yaml.j2') }}"

- name: Give it an address
  k8s:
    state: present
    definition: "{{ lookup('template', 'service.yaml.j2') }}"

- name: Publish it where the cluster has Routes
  k8s:
    state: present
    definition: "{{ lookup('template', 'route.yaml.j2') }}"
  when: "'route.openshift.io' in lookup('k8s', cluster_info='api_groups')"
