//! Service accounts with chosen rights.

use serde_json::{Value, json};

use super::api::items;
use super::test::{Test, unique};
use super::wait::eventually;

/// One RBAC rule. Resources and verbs are separated by spaces.
pub fn rule(group: &str, resources: &str, verbs: &str) -> Value {
    let words = |text: &str| json!(text.split_whitespace().collect::<Vec<_>>());
    json!({"apiGroups": [group], "resources": words(resources), "verbs": words(verbs)})
}

/// A ServiceAccount in the test's namespace.
#[derive(Clone)]
pub struct Account<'t> {
    test: &'t Test,
    pub name: String,
    /// As the API server names it.
    pub user: String,
    pub token: String,
}

impl Test {
    /// Creates an account that may do nothing yet.
    pub fn account(&self, name: &str) -> Account<'_> {
        let account = self.create(json!({"kind": "ServiceAccount", "metadata": {"name": name}}));
        let request = json!({"spec": {"expirationSeconds": 86400}});
        let answer = self.api.ok("POST", &format!("{}/token", account.path), &request);
        let token = answer["status"]["token"].as_str().unwrap().to_owned();
        Account {
            test: self,
            name: name.into(),
            user: format!("system:serviceaccount:{}:{name}", self.namespace),
            token,
        }
    }
}

impl Account<'_> {
    /// Grants rules in the whole cluster, and returns once they hold.
    pub fn allow(&self, rules: &[Value]) -> &Self {
        self.grant("ClusterRole", "", rules)
    }

    /// Grants rules in one namespace, and returns once they hold.
    pub fn allow_in(&self, namespace: &str, rules: &[Value]) -> &Self {
        self.grant("Role", namespace, rules)
    }

    fn grant(&self, kind: &str, namespace: &str, rules: &[Value]) -> &Self {
        let (api, name) = (&self.test.api, unique("granted"));
        api.create(namespace, json!({"kind": kind, "metadata": {"name": name}, "rules": rules}));
        let binding = json!({
            "kind": format!("{kind}Binding"),
            "metadata": {"name": name},
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": self.name, "namespace": self.test.namespace}],
        });
        api.create(namespace, binding);

        // The authorizer reads a cache.
        let questions: Vec<_> = rules.iter().map(|rule| self.question(namespace, rule)).collect();
        let reviews = api.collection("SubjectAccessReview", "");
        eventually("the rules hold", || {
            questions.iter().all(|question| api.ok("POST", &reviews, question)["status"]["allowed"] == true)
        });
        self
    }

    fn question(&self, namespace: &str, rule: &Value) -> Value {
        let first = |list: &str| items(&rule[list]).next().and_then(Value::as_str).unwrap_or_default();
        let mut spec = json!({"user": self.user});
        if rule["nonResourceURLs"].is_null() {
            let (resource, subresource) = first("resources").split_once('/').unwrap_or((first("resources"), ""));
            spec["resourceAttributes"] = json!({
                "namespace": namespace, "verb": first("verbs"), "group": first("apiGroups"),
                "resource": resource, "subresource": subresource, "name": first("resourceNames"),
            });
        } else {
            spec["nonResourceAttributes"] = json!({"path": first("nonResourceURLs"), "verb": first("verbs")});
        }
        json!({"spec": spec})
    }
}
