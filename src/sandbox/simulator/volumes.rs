//! What a volume provisioner and Kubernetes' binder would do with claims. The volumes hold nothing.

use objects::Fields;
use serde_json::{Value, json};

use super::{Claims, NAME, Write, annotated_outcome, namespaced_path};

const DRIVER: &str = "sandbox.helm.sdk.operatorframework.io";
const VOLUMES: &str = "/api/v1/persistentvolumes";

pub fn add_storage_class() -> Write {
    let metadata = json!({"name": NAME, "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}});
    let class = json!({"metadata": metadata, "provisioner": DRIVER, "allowVolumeExpansion": true});
    Write::create("/apis/storage.k8s.io/v1/storageclasses", class)
}

/// The writes that take a claim one step towards being bound, at the size that it asks for.
pub fn provision(claim: &Value) -> Vec<Write> {
    let (path, spec, status) = (namespaced_path("persistentvolumeclaims", claim), &claim["spec"], &claim["status"]);
    let is_held_back = annotated_outcome(claim).is_some_and(|outcome| outcome != "succeed");
    if is_held_back || claim.is_terminating() {
        return Vec::new();
    }
    let capacity = json!({"storage": spec["resources"]["requests"]["storage"]});
    let own_volume = format!("pvc-{}", claim.uid());
    let volume_path = format!("{VOLUMES}/{own_volume}");

    if spec["volumeName"].is_null() {
        let binding = json!({"metadata": {"uid": claim.uid()}, "spec": {"volumeName": own_volume}});
        return vec![
            Write::create(VOLUMES, volume(&own_volume, claim, &capacity)),
            Write::patch(format!("{volume_path}/status"), json!({"status": {"phase": "Bound"}})),
            Write::patch(path, binding),
        ];
    }
    if status["phase"] == "Bound" && status["capacity"] == capacity {
        return Vec::new();
    }
    let bound = json!({"phase": "Bound", "accessModes": spec["accessModes"], "capacity": capacity});
    let mut writes = vec![Write::set_status(&path, claim, bound)];
    if spec["volumeName"] == own_volume {
        writes.insert(0, Write::patch(volume_path, json!({"spec": {"capacity": capacity}})));
    }
    writes
}

/// Releases a provisioned volume whose claim is gone, and deletes it if its policy says so.
pub fn reclaim(volume: &Value, claims: &Claims) -> Vec<Write> {
    let (path, spec) = (format!("{VOLUMES}/{}", volume.name()), &volume["spec"]);
    let is_claimed = claims.iter().any(|claim| spec["claimRef"]["uid"] == claim.uid());
    if spec["csi"]["driver"] != DRIVER || is_claimed {
        return Vec::new();
    }
    // Volume protection keeps a volume for as long as it is Bound.
    if volume["status"]["phase"] != "Released" {
        return vec![Write::set_status(&path, volume, json!({"phase": "Released"}))];
    }
    let is_due = spec["persistentVolumeReclaimPolicy"] == "Delete" && !volume.is_terminating();
    if is_due { vec![Write::delete(path, volume)] } else { Vec::new() }
}

fn volume(name: &str, claim: &Value, capacity: &Value) -> Value {
    let spec = &claim["spec"];
    json!({
        "metadata": {"name": name},
        "spec": {
            "capacity": capacity,
            "accessModes": spec["accessModes"],
            "volumeMode": spec["volumeMode"],
            "storageClassName": spec["storageClassName"],
            "persistentVolumeReclaimPolicy": "Delete",
            "claimRef": {"namespace": claim.namespace(), "name": claim.name(), "uid": claim.uid()},
            "csi": {"driver": DRIVER, "volumeHandle": name},
        },
    })
}
