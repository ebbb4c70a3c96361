//! `Chart.yaml` and `Chart.lock`. They serialize as in Helm's release record.

use std::collections::{BTreeMap, HashSet};
use std::ops::Not;

use goyaml::{Content, Node};
use serde::Serialize;
use sprig::semver::{Constraint, Version};

use crate::fields::{self, FieldError, Fields};

/// `Chart.yaml`, with the dependencies of `requirements.yaml` where there is one. Absent fields are empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Metadata {
    pub name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub home: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<String>,
    pub version: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub keywords: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub maintainers: Vec<Maintainer>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub icon: String,
    pub api_version: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub condition: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub tags: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub app_version: String,
    #[serde(skip_serializing_if = "Not::not")]
    pub deprecated: bool,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub kube_version: String,
    /// Helm looks at the subcharts' own conditions only below a chart that has this list, even an empty one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dependencies: Option<Vec<Dependency>>,
    /// `application`, `library` or empty.
    #[serde(rename = "type", skip_serializing_if = "String::is_empty")]
    pub chart_type: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Maintainer {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub email: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub url: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Dependency {
    pub name: String,
    /// A version constraint.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version: String,
    pub repository: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub condition: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub import_values: Vec<Import>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub alias: String,
}

/// An item of `import-values`: two dotted paths, of which `parent` may be `.` for the top.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Import {
    pub child: String,
    pub parent: String,
}

#[derive(Serialize)]
pub(crate) struct Lock {
    #[serde(skip_serializing_if = "String::is_empty")]
    generated: String,
    digest: String,
    dependencies: Option<Vec<Dependency>>,
}

impl Metadata {
    pub(crate) fn read(document: Node) -> Result<Self, FieldError> {
        let fields = &Fields::of(document)?;
        let api_version = fields.string("apiVersion")?;
        let name = checked("a name that is not a path", |name| !name.is_empty() && !name.contains('/') && name != "..");
        let version = checked("a semantic version, such as 1.2.3", |version| Version::parse(version).is_ok());
        let chart_type = checked("application or library", |text| ["", "application", "library"].contains(&text));
        Ok(Self {
            name: fields.required("name", name)?,
            home: line_at(fields, "home")?,
            sources: fields.list("sources", line)?.unwrap_or_default(),
            version: fields.required("version", version)?,
            description: line_at(fields, "description")?,
            keywords: fields.list("keywords", line)?.unwrap_or_default(),
            maintainers: fields.list("maintainers", Maintainer::read)?.unwrap_or_default(),
            icon: line_at(fields, "icon")?,
            api_version: if api_version.is_empty() { "v1".into() } else { api_version },
            condition: line_at(fields, "condition")?,
            tags: line_at(fields, "tags")?,
            app_version: line_at(fields, "appVersion")?,
            deprecated: fields.boolean("deprecated")?,
            annotations: fields.string_map("annotations")?,
            kube_version: line_at(fields, "kubeVersion")?,
            dependencies: Self::read_dependencies(document)?,
            chart_type: fields.get("type", chart_type)?.unwrap_or_default(),
        })
    }

    pub(crate) fn read_dependencies(document: Node) -> Result<Option<Vec<Dependency>>, FieldError> {
        let mut names = HashSet::new();
        Fields::of(document)?.list("dependencies", |item| {
            let dependency = Dependency::read(item)?;
            let name = dependency.local_name();
            if !names.insert(name.to_owned()) {
                return Err(FieldError::new(item, format!("more than one dependency has the name or alias {name:?}")));
            }
            Ok(dependency)
        })
    }

    /// Takes the list of `requirements.yaml`, which Helm reads over that of `Chart.yaml`, place by place.
    pub(crate) fn override_dependencies(&mut self, mut dependencies: Vec<Dependency>) {
        let earlier = self.dependencies.take().unwrap_or_default();
        dependencies.iter_mut().zip(earlier).for_each(|(dependency, earlier)| dependency.inherit(earlier));
        self.dependencies = Some(dependencies);
    }

    pub fn is_library(&self) -> bool {
        self.chart_type == "library"
    }
}

