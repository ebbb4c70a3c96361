# Each is evaluated as a value in a task, with variables.yml.
- >-
  {{ count }}
- >-
  {{ digits }}
- >-
  {{ nothing }}
- >-
  {{ ratio }}
- >-
  {{ labels }}
- >-
  {{ count | string }}
- >-
  {{ digits | int }}
- >-
  {{ indirect }}
- >-
  {{ typed }}
- >-
  {{ scalars }}
- >-
  {{ merged }}
- >-
  {{ raw }}
- >-
  {{ templated_key }}
- >-
  {{ broken }}
- >-
  {{ broken | default('d') }}
- >-
  {{ broken is defined }}
- >-
  {{ partly.good }}
- >-
  {{ partly.bad | default('d') }}
- >-
  {{ partly }}
- >-
  {{ cycle }}
- >-
  {{ missing }}
- >-
  {{ labels.missing }}
- >-
  {{ missing.a.b | default('d') }}
- >-
  {{ missing['a'][0] is defined }}
- >-
  {{ (labels.x).y | default(1) }}
- >-
  {{ nothing.a | default('d') }}
- >-
  {{ users.0.name }}
- >-
  {{ users[-1]['groups'][0] }}
- >-
  {{ missing | int | default(7) }}
- >-
  {{ missing | lower }}
- >-
  {{ missing | length }}
- >-
  {{ missing == 1 }}
- >-
  {{ 'a' if missing else 'b' }}
- >-
  x{{ 'a' if false }}
- >-
  {{ [missing] }}
- >-
  {{ '' | default('d', true) }}
- >-
  {{ nothing | default('d') }}
- >-
  {{ nothing | default('d', boolean=true) }}
- >-
  {{ missing | d(1) }}
- >-
  {{ missing | mandatory }}
- >-
  {{ flag | ternary('a', 'b') }}
- >-
  {{ nothing | ternary('a', 'b', 'c') }}
