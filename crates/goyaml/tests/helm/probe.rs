//! Runs a text through a pipeline of template functions, here and in Helm.

use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use gotemplate::{Budget, Value};
use goyaml::{JsonStyle, functions};

/// A pipeline such as `fromYaml | toJson`, and its input.
pub type Probe = (String, Vec<u8>);

fn ours((pipeline, input): &Probe) -> String {
    let budget = &Budget::default();
    let yaml = |text: gotemplate::Result<String>| {
        let text = text.unwrap_or_default();
        Value::from(text.strip_suffix('\n').unwrap_or(&text))
    };
    let json = |value: &Value, style| Value::from(goyaml::write_json(value, style, budget).unwrap());
    let result = pipeline.split(" | ").fold(Value::from(&input[..]), |value, function| match function {
        "fromYaml" => functions::from_yaml(value.as_str().unwrap(), budget).unwrap().into(),
        "fromYamlArray" => functions::from_yaml_array(value.as_str().unwrap(), budget).unwrap().into(),
        "fromJson" => functions::from_json(value.as_str().unwrap(), budget).unwrap().into(),
        "fromJsonArray" => functions::from_json_array(value.as_str().unwrap(), budget).unwrap().into(),
        "toYaml" => yaml(goyaml::write_yaml(&value, budget)),
        "toYamlPretty" => yaml(goyaml::write_pretty_yaml(&value, budget)),
        "toJson" => json(&value, JsonStyle::Compact),
        "toPrettyJson" => json(&value, JsonStyle::Pretty),
        "toRawJson" => json(&value, JsonStyle::Raw),
        "list" => vec![value].into(),
        _ => panic!("unknown function {function}"),
    });
    result.as_str().unwrap().to_string()
}

/// Helm's result for each probe, from one run.
pub fn helm(probes: &[Probe]) -> Vec<String> {
    let chart = tempfile::tempdir().unwrap();
    let line =
        |(pipeline, input): &Probe| format!("#={{{{ b64dec `{}` | {pipeline} | b64enc }}}}\n", STANDARD.encode(input));
    std::fs::write(chart.path().join("Chart.yaml"), "apiVersion: v2\nname: probe\nversion: 1.0.0\n").unwrap();
    std::fs::create_dir(chart.path().join("templates")).unwrap();
    for (index, batch) in probes.chunks(50).enumerate() {
        let template = batch.iter().map(line).collect::<String>();
        std::fs::write(chart.path().join(format!("templates/{index:06}.yaml")), template).unwrap();
    }
    let output = Command::new("helm").arg("template").arg(chart.path()).env("KUBECONFIG", "/dev/null").output();
    let output = output.expect("helm must be on PATH; `make test` puts it there");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let decode = |text| String::from_utf8(STANDARD.decode(text).unwrap()).unwrap();
    let results: Vec<_> = str::from_utf8(&output.stdout)
        .unwrap()
        .lines()
        .filter_map(|line| line.strip_prefix("#="))
        .map(decode)
        .collect();
    assert_eq!(results.len(), probes.len());
    results
}

/// Fails with the shortest probes whose result is not `alike` Helm's.
pub fn assert_agreement(probes: &[Probe], expected: &[String], alike: fn(&str, &str) -> bool) {
    let results = probes.iter().zip(expected).map(|(probe, helm)| (probe, helm, ours(probe)));
    let mut differences: Vec<_> = results.filter(|(_, helm, ours)| !alike(helm, ours)).collect();
    differences.sort_by_key(|((_, input), ..)| input.len());
    for ((pipeline, input), helm, ours) in differences.iter().take(25) {
        eprintln!("{:?} | {pipeline}\n  helm: {helm:?}\n  ours: {ours:?}", String::from_utf8_lossy(input));
    }
    assert!(differences.is_empty(), "{} of {} probes differ", differences.len(), probes.len());
}
