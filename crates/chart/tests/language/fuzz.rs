//! No text makes a parser panic or overflow its stack, and what a parser accepts can be used.

use std::panic::{AssertUnwindSafe, catch_unwind};

use chart::{Glob, SetSyntax, Values};
use gotemplate::Budget;
use serde_json::json;

use crate::random::{self, Random, cases};
use crate::{load, on_render_thread, render, templates, tpl_chart, with_text};

/// Runs `check` on each input, and names the one on which it panics.
fn check_all(inputs: Vec<String>, check: impl Fn(&str) + Sync) {
    on_render_thread(|| {
        for input in &inputs {
            assert!(catch_unwind(AssertUnwindSafe(|| check(input))).is_ok(), "the input was {:.300?}", input);
        }
    });
}

/// Short runs of the pieces, and each piece many times over, which finds unbounded recursion.
fn texts(pieces: &str) -> Vec<String> {
    let mut texts = cases(1500, |random| random.pieces(pieces, 10));
    texts.extend(pieces.split('¦').map(|piece| piece.repeat(5000)));
    texts
}

/// Runs the template with each text as `$text`.
fn check_function(pieces: &str, template: &str) {
    let source = format!("{{{{ $text := .Values.text }}}}{template}");
    let chart = load(&[("templates/NOTES.txt", &source), ("files/a/b.txt", ""), ("é.txt", "")]);
    let works = std::sync::atomic::AtomicBool::new(false);
    check_all(texts(pieces), |text| match render(&chart, with_text(text)) {
        Ok(_) => works.store(true, std::sync::atomic::Ordering::Relaxed),
        Err(error) => assert!(!error.report().is_empty()),
    });
    assert!(works.into_inner(), "no text got through {template}");
}

#[test]
fn templates_and_the_reports_of_their_errors() {
    let chart = load(&[("templates/NOTES.txt", "{{ tpl .Values.text . }}"), ("values.yaml", templates::VALUES)]);
    let mut inputs = cases(1500, |random| {
        let template = templates::template(random);
        templates::PRELUDE.to_owned() + &random.damage(&template, random::TEMPLATE)
    });
    inputs.extend(texts(random::TEMPLATE).iter().flat_map(|text| [text.clone(), format!("{{{{ {text} }}}}")]));
    inputs.extend(["{{ if 1 }}", "{{ block `a` 1 }}", "{{ with 0 }}{{ else }}"].map(|opening| opening.repeat(5000)));
    check_all(inputs, |text| {
        if let Err(error) = render(&chart, with_text(text)) {
            assert!(!error.report().is_empty());
        }
    });
}

#[test]
fn every_function_with_any_arguments() {
    const ARGUMENTS: &str = r#"nil¦0¦1¦-1¦3¦9223372036854775807¦-9223372036854775808¦1e308¦(float64 "NaN")¦2i¦true¦""¦"a"¦"\xff\xc3"¦"é 中\n"¦list¦(list 1 nil "a")¦(until 2)¦dict¦(dict "a" dict)¦(split "," "a")¦(fromJson "null")¦now¦(semver "1.0.0")¦.¦.Files¦.Chart¦.Capabilities¦(.Files.GetBytes "files/a.txt")"#;
    // The slow ones have tests of their own.
    let is_slow = |name: &str| name.starts_with("gen") || ["bcrypt", "htpasswd", "derivePassword"].contains(&name);
    let mut names: Vec<&str> = sprig::functions().names().filter(|name| !is_slow(name)).collect();
    names.extend(["eq", "lt", "len", "index", "print", "printf", "html", "js", "include", "tpl", "required", "lookup"]);
    names.sort_unstable();
    let call = |random: &mut Random| {
        let arguments: Vec<&str> = (0..=random.below(3)).map(|_| random.piece(ARGUMENTS)).collect();
        format!("{{{{ {} {} }}}}", random.pick(&names), arguments.join(" "))
    };
    let chart = tpl_chart();
    check_all(cases(6000, call), |text| drop(render(&chart, with_text(text))));
}

#[test]
fn yaml_that_reads_is_written_and_reads_back() {
    check_all(texts(random::YAML), |text| {
        drop(goyaml::documents_to_json(text.as_bytes()));
        drop(Values::default().merge_file("values.yaml", text.as_bytes()));
        if let Ok(value) = goyaml::to_json(text.as_bytes()) {
            assert_eq!(goyaml::to_json(goyaml::from_json(&value).as_bytes()).unwrap(), value);
        }
    });
}

#[test]
fn yaml_and_json_that_are_not_utf8() {
    for bytes in cases(3000, |random| {
        let mut bytes =
            [random.pick(&[&b""[..], b"", b"\xff\xfe", b"\xfe\xff"]), random.pieces(random::YAML, 8).as_bytes()]
                .concat();
        let at = random.below(bytes.len());
        bytes[at] = random.below(256) as u8;
        bytes
    }) {
        assert!(goyaml::functions::from_yaml(&bytes, &Budget::default()).is_ok(), "{bytes:?}");
        assert!(goyaml::functions::from_json(&bytes, &Budget::default()).is_ok(), "{bytes:?}");
    }
}

