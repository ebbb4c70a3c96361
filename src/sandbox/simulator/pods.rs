//! What a scheduler and a kubelet would report of a pod.

use jiff::Timestamp;
use objects::Fields;
use serde_json::{Value, json};

use super::{ANNOTATION, Claims, NAME, Write, annotated_outcome, namespaced_path};

/// A crashing container restarts once a second, which takes a Job to its `backoffLimit`. The writes end here.
const MAX_RESTARTS: i64 = 30;

#[derive(Debug, Clone, Copy, PartialEq)]
enum State {
    Ready,
    Hanging,
    Crashing {
        restarts: i64,
    },
    Succeeded,
    Failed,
    /// The annotation has a value that means nothing.
    Misconfigured,
}

/// The node has no address, so the API server never dials a kubelet.
pub fn add_node(now: Timestamp) -> [Write; 2] {
    let labels = json!({"kubernetes.io/hostname": NAME, "kubernetes.io/os": "linux"});
    let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": format!("{now:.0}")});
    let node = json!({"metadata": {"name": NAME, "labels": labels}, "status": {"conditions": [ready]}});
    // The API server taints every new node as not ready.
    let untaint = Write::patch(format!("/api/v1/nodes/{NAME}"), json!({"spec": {"taints": null}}));
    [Write::create("/api/v1/nodes", node), untaint]
}

/// The writes that take a pod one step further.
pub fn advance(pod: &Value, claims: &Claims, now: Timestamp) -> Vec<Write> {
    let (path, spec, status) = (namespaced_path("pods", pod), &pod["spec"], &pod["status"]);
    let has_ended = status["phase"] == "Succeeded" || status["phase"] == "Failed";
    let report = |state| Write::set_status(&path, pod, pod_status(pod, state, now));

    if pod.is_terminating() {
        // The Job controller waits for a final phase before it takes its finalizer off.
        if !has_ended {
            return vec![report(State::Failed)];
        }
        let is_in_grace_period = pod["metadata"]["deletionGracePeriodSeconds"] != 0;
        return if is_in_grace_period { vec![Write::delete(&path, pod)] } else { Vec::new() };
    }
    if spec["nodeName"].is_null() {
        if !is_schedulable(pod, claims) {
            return Vec::new();
        }
        let binding = json!({"metadata": {"name": pod.name(), "uid": pod.uid()}, "target": {"name": NAME}});
        return vec![Write::create(format!("{path}/binding"), binding)];
    }
    let state = wanted_state(pod, now);
    if has_ended || status["message"] == state.message() { Vec::new() } else { vec![report(state)] }
}

fn is_schedulable(pod: &Value, claims: &Claims) -> bool {
    let is_bound = |name: &str| {
        let is_named = |claim: &Value| claim.namespace() == pod.namespace() && claim.name() == name;
        claims.iter().any(|claim| is_named(claim) && claim["status"]["phase"] == "Bound")
    };
    let spec = &pod["spec"];
    let mut needed =
        spec.items("/volumes").iter().filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str());
    spec.items("/schedulingGates").is_empty() && needed.all(is_bound)
}

fn wanted_state(pod: &Value, now: Timestamp) -> State {
    let spec = &pod["spec"];
    let containers = spec.items("/initContainers").iter().chain(spec.items("/containers"));
    let by_image = containers.filter_map(|container| outcome_in_image(container["image"].as_str()?)).next();
    let outcome = annotated_outcome(pod).or(by_image).unwrap_or("succeed");
    match (outcome, spec["restartPolicy"].as_str()) {
        ("succeed", Some("Always")) => State::Ready,
        ("succeed", _) => State::Succeeded,
        ("hang", _) => State::Hanging,
        ("fail", Some("Never")) => State::Failed,
        ("fail", _) => {
            let created = pod.text("/metadata/creationTimestamp").parse().unwrap_or(now);
            let age = now.as_second() - created.as_second();
            State::Crashing { restarts: age.clamp(1, MAX_RESTARTS) }
        }
        _ => State::Misconfigured,
    }
}

/// `fail` or `hang`, if that is the image's tag or the last part of its name.
fn outcome_in_image(image: &str) -> Option<&str> {
    let name_and_tag = image.split('@').next()?.rsplit('/').next()?;
    name_and_tag.rsplit(':').find(|word| matches!(*word, "fail" | "hang"))
}

impl State {
    /// Each state has its own, so a pod's message says whether the state has been reported.
    fn message(self) -> String {
        match self {
            Self::Ready => "simulated: ready".into(),
            Self::Hanging => "simulated: hanging".into(),
            Self::Crashing { restarts } => format!("simulated: crash {restarts}"),
            Self::Succeeded => "simulated: exit code 0".into(),
            Self::Failed => "simulated: exit code 1".into(),
            Self::Misconfigured => format!("the annotation {ANNOTATION} must be succeed, fail or hang"),
        }
    }

    fn phase(self) -> &'static str {
        match self {
            Self::Ready | Self::Hanging | Self::Crashing { .. } => "Running",
            Self::Succeeded => "Succeeded",
            Self::Failed => "Failed",
            Self::Misconfigured => "Pending",
        }
    }

    fn of_container(self, now: &str) -> Value {
        let exit = |code: u8, reason: &str| json!({"terminated": {"exitCode": code, "reason": reason, "startedAt": now, "finishedAt": now}});
        match self {
            Self::Ready | Self::Hanging => json!({"running": {"startedAt": now}}),
            Self::Crashing { .. } => json!({"waiting": {"reason": "CrashLoopBackOff"}}),
            Self::Succeeded => exit(0, "Completed"),
            Self::Failed => exit(1, "Error"),
            Self::Misconfigured => json!({"waiting": {"reason": "CreateContainerConfigError"}}),
        }
    }
}

fn pod_status(pod: &Value, state: State, now: Timestamp) -> Value {
    let (spec, now) = (&pod["spec"], format!("{now:.0}"));
    let is_ready = state == State::Ready;
    let restarts = match state {
        State::Crashing { restarts } => restarts,
        _ => pod["status"]["containerStatuses"][0]["restartCount"].as_i64().unwrap_or(0),
    };
    let container_status = |container: &Value| {
        json!({
            "name": container["name"], "image": container["image"], "imageID": "",
            "ready": is_ready, "restartCount": restarts, "state": state.of_container(&now),
        })
    };
    let conditions =
        [("PodScheduled", true), ("Initialized", true), ("ContainersReady", is_ready), ("Ready", is_ready)];
    let conditions = conditions.map(|(kind, holds)| {
        json!({"type": kind, "status": if holds { "True" } else { "False" }, "lastTransitionTime": now})
    });
    json!({
        "phase": state.phase(),
        "message": state.message(),
        "startTime": pod["status"]["startTime"].as_str().unwrap_or(&now),
        "conditions": conditions,
        "containerStatuses": spec.items("/containers").iter().map(container_status).collect::<Vec<_>>(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_name_or_tag_of_an_image_counts() {
        for (image, expected) in [
            ("fail", Some("fail")),
            ("web:hang", Some("hang")),
            ("example.com:5000/team/hang:1.0@sha256:00", Some("hang")),
            ("hang:fail", Some("fail")),
            ("fail:5000/web", None),
            ("fail/web", None),
            ("fail2ban:changed", None),
        ] {
            assert_eq!(outcome_in_image(image), expected, "{image}");
        }
    }
}
