//! `.Capabilities`, which asks the cluster only for what a template reads.

use std::cell::OnceCell;
use std::rc::Rc;

use gotemplate::{Function, GoType, Kind, List, Object, Result, Str, Type, Value};

use super::record::RecordType;
use crate::Cluster;

/// The release of Helm whose rendering this crate reproduces, as its official build describes itself.
const HELM_VERSION: [&str; 4] = ["v3.19.0", "3d8990f0836691f0229297773f3524598f46bda6", "clean", "go1.24.7"];

static BUILD_INFO: RecordType = RecordType {
    name: "version.BuildInfo",
    fields: &["Version", "GitCommit", "GitTreeState", "GoVersion"],
    json_names: &["version", "git_commit", "git_tree_state", "go_version"],
    always_written: &[],
};

static VERSION_SET: GoType = GoType::new("chartutil.VersionSet", Type::String);

pub(super) fn of(cluster: Rc<dyn Cluster>) -> Value {
    Value::object(Capabilities {
        kube_version: Value::object(KubeVersion { cluster: cluster.clone(), known: OnceCell::new() }),
        api_versions: Value::object(ApiVersions { cluster, known: OnceCell::new() }),
        helm_version: OnceCell::new(),
    })
}

struct Capabilities {
    kube_version: Value,
    api_versions: Value,
    /// Made once, since no limit counts the memory of objects.
    helm_version: OnceCell<Value>,
}

impl Object for Capabilities {
    fn type_name(&self) -> &'static str {
        "*chartutil.Capabilities"
    }

    fn field_names(&self) -> &'static [&'static str] {
        &["KubeVersion", "APIVersions", "HelmVersion"]
    }

    fn field(&self, name: &str) -> Result<Option<Value>> {
        Ok(match name {
            "KubeVersion" => Some(self.kube_version.clone()),
            "APIVersions" => Some(self.api_versions.clone()),
            "HelmVersion" => {
                let make = || Value::object(BUILD_INFO.with(HELM_VERSION.map(Value::from).into()));
                Some(self.helm_version.get_or_init(make).clone())
            }
            _ => None,
        })
    }

    fn method(&self, name: &str) -> Option<Function> {
        (name == "Copy").then(|| Function::new(|this: Value| this))
    }
}

struct KubeVersion {
    cluster: Rc<dyn Cluster>,
    known: OnceCell<Result<crate::KubeVersion, String>>,
}

impl KubeVersion {
    fn get(&self) -> Result<&crate::KubeVersion> {
        Ok(self.known.get_or_init(|| self.cluster.kube_version()).as_ref().map_err(String::as_str)?)
    }

    fn version(&self) -> Result<Str> {
        Ok(self.get()?.version.as_str().into())
    }
}

impl Object for KubeVersion {
    fn type_name(&self) -> &'static str {
        "chartutil.KubeVersion"
    }

    fn field_names(&self) -> &'static [&'static str] {
        &["Version", "Major", "Minor"]
    }

    fn field(&self, name: &str) -> Result<Option<Value>> {
        Ok(match name {
            "Version" => Some(self.version()?.into()),
            "Major" => Some(self.get()?.major.as_str().into()),
            "Minor" => Some(self.get()?.minor.as_str().into()),
            _ => None,
        })
    }

    fn method(&self, name: &str) -> Option<Function> {
        matches!(name, "GitVersion" | "String").then(|| Function::new(|this: Rc<Self>| this.version()))
    }

    fn pointer_string(&self) -> Result<Option<Str>> {
        self.version().map(Some)
    }
}

struct ApiVersions {
    cluster: Rc<dyn Cluster>,
    known: OnceCell<Result<List, String>>,
}

impl Object for ApiVersions {
    fn type_name(&self) -> &'static str {
        VERSION_SET.name
    }

    fn kind(&self) -> Kind {
        Kind::Slice
    }

    fn method(&self, name: &str) -> Option<Function> {
        let has = |this: Rc<Self>, api: Str| -> Result<bool> { Ok(this.cluster.has_api(&api.to_text())?) };
        (name == "Has").then(|| Function::new(has).costing(super::READS_TEXT))
    }

    fn underlying(&self) -> Result<Option<Value>> {
        let list = self.known.get_or_init(|| Ok(List::strings(self.cluster.api_versions()?).with_type(&VERSION_SET)));
        Ok(Some(list.clone()?.into()))
    }
}
