//! `values.schema.json`. Each case is a subchart of one chart, so that one run of Helm judges them all.

use serde_json::{Value, json};

use super::{SHOW_VALUES, assert_fails_as_helm, assert_renders_as_helm, chart};
use crate::harness::assert_contains;

const DRAFTS: [&str; 5] = [
    "http://json-schema.org/draft-04/schema#",
    "http://json-schema.org/draft-06/schema",
    "https://json-schema.org/draft-07/schema#",
    "https://json-schema.org/draft/2019-09/schema",
    "http://json-schema.org/schema#",
];

/// Each line holds a schema for the key `v`, and a list of values to try.
const CASES: &str = r##"
{"type": "integer"} | [1, 1.0, 1.5, "1", null, 1e30]
{"type": ["string", "null", "object"]} | [null, "", {}, [], true]
{"enum": [1, "a", null, {"k": [1]}]} | [1.0, "a", null, {"k": [1]}, {"k": []}, "1"]
{"const": 0} | [0, false]
{"minimum": 1, "maximum": 2} | [0.5, 1, 2, 3, "0"]
{"multipleOf": 0.1} | [0.3, 0.35, 7]
{"minLength": 2, "maxLength": 2} | ["é", "éé", "abc", 1]
{"pattern": "^[\\w-.]+\\d$"} | ["a-.1", "a b1", "é1", 1]
{"minItems": 1, "maxItems": 2, "uniqueItems": true} | [[], [1, 2], [1, 1.0], [{"a": 1}, {"a": 1}], [1, 2, 3]]
{"items": {"type": "string"}, "prefixItems": [{"type": "number"}]} | [[1, "a"], ["a"], [1, 2]]
{"contains": {"type": "string"}, "minContains": 2, "maxContains": 2} | [[], ["a"], ["a", 1, "b"], ["a", "b", "c"]]
{"required": ["a"], "minProperties": 2, "maxProperties": 2} | [{"a": null, "b": 1}, {"a": 1}, {"b": 1, "c": 1}, 1]
{"properties": {"a": {"type": "number"}}, "patternProperties": {"^x": {"type": "string"}}, "additionalProperties": false} | [{"a": 1, "xy": ""}, {"x": 1}, {"b": 1}]
{"propertyNames": {"maxLength": 1}} | [{"a": 1}, {"ab": 1}]
{"dependencies": {"a": ["b"], "c": {"required": ["d"]}}} | [{"a": 1}, {"a": 1, "b": 1}, {"c": 1}, {"d": 1}]
{"dependentRequired": {"a": ["b"]}, "dependentSchemas": {"c": {"not": {}}}} | [{"a": 1}, {"c": 1}, {}]
{"oneOf": [{"type": "integer"}, {"minimum": 2}], "not": {"enum": [0]}} | [0, 1, 2, 2.5, 1.5]
{"anyOf": [{"type": "string"}, {"allOf": [{"minimum": 1}, {"maximum": 2}]}]} | ["", 1, 3]
{"if": {"type": "string"}, "then": {"minLength": 1}, "else": {"type": "null"}} | ["", "a", null, 1]
{"allOf": [{"properties": {"a": {}}}], "anyOf": [{"properties": {"b": {"type": "null"}}}, {}], "unevaluatedProperties": false} | [{"a": 1}, {"b": null}, {"b": 1}]
{"allOf": [{"prefixItems": [{}]}], "unevaluatedItems": {"type": "null"}} | [[1, null], [1, 2]]
{"$ref": "#/definitions/a~1b%20c", "minimum": 5} | [1, 6, ""]
{"$id": "elsewhere.json", "$ref": "#/definitions/tree"} | [{}, 1]
{"$ref": "#/definitions/tree"} | [{"next": {"next": {}}}, {"next": {"next": 1}}]
{"anyOf": [{"$ref": "#/properties/v"}, {"type": "number"}]} | [1, ""]
{"allOf": [{"$ref": "#/definitions/tree"}, {"$ref": "#/definitions/tree"}]} | [{"next": {}}]
{"multipleOf": 0.123456789} | [1e308, 0.246913578, 0]
{"multipleOf": 0.5} | [1e308, -1.5, 1e-308]
{"$ref": "http://json-schema.org/draft-07/schema#"} | [{"minLength": 1}, {"minLength": -1}, {"definitions": {"a": {"type": 1}}}, {"$ref": "#/a"}, 1]
{"$ref": "http://json-schema.org/draft-04/schema#/definitions/positiveInteger"} | [0, -1, 1.5]
{"$ref": "http://json-schema.org/draft-04/schema#/definitions/stringArray"} | [["a"], [], ["a", "a"], [1]]
{"$ref": "http://json-schema.org/draft-06/schema#/definitions/nonNegativeIntegerDefault0"} | [0, -1, "1"]
{"$ref": "https://json-schema.org/draft-07/schema#/definitions/stringArray"} | [["a"], [], ["a", "a"]]
{"$ref": "http://json-schema.org/draft-07/schema#/definitions/simpleTypes"} | ["null", "integer", "int"]
{"$ref": "http://json-schema.org/draft-07/schema#/definitions/schemaArray"} | [[{}, true], [], [{"type": 1}]]
{"format": "date-time"} | ["2024-02-29T10:00:00.5+01:00", "2023-02-29T10:00:00Z", "2024-01-01 10:00:00Z"]
{"format": "email"} | ["a.b@example.com", "a@", ""]
{"format": "hostname"} | ["a-b.example.com", "a_b", ""]
{"format": "ipv4"} | ["10.0.0.1", "10.0.0.01"]
{"format": "uri"} | ["https://example.com/a?b", "/relative", ""]
{"format": "duration"} | ["PT5M", "5m"]
{"format": "semver"} | ["1.2.3-rc.1+b", "v1.2.3", "1.2", "01.2.3", ""]
{"format": "period"} | ["2024-01-01T10:00:00Z/P1D", "P1D/2024-01-01T10:00:00Z", "P1D/P1D"]
{"format": "relative-json-pointer"} | ["0#", "1/a", "01", "/a"]
{"format": "int32"} | ["anything"]
"##;