- >-
  {{ [7 / 2, 7 // 2, -7 % 3, 2 ** 10, 6 / 3, 7.5 % 2, (count + 4) % 3 * 2, count | int % 2] }}
- >-
  {{ '%s-%03d' % (name, count) }}
- >-
  {{ '%s' % name ~ '!' }}
- >-
  {{ '%s:%s' | format(name, count) }}
- >-
  {{ '{}-{x}'.format(name, x=1) }}
- >-
  {{ name ~ count ~ nothing ~ flag ~ ratio ~ numbers ~ labels }}
- >-
  {{ name + count }}
- >-
  {{ numbers + [4] }}
- >-
  {{ numbers[1:] + numbers[:1] }}
- >-
  {{ name[::-1] ~ name * 2 }}
- >-
  {{ range(1, 7, 2) | list }}
- >-
  {{ [1e16, 1e-5, 0.1 + 0.2, 100.0] | string }}
- >-
  {{ ["it's", 'say "x"', none, true] | string }}
- >-
  {{ ['yes', 'no', 'True', 'on', '1', 1, 0, '', none] | map('bool') | list }}
- >-
  {{ ['1', ' 2 ', '3.7', 'x', 4.9, true, none, '1e2', '-5'] | map('int') | list }}
- >-
  {{ ['0x1f' | int(base=16), 'x' | int(9), '1.5' | float, 'x' | float] }}
- >-
  {{ [2.5 | round, 3.14159 | round(2), 2.1 | round(0, 'ceil'), 2.9 | round(method='floor'), -3 | abs] }}
- >-
  {{ [8 | log(2), 2 | pow(3), 9 | root] }}
- >-
  {{ ['1 KB' | human_to_bytes, '1.5G' | human_to_bytes, 1536 | human_readable, 12 | human_readable] }}
- >-
  {{ [count, name, nothing, ratio, labels, numbers, flag] | map('type_debug') | list }}
- >-
  {{ 'héllo' | b64encode }}
- >-
  {{ count | b64encode }}
- >-
  {{ 'aMOpbGxv' | b64decode }}
- >-
  {{ '/w==' | b64decode | b64encode }}
- >-
  {{ [name | hash, name | hash('sha256'), name | md5, name | checksum, name | to_uuid] }}
- >-
  {{ nested | to_json }}
- >-
  {{ nested | to_nice_json }}
- >-
  {{ labels | to_json(sort_keys=true, separators=[',', ':']) }}
- >-
  {{ labels | to_nice_json(indent=2) }}
- >-
  {{ ['é<😀', none, 1.0, true, text] | to_json }}
- >-
  {{ {'b': '<', 'a': 1} | tojson }}
- >-
  {{ '{"b": 1, "a": [1.0, null]}' | from_json | to_json }}
- >-
  {{ nested | to_yaml }}
- >-
  {{ nested | to_nice_yaml }}
- >-
  {{ users | to_nice_yaml(indent=2) }}
- >-
  {{ labels | to_yaml }}
- >-
  {{ labels | to_yaml(default_flow_style=false, sort_keys=false) }}
- >-
  {{ {'t': text, 'l': long, 'e': '', 'n': none, 'u': 'é'} | to_nice_yaml }}
- >-
  {{ {'l': long} | to_nice_yaml(width=1000, explicit_start=true) }}
- >-
  {{ ['yes', '1', '1.0', '1e3', 'null', 'a: b', '2024-01-01', '0755', '12:30', 'y', '*', 1e16] | to_nice_yaml }}
- >-
  {{ name | to_yaml }}
- >-
  {{ count | to_nice_yaml }}
- >-
  {{ [] | to_nice_yaml }}
- >-
  {{ '{b: [1, yes], a: 0644}' | from_yaml | to_json }}
- >-
  {{ '' | from_yaml }}
- >-
  {{ labels | from_yaml }}
- >-
  {{ labels | combine({'app': 'x', 'z': 1}) | to_json }}
- >-
  {{ nested | combine({'a': {'y': 2}}) }}
- >-
  {{ nested | combine({'a': {'y': 2, 'list': [2, 3]}}, recursive=true, list_merge='append_rp') }}
- >-
  {{ [labels, base] | combine }}
- >-
  {{ labels | combine(base, {'a': 5}) }}
- >-
  {{ labels | combine(name) }}
- >-
  {{ labels | dict2items }}
- >-
  {{ labels | dict2items(key_name='k') | items2dict(key_name='k') }}
- >-
  {{ labels | dictsort }}
- >-
  {{ labels.items() | list }}
- >-
  {{ labels.keys() | list + labels.values() | list }}
- >-
  {{ [labels.get('app'), labels.get('x', 1), labels.get('x')] }}
- >-
  {{ dict(words | zip(numbers)) }}
- >-
  {{ dict(labels, z=1) }}
- >-
  {{ numbers | zip_longest([1], fillvalue=0) | list }}
- >-
  {{ [1, 2] | product('ab') | map('join') | list }}
- >-
  {{ [1, [2, [3, none]]] | flatten }}
- >-
  {{ [1, [2, [3]]] | flatten(levels=1) }}
- >-
  {{ users | subelements('groups') | map('last') | list }}
- >-
  {{ ['app'] | map('extract', labels) | list }}
- >-
  {{ [numbers | union([4, 1]) | sort, numbers | intersect([1, 2, 9]) | sort, numbers | difference([1]) | sort] }}
- >-
  {{ numbers | symmetric_difference([1, 4]) | sort }}
- >-
  {{ [words | unique | list, words | sort, words | sort(reverse=true, case_sensitive=true), words | reverse | list] }}
- >-
  {{ [numbers | min, numbers | max, numbers | sum, numbers | first, numbers | last, numbers | length] }}
- >-
  {{ [] | first | default('none') }}
- >-
  {{ users | sum(attribute='age') }}
- >-
  {{ users | sort(attribute='age') | map(attribute='name') | join(',') }}
- >-
  {{ users | join('+', attribute='name') }}
- >-
  {{ users | map(attribute='x', default=1) | list }}
- >-
  {{ users | selectattr('admin') | map(attribute='name') | list }}
- >-
  {{ users | selectattr('age', '>', 26) | list | length }}
- >-
  {{ users | rejectattr('name', 'equalto', 'ann') | map(attribute='name') | first }}
- >-
  {{ users | selectattr('groups', 'contains', 'ops') | map(attribute='name') | list }}
- >-
  {{ users | selectattr('x', 'defined') | list }}
- >-
  {{ users | selectattr('x.y', 'undefined') | list | length }}
- >-
  {{ users | selectattr('name', 'in', ['bob']) | list | length }}
- >-
  {{ users | groupby('admin') | map('first') | list }}
- >-
  {{ words | select('match', '[a-b]') | map('upper') | list }}
- >-
  {{ words | map('regex_replace', '^(.*)$', 'x-\1') | list }}
- >-
  {{ numbers | batch(2) | list }}
- >-
  {{ [none, true, 1.0] | join(' ') }}
- >-
  {{ 'a.b.c' | regex_replace('\.', '-') }}
- >-
  {{ 'a.b.c' | regex_replace('\\.', '-') }}
- >-
  {{ 'v1.2' | regex_replace('^v(?P<major>\d+)\.(\d+)$', '\g<major>_\2') }}
- >-
  {{ 'abc' | regex_replace('(.*)', '[\1]') }}
- >-
  {{ 'Abc' | regex_replace('a', '$x', ignorecase=true) }}
- >-
  {{ 'a1b2' | regex_replace('(?<=a)\d', '', count=1) }}
- >-
  {{ 'a_b[c]' | regex_replace('[^\w-]|[_[]', '-') }}
- >-
  {{ text | regex_replace('^t', 'T', multiline=true) }}
- >-
  {{ ['a12' | regex_search('\d+'), 'a' | regex_search('\d'), 'a=1' | regex_search('(\w)=(\d)', '\2', '\1')] }}
- >-
  {{ ['a1b22' | regex_findall('\d+'), 'a1b2' | regex_findall('(\w)(\d)'), 'a.b-c d' | regex_escape] }}
- >-
  {{ text | indent(2) }}
- >-
  {{ text | indent(2, true) }}
- >-
  {{ text | indent(width=2, blank=true) }}
- >-
  {{ [' a ' | trim, 'a b-c' | title, 'aB' | capitalize, 'aXa' | replace('a', 'b', 1), count | replace(3, 4), 'a' | center(4)] }}
- >-
  {{ [long | truncate(20), long | truncate(20, true, ''), name | truncate(3, true, '', 0), long | wordcount] }}
- >-
  {{ ['a,b' | split(','), ' a  b ' | split, 'a:b:c'.split(':', 1), 'a:b:c'.rsplit(':', 1), 'a b c'.rsplit()] }}
- >-
  {{ [name.startswith('w'), name.endswith(('x', 'b')), name.upper(), ' a'.strip(), '-'.join(words), name.replace('e', '')] }}
- >-
  {{ ['7'.zfill(3), name.ljust(5, '.'), 'a=b'.partition('='), name.removeprefix('w'), text.splitlines(), words.index('a')] }}
- >-
  {{ ["it's" | quote, 'a/b' | quote, 'a b&c/d' | urlencode, labels | urlencode] }}
- >-
  {{ ['/a/b.tar.gz' | basename, '/a/b' | dirname, 'a/b.tar.gz' | splitext, ['a', 'b'] | path_join] }}
- >-
  {{ 'https://u:p@Example.com:8443/a?b=1#c' | urlsplit }}
- >-
  {{ 'http://example.com/a' | urlsplit('hostname') }}
- >-
  {{ 'a b' | comment }}
- >-
  {{ '%Y-%m-%d %H:%M' | strftime(86400, utc=true) }}
- >-
  {{ [1000 | random(seed=name), 60 | random(10, 5, seed=7), words | random(seed='x'), range(9) | list | shuffle(seed=name)] }}
- >-
  {{ name | ansible.builtin.b64encode }}
- >-
  {{ [name is match('w'), name is match('e'), name is search('e'), name is regex('^W', ignorecase=true)] }}
- >-
  {{ ['1.10' is version('1.9', '>'), 'v1.2' is version('v1.2.0', 'lt'), '1.0.0-rc1' is version('1.0.0', '<', version_type='semver')] }}
- >-
  {{ [name is string, count is number, labels is mapping, name is sequence, count is iterable, nothing is none, flag is boolean] }}
- >-
  {{ [[1] is subset(numbers), numbers is superset([9]), [0, 1] is any, [0, 1] is all, 'no' is truthy(convert_bool=true)] }}
- >-
  {{ ['a' in words, 'app' in labels, 'x' not in name, count is odd, count is divisibleby 3, 1 < count < 5] }}
- >-
  {{ [nothing or 'x', name and count, not numbers, labels == {'app': 'web', 'tier': 'front'}] }}
- >-
  {{ {'a': omit, 'b': 1} }}
- >-
  {{ count }}{{ count }}
- >-
  {{ '' }}{{ count }}
- " {{ count }}"
- >-
  a{{ nothing }}b
- >-
  x {{ flag }} {{ numbers }} {{ labels }} {{ ratio }} {{ [none, 'a'] }}
- >-
  x {{ missing }}
- >-
  [{{ count }}]
- >-
  {% if flag %}{{ count }}{% endif %}
- >-
  a{% if not flag %}x{% endif %}
- >-
  {% for k, v in labels.items() %}{{ k }}={{ v }}{{ ',' if not loop.last }}{% endfor %}
- >-
  {% for x in missing %}{% endfor %}
- >-
  {% for x in [] %}a{% else %}b{% endfor %}
- >-
  {% set l = [] %}{% for n in numbers %}{{ l.append(n * 2) }}{% endfor %}{{ l }}
- >-
  {% set d = {'a': 1} %}{% set _ = d.update({'b': 2}, c=3) %}{% set _ = d.pop('a') %}{{ d }}
- >-
  {% set d = labels.copy() %}{% set _ = d.update(z=1) %}{{ [d, labels] }}
- >-
  {% set ns = namespace(n=0, l=[]) %}{% for n in numbers %}{% set ns.n = ns.n + n %}{% set _ = ns.l.append(n) %}{% endfor %}{{ [ns.n, ns.l] }}
- >-
  {% set a, b = 1, 2 %}{% set t = (a, b) %}{{ '%d.%d' % t }}
- >-
  {% set x = missing.a %}{{ x | default('d') }}
- >-
  {% macro m(a, b=2) %}{{ a }}:{{ b }}{% endmacro %}{{ m(1) }}
- >-
  {% set s %}a{{ count }}{% endset %}{{ s | upper }}
- >-
  {% filter upper %}a{% endfilter %}
- >-
  {% raw %}{{ name }}{% endraw %}
- >-
  {% set s = 'a\nb' %}{{ s }}{{ 'c\nd' }}
- >-
  a {#- note -#} b
- "{{ count }}\n"
- "{{ labels }}\n"
- "{{ name }}\n\n"
- "{% if flag %}\n  a\n  {% endif %}\nb\n"
- "{% if flag %}\na\n{% endif %}\n"
- "{% for n in numbers -%}\n {{ n }}\n{%- endfor %}"
- "{% if flag %}\n{{ numbers }}\n{% endif %}\n"
- "{{ nothing }}\n"
- >-
  {{ users | selectattr('x', 'equalto', 1) | list }}
- >-
  {{ users | selectattr('x') | list }}
- >-
  {{ users | map(attribute='x.y') | select('defined') | list }}
- >-
  {{ users | map(attribute='x') | list }}
- >-
  {{ users | map(attribute='groups.0') | list }}
- >-
  {{ missing | map('upper') | list | default([]) }}
- >-
  {{ [labels[name] | default(1), labels['a' ~ 'pp'], name[0], nested . a . x, [1, 2][1], {'a': {'b': 1}}.a.b, (1, 2)[0]] }}
- >-
  {{ count > digits }}
- >-
  {{ digits == 42 }}
- >-
  {{ nothing | length }}
- >-
  {{ count | length }}
- >-
  {{ nothing | list }}
- >-
  {{ [nothing | string, nothing | lower, flag | lower, flag | string | lower, count | upper, nothing | trim] }}
- >-
  {{ [labels | list, name | list, labels | length, labels | first, name | last, labels | join(',')] }}
- >-
  {{ [words | max, users | max(attribute='age'), users | unique(attribute='admin') | length, numbers | slice(2) | list] }}
- >-
  {{ [users | map(attribute='groups') | sum(start=[]), labels | items | list, labels | dictsort(by='value', reverse=true)] }}
- >-
  {{ users | groupby('admin') }}
- >-
  {{ [3 | round, 3.5 | round | int, (7 / 2) | round(0, 'floor') | int, 1 + true, 2 ** -1, 10 / 4 * 2] }}
- >-
  {{ ['%.2f' | format(ratio), '%5s|%-5s|%x' % ('a', 'b', 255), '%(a)s' % {'a': 1}, '{0:>4}{0!s}'.format(1) if false else '{:04d}'.format(7)] }}
- >-
  {{ [name.title(), name.isdigit(), digits.isdigit(), name.find('e'), name.count('w'), name.lstrip('w'), name.split('e')[0]] }}
- >-
  {{ '<a>&"' | e }}
- >-
  {{ nothing | to_json }}
- >-
  {{ nothing | b64encode }}
- >-
  {{ nothing | from_yaml }}
- >-
  {{ [] | combine }}
- >-
  {{ {} | combine(nothing) }}
- >-
  {{ [count is integer, ratio is float, flag is true, flag is sameas true, name is lower, 'a' is in words, count is ge 3] }}
- >-
  {{ [flag is integer, nothing is iterable, labels is iterable, (numbers + [1]) is sequence, omit is string or true] }}
- >-
  {{ name in nothing }}
- >-
  {{ nested.a.list | length > 1 and not (missing is defined) }}
- >-
  {{ 'a' 'b' ~ "c" }}
- >-
  {{ True and None is none and not False }}
- >-
  {% for k in labels %}{{ loop.index }}{{ k }}{{ loop.cycle('a', 'b') }}{% endfor %}
- >-
  {% for n in numbers if n > 1 %}{{ n }}/{{ loop.length }} {% endfor %}
- >-
  {% set x = 1 %}{% for n in numbers %}{% set x = n %}{% endfor %}{{ x }}
- >-
  {% set c = joiner('-') %}{% for n in numbers %}{{ c() }}{{ n }}{% endfor %}
- >-
  {% for g in users | groupby('admin') %}{{ g.grouper }}{{ g.list | length }}{% endfor %}
- >-
  {% for k, v in labels | dictsort %}{{ k }}{{ v }}{% endfor %}
- >-
  {% set d = {'a': []} %}{% set l = d.a %}{% set _ = l.append(1) %}{{ l }}
- >-
  {{ users | map(attribute='name') | list | to_json | from_json | first }}
- >-
  {{ labels | to_nice_yaml | indent(4) | trim }}
- >-
  {{ users | rejectattr('meta.deleted', 'defined') | sort(attribute='age') | last | default({}) }}
- >-
  {{ [] | sort(attribute='a.b') | last | default({}) }}
- >-
  {{ ([] | first).spec.host | default('d') }}
- >-
  {{ missing | default([]) | length }}
- >-
  {{ missing | lower | default('d') }}
- >-
  {{ missing | list | default('d') }}
- >-
  {{ missing | length | default(0) }}
- >-
  {{ missing | first | default('d') }}
- >-
  {{ missing | trim | upper | replace('a', 'b') | default('d') }}
- >-
  {{ missing | select('string') | unique | sort | default('d') }}
- >-
  {{ (missing ~ 'a') | default('d') }}
- >-
  {{ (missing + 1) | default('d') }}
- >-
  {{ missing in words }}
- >-
  {{ 'a' in missing }}
- >-
  {{ not missing }}
- >-
  {{ missing or 'a' }}
- >-
  {{ flag | ternary('a', missing) }}
- >-
  {{ name | default(missing) }}
- >-
  {{ name | default(missing.a) }}
- >-
  {{ missing | default(missing2) | default('d') }}
- >-
  {{ digits > 1 }}
- >-
  {{ nothing > 1 }}
- >-
  {{ [1 < 1.5, 'a' < 'b', [1] < [2], true > 0, 1 == 1.0, true == 1, 0 == false, (1, 2) < (1, 3)] }}
- >-
  {{ digits * 2 }}
- >-
  {{ digits - 1 }}
- >-
  {{ 'a' + nothing }}
- >-
  {% for g in users | groupby('admin') | list %}{{ g.grouper }}{% endfor %}
- >-
  {{ [labels.items() | length, words | select | length, (numbers + [1]) | map('string') | last] }}
- >-
  {{ name in count }}
- >-
  {{ [-7 // 2, 7 // -2, 7.0 // 2, 2 ** 0.5, 2 ** 64, -count] }}
- >-
  {{ [0.5 | round, 1.5 | round, 2.675 | round(2), 1234 | round(-2), 5 | round(1)] }}
- >-
  {{ {'items': 1, 'keys': 2}['items'] }}
- >-
  {{ labels.items() | sort | map('join', '=') | join(',') }}
- >-
  x {{ labels.items() | list }}
- >-
  x {{ labels | dictsort }}
- >-
  x {{ (1, 2) }}
- >-
  x {{ [text, 'é', 'a\b', "a'b\"c"] }}
- >-
  x {{ words | map('upper') }} {{ words | select('match', 'a') }} {{ range(3) | list }}
- >-
  {{ labels.keys() | sort }}
- >-
  {{ labels | sort }}
- >-
  {{ users | sort(attribute='admin,name') | map(attribute='name') }}
- >-
  {{ users | unique }}
- >-
  {{ [[1], [1], {'a': 1}, {'a': 1}] | unique }}
- >-
  {{ words | unique(case_sensitive=true) }}
- >-
  {{ ['a', 'B'] | min }}
- >-
  {{ [] | max | default(0) }}
- >-
  {{ [1.5, 2] | sum }}
- >-
  {{ words | count }}
- >-
  {{ 'héllo' | length }}
- >-
  {{ name | reverse }}
- >-
  {{ name | replace('e', 1) }}
- >-
  {{ 'xxaxx' | trim('x') }}
- >-
  {{ "it's a-b_c 1x" | title }}
- >-
  {{ name | safe }}
- >-
  {{ "a'/b" | escape }}
- >-
  {{ numbers | batch(2, 0) | list }}
- >-
  {{ numbers | reject('eq', 1) | select('>', 2) | list }}
- >-
  {{ ['', 'a', none] | select | list }}
- >-
  {{ words | reject('in', ['a']) | list }}
- >-
  {{ words | select('ne', 'a') | list + words | select('==', 'a') | list }}
- >-
  {{ users | map('combine', {'x': 1}) | map(attribute='x') }}
- >-
  {{ users | map('dict2items') | flatten | selectattr('key', 'eq', 'name') | map(attribute='value') }}
- >-
  {{ users | items2dict(key_name='name', value_name='age') }}
- >-
  {{ users | rekey_on_member('name') }}
- >-
  {{ users | groupby('admin') | map(attribute='grouper') }}
- >-
  {{ dict(users | groupby('name')) | length }}
- >-
  {{ labels | combine({'app': omit}) }}
- >-
  {{ labels | combine(missing | default({})) }}
- >-
  {{ (missing | default(omit)) == omit }}
- >-
  {{ nested | to_yaml(indent=4, width=20) }}
- >-
  {{ text | to_yaml }}
- >-
  {{ [flag | to_yaml, nothing | to_yaml, digits | to_yaml, '' | to_yaml] }}
- >-
  {{ [text | to_json, flag | to_json, count | to_json, {} | to_nice_json, digits | quote, count | quote] }}
- >-
  {{ labels | string | from_yaml }}
- >-
  {{ 'a: 2024-01-01' | from_yaml | to_json }}
- >-
  {{ 'a: !!str 1' | from_yaml }}
- >-
  {{ '[!!int "1", !!bool "true", !!float 1]' | from_yaml }}
- >-
  {{ ['y' | bool, 'TRUE' | bool, 2 | bool, 'enabled' | bool, ' true' | bool] }}
- >-
  {{ [labels | int, numbers | int, '1Gi' | int, '010' | int, '1,0' | int] }}
- >-
  {{ '512Mi' | regex_replace('Mi$', '') | int * 2 }}
- >-
  {{ 'a' | regex_replace('^a$', '{x}') ~ 'a{b}' | regex_replace('{b}', '') }}
- >-
  {{ text | regex_replace('four$', 'x') }}
- >-
  {{ text is search('four$') }}
- >-
  {{ 'ab' | regex_replace('(?i)A', '\\\\') }}
- >-
  {{ 'a-b' | regex_replace('^(.*)-(.*)$', '\\2-\\1') }}
- >-
  {{ 'a.b/c:d' | regex_replace('[\.\/\:]', '-') }}
- >-
  {{ name | regex_search('x') | default('d', true) }}
- >-
  {{ 'YQ' | b64decode }}
- >-
  {{ name[:63] ~ name[-2:] ~ name[5:] }}
- >-
  {{ 'a-b'.split('-') | last }}
- >-
  {{ labels.get('x', {}).get('y', 1) }}
- >-
  {{ count.split(',') }}
- >-
  {{ numbers[9] | default('d') }}
- >-
  {{ [name is not defined, nothing is not none, name is not in words, name is eq 'web', labels is not string, count is not even] }}
- >-
  {{ ['1.28+' is version('1.25', '>='), 'v1.30.2' | regex_replace('^v', '') is version('1.9', 'ge')] }}
- >-
  {% set c = cycler('a', 'b') %}{{ c.next() }}{{ c.next() }}{{ c.next() }}
- >-
  {% for a, b in [[1, 2]] %}{{ a + b }}{{ loop.revindex }}{{ loop.previtem | default('') }}{% endfor %}
- >-
  {% for n in numbers %}{% if loop.first %}[{% endif %}{{ n }}{% if loop.last %}]{% endif %}{% endfor %}
- >-
  {% if flag %}True{% else %}False{% endif %}
- >-
  {% with a = 1 %}{{ a }}{% endwith %}
- >-
  {% if flag %}{% set a = 1 %}{% endif %}{{ a }}
- >-
  {% for i in range(digits) %}{% endfor %}
- >-
  {% for i in count %}{% endfor %}
- >-
  {%+ if flag +%} a{% endif %}
- >-
  {{ '{{' }} a {{ '}}' }}
- >-
  {{ {'a': {'b': 1}} }}
- >-
  {{ 1_000 + 0x10 }}
- >-
  {{ 'a' if count > 5 else 'b' if count > 1 else 'c' }}
- >-
  {{ undef() | default('d') }}
- >-
  {{ [name.isalpha(), name.islower(), name.capitalize(), name.rstrip('b'), name.rfind('e'), name.index('e')] }}
- >-
  {{ [count>=3, (count) <= (2), not count < 1, -count < 0, count % 2 > 0, [1, 2][count > 5 and 0 or 1], labels.app | length > numbers[1]] }}
- >-
  {% set big = count > 2 %}{%if(count)>1%}{{ big }}{% endif %}{{- count>1 -}}
- >-
  {{ missing > 1 }}
