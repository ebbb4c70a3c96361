//! The types and required fields of a ClusterServiceVersion, and of the parts that other objects share.

use self::Shape::{Any, Closed, Flag, List, Map, Number, Open, Required, Text};
use super::field::Field;

pub enum Shape {
    Any,
    Text,
    Flag,
    Number,
    Required(&'static Shape),
    List(&'static Shape),
    Map(&'static Shape),
    /// An object that may have other fields too.
    Open(&'static [(&'static str, Shape)]),
    /// An object whose other fields the API server drops.
    Closed(&'static [(&'static str, Shape)]),
}

const NAME: Shape = Required(&Text);
const TEXTS: Shape = List(&Text);
const LABELS: Shape = Map(&Text);

pub const OBJECT: Shape = Open(&[
    ("apiVersion", NAME),
    ("kind", NAME),
    ("metadata", Required(&Open(&[("name", NAME), ("namespace", Text), ("labels", LABELS), ("annotations", LABELS)]))),
]);

pub const RULES: Shape = List(&Closed(&[
    ("verbs", Required(&TEXTS)),
    ("apiGroups", TEXTS),
    ("resources", TEXTS),
    ("resourceNames", TEXTS),
    ("nonResourceURLs", TEXTS),
]));

pub const CSV: Shape = Open(&[("spec", Required(&SPEC))]);

const SPEC: Shape = Closed(&[
    ("annotations", LABELS),
    ("apiservicedefinitions", Closed(&[("owned", API_SERVICES), ("required", API_SERVICES)])),
    ("cleanup", Closed(&[("enabled", Required(&Flag))])),
    ("customresourcedefinitions", Closed(&[("owned", CRDS), ("required", CRDS)])),
    ("description", Text),
    ("displayName", NAME),
    ("icon", List(&Closed(&[("base64data", Text), ("mediatype", Text)]))),
    ("install", Required(&Closed(&[("strategy", NAME), ("spec", Required(&INSTALL))]))),
    ("installModes", Required(&List(&Closed(&[("type", NAME), ("supported", Required(&Flag))])))),
    ("keywords", TEXTS),
    ("labels", LABELS),
    ("links", List(&Closed(&[("name", Text), ("url", Text)]))),
    ("maintainers", List(&Closed(&[("name", Text), ("email", Text)]))),
    ("maturity", Text),
    ("minKubeVersion", Text),
    ("nativeAPIs", List(&Closed(&[("group", Text), ("version", NAME), ("kind", NAME)]))),
    ("provider", Closed(&[("name", Text), ("url", Text)])),
    ("relatedImages", List(&Closed(&[("name", Text), ("image", NAME)]))),
    ("release", Text),
    ("replaces", Text),
    ("selector", SELECTOR),
    ("skips", TEXTS),
    ("version", NAME),
    ("webhookdefinitions", List(&WEBHOOK)),
]);

const DESCRIPTORS: Shape = List(&Open(&[("path", Text), ("x-descriptors", TEXTS)]));

const CRDS: Shape = List(&Open(&[
    ("name", NAME),
    ("version", NAME),
    ("kind", NAME),
    ("resources", List(&Closed(&[("kind", NAME), ("name", Text), ("version", Text)]))),
    ("specDescriptors", DESCRIPTORS),
    ("statusDescriptors", DESCRIPTORS),
]));

const API_SERVICES: Shape = List(&Open(&[
    ("name", Text),
    ("group", NAME),
    ("version", NAME),
    ("kind", NAME),
    ("deploymentName", Text),
    ("containerPort", Number),
]));

const PERMISSIONS: Shape = List(&Closed(&[("serviceAccountName", NAME), ("rules", RULES)]));

const INSTALL: Shape = Closed(&[
    ("deployments", Required(&List(&Closed(&[("name", NAME), ("label", LABELS), ("spec", Required(&DEPLOYMENT))])))),
    ("permissions", PERMISSIONS),
    ("clusterPermissions", PERMISSIONS),
]);

const SELECTOR: Shape = Closed(&[("matchLabels", LABELS), ("matchExpressions", List(&Any))]);

const DEPLOYMENT: Shape = Open(&[
    ("replicas", Number),
    ("selector", Required(&SELECTOR)),
    (
        "template",
        Required(&Closed(&[
            ("metadata", Open(&[("labels", LABELS), ("annotations", LABELS)])),
            ("spec", Required(&POD)),
        ])),
    ),
]);

const POD: Shape = Open(&[
    ("serviceAccountName", Text),
    ("containers", Required(&CONTAINERS)),
    ("initContainers", CONTAINERS),
    ("nodeSelector", LABELS),
    ("volumes", List(&Open(&[("name", NAME)]))),
]);

const CONTAINERS: Shape = List(&Open(&[
    ("name", NAME),
    ("image", NAME),
    ("command", TEXTS),
    ("args", TEXTS),
    ("env", List(&Closed(&[("name", NAME), ("value", Text), ("valueFrom", Any)]))),
    ("ports", List(&Open(&[("containerPort", Required(&Number)), ("name", Text)]))),
    ("resources", Open(&[("requests", Map(&Any)), ("limits", Map(&Any))])),
    ("volumeMounts", List(&Open(&[("name", NAME), ("mountPath", NAME)]))),
]));

const WEBHOOK: Shape = Closed(&[
    ("admissionReviewVersions", Required(&TEXTS)),
    ("containerPort", Number),
    ("conversionCRDs", TEXTS),
    ("deploymentName", Text),
    ("failurePolicy", Text),
    ("generateName", NAME),
    ("matchPolicy", Text),
    ("objectSelector", SELECTOR),
    ("reinvocationPolicy", Text),
    (
        "rules",
        List(&Open(&[("apiGroups", TEXTS), ("apiVersions", TEXTS), ("operations", TEXTS), ("resources", TEXTS)])),
    ),
    ("sideEffects", NAME),
    ("targetPort", Any),
    ("timeoutSeconds", Number),
    ("type", NAME),
    ("webhookPath", Text),
]);

pub fn check(field: &Field, shape: &Shape) {
    match shape {
        Required(_) if field.is_null() => field.error("it is missing"),
        Required(_) if **field == "" || field.as_array().is_some_and(Vec::is_empty) => field.error("it is empty"),
        Required(shape) => check(field, shape),
        _ if field.is_null() => {}
        Text if field.is_number() || field.is_boolean() => field.error(format!("expected a string; quote {}", **field)),
        Text if !field.is_string() => field.error("expected a string"),
        Flag if !field.is_boolean() => field.error("expected true or false"),
        Number if !field.is_i64() => field.error("expected a whole number"),
        Any | Text | Flag | Number => {}
        List(_) if !field.is_array() => field.error("expected a list"),
        List(item) => field.elements().iter().for_each(|element| check(element, item)),
        _ if !field.is_object() => field.error("expected an object"),
        Map(value) => field.entries().iter().for_each(|(_, member)| check(member, value)),
        Open(known) | Closed(known) => {
            known.iter().for_each(|(key, shape)| check(&field.key(key), shape));
            for (key, member) in field.entries() {
                match known.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)) {
                    Some((name, _)) if *name != key => member.error(format!("the field is spelled {name}")),
                    None if matches!(shape, Closed(_)) => member.warn("there is no such field, so it has no effect"),
                    _ => {}
                }
            }
        }
    }
}