/// Schemas for `v` that only some drafts accept, if any.
const DOUBTFUL: &str = r##"
{"exclusiveMinimum": 1} | [1, 2]
{"minimum": 1, "exclusiveMinimum": true} | [1, 2]
{"items": [{"type": "number"}], "additionalItems": false} | [[1], [1, 2], ["a"]]
{"items": []} | [1]
{"required": true} | [1]
{"required": []} | [1]
{"required": ["a", "a"]} | [1]
{"type": "int"} | [1]
{"type": []} | [1]
{"enum": [1, 1]} | [1]
{"description": 1} | [1]
{"examples": 1} | [1]
{"minLength": -1} | [1]
{"properties": {"a": "string"}} | [1]
{"pattern": "(?!a)"} | [1]
{"anyOf": []} | [1]
{"$id": "#/properties/v"} | [1]
{"definitions": {"unused": {"type": "int"}}} | [1]
{"definitions": {"unused": {"$ref": "#/nowhere"}}} | [1]
{"$ref": "#/nowhere"} | [1]
{"$ref": "http://json-schema.org/draft-07/schema#/definitions/positiveInteger"} | [1]
"##;

fn cases(table: &str) -> Vec<(Value, Value)> {
    let mut cases = Vec::new();
    for (schema, values) in table.trim().lines().map(|line| line.split_once(" | ").unwrap()) {
        for draft in DRAFTS {
            let schema = json!({
                "$schema": draft,
                "properties": {"v": schema.parse::<Value>().unwrap()},
                "definitions": {
                    "a/b c": {"type": "number"},
                    "tree": {"type": "object", "properties": {"next": {"$ref": "#/definitions/tree"}}},
                },
            });
            let values: Vec<Value> = serde_json::from_str(values).unwrap();
            cases.extend(values.into_iter().map(|value| (schema.clone(), json!({"v": value}))));
        }
    }
    cases
}