impl Maintainer {
    fn read(item: Node) -> Result<Self, FieldError> {
        let fields = &entry(item)?;
        Ok(Self { name: line_at(fields, "name")?, email: line_at(fields, "email")?, url: line_at(fields, "url")? })
    }
}

impl Dependency {
    fn read(item: Node) -> Result<Self, FieldError> {
        let fields = &entry(item)?;
        let alias = checked("only letters, digits, '-' and '_'", |alias| {
            alias.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
        });
        Ok(Self {
            name: line_at(fields, "name")?,
            version: line_at(fields, "version")?,
            repository: line_at(fields, "repository")?,
            condition: line_at(fields, "condition")?,
            tags: fields.list("tags", line)?.unwrap_or_default(),
            import_values: fields.list("import-values", Import::read)?.into_iter().flatten().flatten().collect(),
            alias: fields.get("alias", alias)?.unwrap_or_default(),
        })
    }

    /// The key of the subchart's values: its alias, or else its name.
    pub fn local_name(&self) -> &str {
        if self.alias.is_empty() { &self.name } else { &self.alias }
    }

    /// Takes from `earlier` each field that this entry leaves out.
    fn inherit(&mut self, earlier: Self) {
        fn fill<T: Default + PartialEq>(field: &mut T, earlier: T) {
            if *field == T::default() {
                *field = earlier;
            }
        }
        fill(&mut self.version, earlier.version);
        fill(&mut self.repository, earlier.repository);
        fill(&mut self.condition, earlier.condition);
        fill(&mut self.tags, earlier.tags);
        fill(&mut self.import_values, earlier.import_values);
        fill(&mut self.alias, earlier.alias);
    }
}

impl Import {
    /// Helm passes over items that are neither a string nor a mapping.
    fn read(item: Node) -> Result<Option<Self>, FieldError> {
        Ok(match item.content() {
            Content::String(export) => Some(Self { child: format!("exports.{export}"), parent: ".".into() }),
            Content::Mapping(_) => {
                let paths = Fields::of(item)?;
                // A missing path is no error in Helm, but the key that Go prints for nil.
                let path = |name| paths.get(name, fields::string).map(|path| path.unwrap_or_else(|| "<nil>".into()));
                Some(Self { child: path("child")?, parent: path("parent")? })
            }
            _ => None,
        })
    }
}

impl Lock {
    pub(crate) fn read(document: Node) -> Result<Self, FieldError> {
        let fields = Fields::of(document)?;
        // Helm could not read a release record with anything else here.
        let time = checked("a time such as 2025-01-31T12:00:00Z", crate::schema::is_date_time);
        Ok(Self {
            generated: fields.get("generated", time)?.unwrap_or_default(),
            digest: fields.string("digest")?,
            dependencies: fields.list("dependencies", Dependency::read)?,
        })
    }
}

/// False also when either cannot be parsed.
pub(crate) fn satisfies(version: &str, constraint: &str) -> bool {
    match (Version::parse(version), Constraint::parse(constraint)) {
        (Ok(version), Ok(constraint)) => constraint.matches(&version),
        _ => false,
    }
}

/// An item of a list of mappings, where null is refused.
fn entry(item: Node) -> Result<Fields, FieldError> {
    if fields::is_null(item) { Err(FieldError::expected("a mapping", item)) } else { Fields::of(item) }
}

/// A string in which all white space has become spaces and unprintable characters are gone.
fn line(node: Node) -> Result<String, FieldError> {
    let clean = |c: char| if c.is_whitespace() { Some(' ') } else { gotemplate::fmt::is_printable(c).then_some(c) };
    Ok(fields::string(node)?.chars().filter_map(clean).collect())
}

fn line_at(fields: &Fields, name: &str) -> Result<String, FieldError> {
    Ok(fields.get(name, line)?.unwrap_or_default())
}

/// A reader of the strings that `is_valid` accepts.
fn checked(expected: &str, is_valid: fn(&str) -> bool) -> impl Fn(Node) -> Result<String, FieldError> {
    move |node| match line(node)? {
        text if is_valid(&text) => Ok(text),
        text => Err(FieldError::new(node, format!("expected {expected}, found {text:?}"))),
    }
}
