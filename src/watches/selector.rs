//! A watch's label selector. It is sent as text, so each key and value is checked first.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};
use kube::core::Selector;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::Error;
use super::entry::{Entry, scalar};
use crate::cluster::ownership::is_label_value;

const KEY: &str = "selector";

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Written {
    match_labels: Option<Map<String, Value>>,
    match_expressions: Option<Vec<Expression>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Expression {
    key: String,
    operator: String,
    values: Option<Vec<Value>>,
}

pub(super) fn read(entry: &Entry) -> Result<Selector, Error> {
    let Written { match_labels, match_expressions } = entry.typed(KEY)?.unwrap_or_default();
    let labels = match_labels.into_iter().flatten();
    let labels = labels.map(|(key, value)| Expression { key, operator: "In".into(), values: Some(vec![value]) });
    let requirements = labels.chain(match_expressions.into_iter().flatten()).map(requirement);
    let requirements = requirements.collect::<Result<_, _>>().map_err(|cause| entry.refuse(&[KEY], cause))?;
    let selector = LabelSelector { match_expressions: Some(requirements), match_labels: None };
    Selector::try_from(selector).map_err(|error| entry.refuse(&[KEY], error))
}

fn requirement(Expression { key, operator, values }: Expression) -> Result<LabelSelectorRequirement, String> {
    let (prefix, name) = key.split_once('/').map_or((None, key.as_str()), |(prefix, name)| (Some(prefix), name));
    if name.is_empty() || !is_label_value(name) || !prefix.is_none_or(package::is_object_name) {
        return Err(format!("{key:?} is no valid label key"));
    }
    let checked = |value: Value| {
        scalar(&value).filter(|text| is_label_value(text)).ok_or_else(|| format!("{value} is no valid label value"))
    };
    let values: Vec<String> = values.into_iter().flatten().map(checked).collect::<Result<_, _>>()?;
    match (operator.as_str(), values.is_empty()) {
        ("In" | "NotIn", false) | ("Exists" | "DoesNotExist", true) => {
            Ok(LabelSelectorRequirement { key, operator, values: Some(values).filter(|values| !values.is_empty()) })
        }
        _ => Err(format!("{key}: expected In or NotIn with values, or Exists or DoesNotExist without")),
    }
}