#[test]
fn every_keyword_in_every_draft_judges_as_in_helm() {
    let cases = [cases(CASES), cases(DOUBTFUL)].concat();
    let scratch = chart(&[]);
    for (index, (schema, values)) in cases.iter().enumerate() {
        scratch.write(&format!("app/charts/c{index}/Chart.yaml"), format!("name: c{index}\nversion: 1.0.0"));
        scratch.write(&format!("app/charts/c{index}/values.schema.json"), schema.to_string());
        scratch.write(&format!("app/charts/c{index}/values.yaml"), values.to_string());
    }
    let helm = scratch.helm(&["template", "app"]).failure();
    let disagreements: Vec<String> = (cases.iter().enumerate())
        .filter(|(index, _)| {
            let chart = chart::Chart::load(&scratch.path(&format!("app/charts/c{index}"))).unwrap();
            let cluster = std::rc::Rc::new(chart::Offline::default());
            let request =
                chart::Request { name: "a", namespace: "a", revision: 1, is_upgrade: false, stable: false, cluster };
            chart.render(&serde_json::Map::new(), &request).is_err() != helm.contains(&format!("c{index}:\n"))
        })
        .map(|(_, (schema, values))| format!("{} {} {values}", schema["$schema"], schema["properties"]["v"]))
        .collect();
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}

#[test]
fn references_follow_identifiers_and_anchors() {
    let schema = json!({
        "$id": "https://example.invalid/charts/app.json",
        "properties": {"a": {"$ref": "types/port.json"}, "b": {"$ref": "#name"}},
        "$defs": {
            "port": {"$id": "types/port.json", "$ref": "#/$defs/inner", "$defs": {"inner": {"type": "integer"}}},
            "name": {"$anchor": "name", "type": "string"},
        },
    });
    let scratch = chart(&[("values.schema.json", &schema.to_string()), ("templates/a.yaml", SHOW_VALUES)]);
    assert_renders_as_helm(&scratch, &["app", "--set", "a=1,b=x"]);
    let error = assert_fails_as_helm(&scratch, &["app", "--set", "a=x,b=1"]);
    assert_contains(&error, "\n  - a: got string, want integer\n  - b: got number, want string\n");
}

#[test]
fn violations_name_the_path_from_the_top_chart_but_not_the_value() {
    let schema = r#"{"required": ["user"], "properties": {"keys": {"items": {"pattern": "^[0-9]+$"}}}}"#;
    let scratch =
        chart(&[("charts/db/Chart.yaml", "name: db\nversion: 1.0.0"), ("charts/db/values.schema.json", schema)]);
    assert_eq!(
        assert_fails_as_helm(&scratch, &["app", "--set", "db.keys[0]=hunter2"]),
        "Error: values don't meet the chart's schema:\n  - db.user: is required\n  - db.keys[0]: must match the pattern '^[0-9]+$'\n"
    );
    assert_renders_as_helm(&scratch, &["app", "--skip-schema-validation"]);
}

#[test]
fn a_schema_saved_in_latin_1_still_applies() {
    let scratch = chart(&[]);
    scratch.write("app/values.schema.json", b"{\"title\": \"caf\xe9\", \"required\": [\"a\"]}");
    assert_renders_as_helm(&scratch, &["app", "--set", "a=1"]);
    assert_contains(&assert_fails_as_helm(&scratch, &["app"]), "a: is required");
}

