//! Judging a revision that Helm or the Go operator made, whose random values no render can repeat.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::{Recipe, Renderer};
use crate::cluster::object::Fields;
use crate::release::StoredChart;
use crate::release::record::Record;

impl Renderer<'_> {
    /// Whether our chart made `record`, from values that give the same `shape` as ours.
    pub async fn would_repeat(&self, record: &Record, shape: Option<&str>) -> bool {
        self.subject.recipe.is_same_chart(&record.chart)
            && (record.config == *self.values.map
                || (shape.is_some() && self.shape_of(Arc::new(record.config.clone())).await.as_deref() == shape))
    }
}

impl Recipe {
    /// Helm stores no subcharts, so the versions in the metadata must stand for them.
    fn is_same_chart(&self, stored: &Arc<StoredChart>) -> bool {
        if Arc::ptr_eq(stored, &self.stored) {
            return true;
        }
        let (Some(chart), Some(theirs)) = (self.chart(), stored.json()) else {
            return stored.label() == self.stored.label();
        };
        let [ours, theirs]: [Value; 2] =
            [&chart.release_json(), theirs].map(|json| serde_json::from_str(json).unwrap_or_default());
        let files = |chart: &'_ Value| -> BTreeMap<String, String> {
            let all = chart.items("/templates").iter().chain(chart.items("/files"));
            all.map(|file| (file.text("/name").to_owned(), file.text("/data").to_owned())).collect()
        };
        let (our_values, their_values) = (&ours["values"], &theirs["values"]);
        ["name", "version", "appVersion"].iter().all(|field| ours["metadata"][field] == theirs["metadata"][field])
            && files(&ours) == files(&theirs)
            && is_within(our_values, their_values)
            // Helm adds the subcharts' defaults to what it stores.
            && (chart.subcharts().next().is_some() || is_within(their_values, our_values))
    }
}

fn is_within(part: &Value, whole: &Value) -> bool {
    match part {
        Value::Null => true,
        Value::Object(map) => map.iter().all(|(key, value)| is_within(value, &whole[key])),
        Value::Number(number) => number.as_f64() == whole.as_f64(),
        _ => part == whole,
    }
}
