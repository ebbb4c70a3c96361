//! The versions of JSON Schema.

use std::sync::OnceLock;

use serde_json::{Value as Json, json};

use super::{SchemaError, TYPE_NAMES};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Draft {
    Four,
    Six,
    Seven,
    Of2019,
    Of2020,
}

impl Draft {
    /// The draft whose meta-schema has this address.
    pub(super) fn named(uri: &str) -> Option<Self> {
        let address = uri.strip_prefix("http://").or_else(|| uri.strip_prefix("https://"))?;
        Some(match address.strip_prefix("json-schema.org/")?.trim_end_matches('#') {
            "draft-04/schema" => Self::Four,
            "draft-06/schema" => Self::Six,
            "draft-07/schema" => Self::Seven,
            "draft/2019-09/schema" => Self::Of2019,
            "draft/2020-12/schema" | "schema" => Self::Of2020,
            _ => return None,
        })
    }

    /// The draft that a file's `$schema` names, or else `default`.
    pub(super) fn of_file(root: &Json, default: Self) -> Result<Self, SchemaError> {
        match root.get("$schema").and_then(Json::as_str) {
            Some(uri) => Self::named(uri).ok_or_else(|| SchemaError::Draft(uri.to_owned())),
            None => Ok(default),
        }
    }

    /// A schema that holds the `definitions` of this draft's meta-schema. The drafts after 7 have none.
    pub(super) fn meta_definitions(self) -> Option<&'static Json> {
        static BY_DRAFT: [OnceLock<Json>; 3] = [const { OnceLock::new() }; 3];
        let (number, count, fewest_strings) = match self {
            Self::Four => (4, "positiveInteger", 1),
            Self::Six => (6, "nonNegativeInteger", 0),
            Self::Seven => (7, "nonNegativeInteger", 0),
            Self::Of2019 | Self::Of2020 => return None,
        };
        Some(BY_DRAFT[self as usize].get_or_init(|| {
            let schema = json!({"$ref": format!("http://json-schema.org/draft-0{number}/schema")});
            let (natural, string) = (json!({"type": "integer", "minimum": 0}), json!({"type": "string"}));
            json!({"definitions": {
                count: natural,
                format!("{count}Default0"): natural,
                "simpleTypes": {"enum": TYPE_NAMES},
                "stringArray": {"type": "array", "items": string, "minItems": fewest_strings, "uniqueItems": true},
                "schemaArray": {"type": "array", "items": schema, "minItems": 1},
            }})
        }))
    }

    pub(super) fn id_keyword(self) -> &'static str {
        if self == Self::Four { "id" } else { "$id" }
    }
}