#[test]
fn unusable_schemas_are_explained() {
    for (schema, message) in [
        ("{\n,}", "app/values.schema.json: invalid JSON: key must be a string at line 2"),
        (r#"{"properties": {"a": {"minimum": "1"}}}"#, "#/properties/a/minimum must be a number"),
        (r#"{"$ref": "missing.json"}"#, "leads to nothing in the chart's files"),
        (r#"{"$ref": "Chart.yaml"}"#, "in Chart.yaml: invalid JSON"),
        (r##"{"$ref": "#"}"##, "values: its $ref in the schema leads back to itself"),
    ] {
        let scratch = chart(&[("values.schema.json", schema)]);
        assert_contains(&assert_fails_as_helm(&scratch, &["app"]), message);
    }
}

#[test]
fn dynamic_references_follow_the_way_that_led_to_them() {
    let of_2020 = json!({
        "$id": "https://example.invalid/root",
        "properties": {"numbers": {"$ref": "numbers"}, "any": {"$ref": "list"}},
        "$defs": {
            "list": {"$id": "list", "items": {"$dynamicRef": "#item"}, "$defs": {"item": {"$dynamicAnchor": "item"}}},
            "numbers": {"$id": "numbers", "$ref": "list", "$defs": {"item": {"$dynamicAnchor": "item", "type": "number"}}},
        },
    });
    let of_2019 = json!({
        "$schema": DRAFTS[3],
        "$id": "https://example.invalid/root",
        "properties": {"numbers": {"$ref": "numbers"}, "any": {"$ref": "list"}},
        "$defs": {
            "list": {"$id": "list", "$recursiveAnchor": true, "items": {"$recursiveRef": "#"}},
            "numbers": {"$id": "numbers", "$recursiveAnchor": true, "$ref": "list", "type": ["array", "number"]},
        },
    });
    for schema in [of_2020, of_2019] {
        let scratch = chart(&[("values.schema.json", &schema.to_string())]);
        assert_renders_as_helm(&scratch, &["app", "--set", "numbers={1},any={x}"]);
        assert_contains(&assert_fails_as_helm(&scratch, &["app", "--set", "numbers={x}"]), "numbers[0]: got string");
    }
}

#[test]
fn references_reach_the_charts_files_and_no_others() {
    let types = r##"{"definitions": {"port": {"$ref": "../number.json"}, "alias": {"$ref": "#/definitions/port"}}}"##;
    let scratch = chart(&[
        ("v1/types.json", types),
        ("number.json", r#"{"type": "integer"}"#),
        ("charts/db/Chart.yaml", "name: db\nversion: 1.0.0"),
        ("charts/db/port.json", r#"{"type": "integer"}"#),
    ]);
    scratch.write("number.json", "{}");
    let render = |id: &str, reference: &str, value: &str| {
        let schema = json!({"$id": id, "properties": {"port": {"$ref": reference}}});
        scratch.write("app/values.schema.json", schema.to_string());
        scratch.run(&["template", "app", "--set", value])
    };
    for id in ["", "https://example.invalid/charts/values.schema.json"] {
        for reference in [
            "number.json",
            "./v1/types.json#/definitions/alias",
            "charts/db/port.json",
            "file://./number.json",
            "file://./helm-charts/app/v1/types.json#/definitions/alias",
            "file:///opt/helm/helm-charts/app/number.json",
        ] {
            render(id, reference, "port=80").success();
            assert_contains(&render(id, reference, "port=http").failure(), "port: got string, want integer");
        }
        let beside = format!("file://{}", scratch.path("number.json").display());
        for reference in [
            "../number.json",
            "v1/../../number.json",
            "/number.json",
            "file://./helm-charts/app/../number.json",
            "file://./helm-charts/other/number.json",
            "https://example.invalid/charts/number.json",
            &beside,
        ] {
            assert_contains(&render(id, reference, "port=80").failure(), "leads to nothing in the chart's files");
        }
    }
}

#[test]
fn a_schema_that_doubles_its_work_with_each_level_meets_the_limit() {
    let branch = json!({"properties": {"next": {"$ref": "#"}}});
    let scratch = chart(&[("values.schema.json", &json!({"anyOf": [branch, branch]}).to_string())]);
    scratch.write("deep.json", (0..60).fold(json!({}), |inner, _| json!({"next": inner})).to_string());
    let error = scratch.line("template app -f deep.json --max-render-steps 100000").failure();
    assert_contains(&error, "exceeds the limit of 100000 steps");
}
