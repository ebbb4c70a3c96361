name: web
count: 3
ratio: 1.5
nothing: null
flag: true
digits: "42"
words: [b, a, C, a]
numbers: [3, 1, 2]
labels: {tier: front, app: web}
nested: {a: {x: 1, list: [1, 2]}, b: [{c: d}], empty: {}}
users:
  - {name: ann, age: 30, groups: [dev, ops], admin: true}
  - {name: bob, age: 25, groups: [dev], admin: false}
text: "one\ntwo\n\nfour\n"
long: a sentence that is long enough to be folded by the emitter when it passes the eightieth column of the line
full_name: "{{ name }}-{{ count }}"
indirect: "{{ full_name | upper }}"
typed: "{{ count + 1 }}"
broken: "{{ missing }}"
partly: {good: 1, bad: "{{ missing }}"}
cycle: "{{ cycle }}"
raw: !unsafe "{{ name }}"
templated_key: {"{{ name }}": 1}
scalars: [yes, No, on, y, n, ~, 0755, 0o7, 0x1F, 1_000, 1e3, 1.0e+3, 12:30, 1.10, .5, 08, "1", +1, 1.2.3]
base: &base {a: 1, b: 2}
merged: {<<: *base, b: 3}
