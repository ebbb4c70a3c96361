//! `semver` with the version object that it returns, and `semverCompare`.

use std::cmp::Ordering;
use std::rc::Rc;

use gotemplate::{Context, Cost, Error, Function, JsonForm, Kind, Object, Result, Str, Value};

use crate::semver::{Constraint, Version};

pub fn compare(context: &mut Context, constraint: Str, version: Str) -> Result<bool> {
    // Each comparison may go over the whole version.
    context.budget().step(constraint.len().saturating_mul(64 + version.len()) / 32)?;
    context.budget().reserve_items(2 * constraint.len())?;
    let constraint = Constraint::parse(&constraint.to_text()).map_err(Error::new)?;
    Ok(constraint.matches(&Version::parse(&version.to_text()).map_err(Error::new)?))
}

pub fn parse(text: Str) -> Result<Value> {
    let version = Version::parse(&text.to_text()).map_err(Error::new)?;
    Ok(Value::object(VersionObject { version, original: text, type_name: "*semver.Version" }))
}

/// The text that a version object was read from.
pub fn original(value: &Value) -> Option<&Str> {
    value.downcast::<VersionObject>().map(|object| &object.original)
}

struct VersionObject {
    version: Version,
    original: Str,
    type_name: &'static str,
}

type This = Rc<VersionObject>;

impl VersionObject {
    /// A changed version keeps the `v` of the original, and is no pointer.
    fn derived(&self, version: Version) -> Value {
        let original = format!("{}{version}", if self.original.starts_with(b"v") { "v" } else { "" }).into();
        Value::object(VersionObject { version, original, type_name: "semver.Version" })
    }

    fn release(&self, major: u64, minor: u64, patch: u64) -> Value {
        self.derived(Version { major, minor, patch, ..Version::default() })
    }

    fn validated(&self, version: Version) -> Result<Value> {
        let reread = Version::parse(&version.to_string()).map_err(Error::new)?;
        if reread.prerelease == version.prerelease {
            Ok(self.derived(version))
        } else {
            Err("invalid prerelease".into())
        }
    }
}

fn comparison(holds: fn(Ordering) -> bool) -> Function {
    Function::new(move |this: This, other: This| holds(this.version.cmp(&other.version)))
}

impl Object for VersionObject {
    fn type_name(&self) -> &'static str {
        self.type_name
    }

    fn method(&self, name: &str) -> Option<Function> {
        let needs_pointer = matches!(name, "Original" | "Compare") || name.contains("Than") || name == "Equal";
        let method = match name {
            _ if needs_pointer && self.kind() != Kind::Pointer => return None,
            "Major" => Function::new(|this: This| this.version.major),
            "Minor" => Function::new(|this: This| this.version.minor),
            "Patch" => Function::new(|this: This| this.version.patch),
            "Prerelease" => Function::new(|this: This| this.version.prerelease.clone()),
            "Metadata" => Function::new(|this: This| this.version.metadata.clone()),
            "Original" => Function::new(|this: This| this.original.clone()),
            "String" | "Value" => Function::new(|this: This| this.version.to_string()),
            "Compare" => Function::new(|this: This, other: This| this.version.cmp(&other.version) as i64),
            "Equal" => comparison(Ordering::is_eq),
            "LessThan" => comparison(Ordering::is_lt),
            "LessThanEqual" => comparison(Ordering::is_le),
            "GreaterThan" => comparison(Ordering::is_gt),
            "GreaterThanEqual" => comparison(Ordering::is_ge),
            "IncMajor" => Function::new(|this: This| this.release(this.version.major.wrapping_add(1), 0, 0)),
            "IncMinor" => {
                Function::new(|this: This| this.release(this.version.major, this.version.minor.wrapping_add(1), 0))
            }
            // The patch release after a pre-release is the one that it led up to.
            "IncPatch" => Function::new(|this: This| {
                let Version { major, minor, patch, prerelease, .. } = &this.version;
                this.release(*major, *minor, patch.wrapping_add(prerelease.is_empty().into()))
            }),
            "SetPrerelease" => Function::new(|this: This, text: Str| {
                this.validated(Version { prerelease: text.to_string(), ..this.version.clone() })
            }),
            "SetMetadata" => Function::new(|this: This, text: Str| {
                this.validated(Version { metadata: text.to_string(), ..this.version.clone() })
            }),
            _ => return None,
        };
        Some(method.costing(Cost { call: 12 + self.original.len(), ..crate::cost::PARSER }))
    }

    fn string(&self) -> Result<Option<Str>> {
        Ok(Some(self.version.to_string().into()))
    }

    fn json(&self) -> Result<JsonForm> {
        Ok(JsonForm::Value(self.string()?.into()))
    }
}
