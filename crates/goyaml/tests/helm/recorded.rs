//! Chosen inputs with the results that Helm 3.19 gave.
//!
//! Each line of a fixture is a JSON list of a pipeline, its input and its result. An input that is not UTF-8 is a list
//! of bytes. `RECORD=1 cargo test -p goyaml recorded` fills in the results from the `helm` on PATH.

use serde_json::{Value, json};

use crate::probe::{Probe, assert_agreement, helm};

fn check(fixture: &str) {
    let path = format!("{}/tests/helm/fixtures/{fixture}.jsonl", env!("CARGO_MANIFEST_DIR"));
    let rows: Vec<Value> = std::fs::read_to_string(&path).unwrap().lines().map(|line| line.parse().unwrap()).collect();
    let text = |cell: &Value| cell.as_str().unwrap().to_owned();
    let bytes = |cell: &Value| serde_json::from_value(cell.clone()).unwrap_or_else(|_| text(cell).into_bytes());
    let probes: Vec<Probe> = rows.iter().map(|row| (text(&row[0]), bytes(&row[1]))).collect();
    let expected = if std::env::var_os("RECORD").is_some() {
        let results = helm(&probes);
        let lines = rows.iter().zip(&results).map(|(row, result)| format!("{}\n", json!([row[0], row[1], result])));
        std::fs::write(path, lines.collect::<String>()).unwrap();
        results
    } else {
        rows.iter().map(|row| text(&row[2])).collect()
    };
    assert_agreement(&probes, &expected, |helm, ours| helm == ours);
}

#[test]
fn reading_yaml() {
    check("read-yaml");
}

#[test]
fn reading_json() {
    check("read-json");
}

#[test]
fn writing() {
    check("write");
}
