//! The order in which Helm creates and deletes kinds.

const INSTALL_ORDER: &[&str] = &[
    "PriorityClass",
    "Namespace",
    "NetworkPolicy",
    "ResourceQuota",
    "LimitRange",
    "PodSecurityPolicy",
    "PodDisruptionBudget",
    "ServiceAccount",
    "Secret",
    "SecretList",
    "ConfigMap",
    "StorageClass",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "CustomResourceDefinition",
    "ClusterRole",
    "ClusterRoleList",
    "ClusterRoleBinding",
    "ClusterRoleBindingList",
    "Role",
    "RoleList",
    "RoleBinding",
    "RoleBindingList",
    "Service",
    "DaemonSet",
    "Pod",
    "ReplicationController",
    "ReplicaSet",
    "Deployment",
    "HorizontalPodAutoscaler",
    "StatefulSet",
    "Job",
    "CronJob",
    "IngressClass",
    "Ingress",
    "APIService",
];

/// Lower ranks are created first. All unknown kinds share the last rank; Helm orders those by name.
pub fn install_rank(kind: &str) -> usize {
    INSTALL_ORDER.iter().position(|known| *known == kind).unwrap_or(INSTALL_ORDER.len())
}

/// Lower ranks are deleted first. All unknown kinds share the last rank.
pub fn uninstall_rank(kind: &str) -> usize {
    // The reverse of installing, except that Services go before the workloads behind them.
    const ENTRY_POINTS: [&str; 4] = ["APIService", "Ingress", "IngressClass", "Service"];
    let rest = INSTALL_ORDER.iter().rev().filter(|known| !ENTRY_POINTS.contains(known));
    ENTRY_POINTS.iter().chain(rest).position(|known| *known == kind).unwrap_or(INSTALL_ORDER.len())
}
