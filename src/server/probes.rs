//! `/healthz` and `/readyz`.

use axum::Router;
use axum::routing::get;
use http::StatusCode;

/// `/healthz` answers on the thread that reconciles, so it fails when that thread is stuck.
pub fn liveness() -> Router {
    Router::new().route("/healthz", get(async || "ok"))
}

/// Adds `/readyz`, which gives `check`'s reason for not being ready.
pub fn routes<F>(check: impl Fn() -> F + Clone + Send + Sync + 'static) -> Router
where
    F: Future<Output = Result<(), String>> + Send,
{
    let ready =
        move || async move { check().await.map(|()| "ok").map_err(|why| (StatusCode::SERVICE_UNAVAILABLE, why)) };
    liveness().route("/readyz", get(ready))
}
