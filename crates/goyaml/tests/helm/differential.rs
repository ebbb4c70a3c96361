//! Generated inputs, compared with the `helm` on PATH.

use gotemplate::{Budget, Numbers, Value};
use goyaml::{JsonStyle, write_json};

use crate::generate::Generator;
use crate::probe::{Probe, assert_agreement, helm};

fn compare(alike: fn(&str, &str) -> bool, make: impl FnMut(&mut Generator) -> Probe) {
    let probes = Generator::cases(make);
    assert_agreement(&probes, &helm(&probes), alike);
}

fn equal(helm: &str, ours: &str) -> bool {
    helm == ours
}

/// Of several faults in one text, Go may name another. The recorded cases check the wording.
#[test]
fn yaml_reads_as_in_helm() {
    let alike =
        |helm: &str, ours: &str| helm == ours || [helm, ours].iter().all(|text| text.starts_with(r#"{"Error":"#));
    compare(alike, |generator| ("fromYaml | toRawJson".into(), generator.yaml().into()));
}

#[test]
fn numbers_read_as_in_helm() {
    compare(equal, |generator| {
        ("fromYamlArray | toRawJson".into(), format!("- {0}\n- {0}: x", generator.numeric()).into())
    });
}

#[test]
fn json_reads_as_in_helm() {
    compare(equal, |generator| {
        (generator.pick(&["fromJson | toJson", "fromJsonArray | toJson"]).into(), generator.json().into())
    });
}

#[test]
fn values_are_written_as_in_helm() {
    compare(equal, |generator| {
        let writer = generator.pick(&[
            "toYaml",
            "toYaml",
            "toYaml",
            "toYamlPretty",
            "toYamlPretty",
            "toPrettyJson",
            "toRawJson",
        ]);
        (format!("fromJsonArray | {writer}"), format!("[{}]", generator.value(3)).into())
    });
}

#[test]
fn what_is_written_reads_back() {
    for value in Generator::cases(|generator| generator.value(3)) {
        let text = goyaml::from_json(&value);
        let read = goyaml::to_json(text.as_bytes()).unwrap();
        let json =
            |json| write_json(&Value::from_json(json, Numbers::Float), JsonStyle::Raw, &Budget::default()).unwrap();
        assert_eq!(json(&read), json(&value), "{text}");
    }
}