#[test]
fn json_is_accepted_whenever_serde_accepts_it() {
    check_all(
        texts(r#"{¦}¦[¦]¦{"a":¦,¦:¦"¦"a"¦\¦\u¦\ud83d¦00e9¦-¦0¦1¦.¦e¦true¦nul¦ ¦é"#),
        |text| {
            let read = goyaml::read_json(text.as_bytes(), &Budget::default()).unwrap();
            assert!(read.error.is_none() || serde_json::from_str::<serde_json::Value>(text).is_err());
        },
    );
}

#[test]
fn rendered_manifests() {
    let chart = load(&[("templates/a.yaml", "{{ .Values.text }}")]);
    check_all(texts(&format!("{}¦\n---\n¦metadata: ¦kind: ", random::YAML)), |text| {
        if let Err(error) = render(&chart, with_text(text)) {
            assert!(error.report().contains("templates/a.yaml"));
        }
    });
}

#[test]
fn set_arguments() {
    check_all(texts(&format!("{}¦[65536]¦[-1]¦\"", random::SET)), |text| {
        for syntax in [SetSyntax::Typed, SetSyntax::String, SetSyntax::Json, SetSyntax::Literal] {
            drop(Values::default().set(syntax, text));
        }
    });
}

#[test]
fn regular_expressions() {
    check_function(random::REGEX, r#"{{ regexReplaceAll $text "ab é\xffA" "$1${n}" }}{{ regexSplit $text "aab" -1 }}"#);
}

#[test]
fn versions_and_constraints() {
    let pieces = format!("{}¦{}¦.¦-¦+¦x¦*¦||¦,¦ - ¦é¦18446744073709551615", random::VERSION, random::OPERATOR);
    check_function(&pieces, r#"{{ semverCompare $text "1.2.3-a" }}{{ (semver $text).IncMajor }}"#);
}

#[test]
fn globs() {
    const PIECES: &str = r"a¦é¦/¦*¦**¦?¦[¦]¦[a-z]¦!¦^¦-¦{¦}¦,¦\¦files¦.txt";
    check_function(PIECES, "{{ .Files.Glob $text | len }}");
    check_all(texts(PIECES), |text| {
        let escaped: String = text.chars().flat_map(|c| ['\\', c]).collect();
        assert!(Glob::shell(&escaped).unwrap().matches(text));
        Glob::shell(text).map(|glob| glob.matches("files/é.txt"));
    });
}

#[test]
fn time_layouts() {
    let template = r#"{{ $written := date $text 1700000000 }}{{ toDate $text $written }}{{ toDate $text $text }}
        {{ toDate $text (replace "1" "9" $written) }}{{ toDate $text (trunc 5 $written) | toJson }}"#;
    check_function(&format!("{}¦é¦__2¦,000¦GMT+¦-07:00:00", random::LAYOUT), template);
}

#[test]
fn durations_that_read_are_written_and_read_back() {
    check_all(texts(&format!("{}¦µs¦é¦h", random::DURATION)), |text| {
        if let Ok(nanoseconds) = sprig::duration::parse(text) {
            assert_eq!(sprig::duration::parse(&sprig::duration::format(nanoseconds)), Ok(nanoseconds));
        }
    });
}

#[test]
fn urls() {
    check_function(random::URL, r#"{{ urlParse $text | urlJoin }}{{ urlJoin (dict "userinfo" $text "host" $text) }}"#);
}

#[test]
fn formats_and_numerals() {
    check_function(&format!("{}¦[¦]¦.¦*¦9¦#", random::VERB), r#"{{ printf $text 1 -2.5 "é" (list nil) | len }}"#);
    check_function(&format!("{}¦p¦é", random::NUMBER), "{{ int $text }}{{ float64 $text }}{{ mulf $text $text }}");
}

fn schema(random: &mut Random, depth: usize) -> serde_json::Value {
    const KEYWORDS: &str = "type¦enum¦const¦minimum¦exclusiveMaximum¦multipleOf¦minLength¦maxItems¦pattern¦format¦items¦\
        prefixItems¦additionalItems¦contains¦minContains¦uniqueItems¦properties¦patternProperties¦additionalProperties¦\
        propertyNames¦required¦dependencies¦dependentRequired¦allOf¦anyOf¦oneOf¦not¦if¦then¦else¦unevaluatedItems¦\
        unevaluatedProperties¦$ref¦$ref¦$id¦$anchor¦$defs¦$dynamicRef¦$schema¦text¦text";
    const STRINGS: &str = "#¦#/$defs/text¦#/not¦#/allOf/0¦#a¦#/%zz~¦a¦../é¦string¦object¦text¦(¦date-time¦ipv6¦email¦\
        http://json-schema.org/draft-04/schema#¦http://json-schema.org/draft-07/schema#";
    match random.below(if depth == 0 { 3 } else { 8 }) {
        0 => json!(random.piece(STRINGS)),
        1 => json!(random.pick(&[0.0, 1.0, -1.0, 0.5, 1e300])),
        2 => json!(random.percent(50)),
        3 => (0..random.below(3)).map(|_| schema(random, depth - 1)).collect(),
        _ => (0..=random.below(2)).map(|_| (random.piece(KEYWORDS), schema(random, depth - 1))).collect(),
    }
}

#[test]
fn schemas() {
    check_all(cases(1500, |random| schema(random, 3).to_string()), |text| {
        let chart = load(&[("values.schema.json", text), ("values.yaml", templates::VALUES)]);
        if let Err(error) = render(&chart, Values::default()) {
            assert!(!error.report().is_empty());
        }
    });
}
