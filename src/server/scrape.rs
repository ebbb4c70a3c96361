//! `/metrics`, open or guarded by the cluster's own authentication and RBAC.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::routing::get;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, StatusCode};
use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec};
use k8s_openapi::api::authorization::v1::{NonResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec};
use kube::api::{Api, PostParams};
use sha2::{Digest, Sha256};
use tokio::sync::Mutex;

use super::within;
use crate::metrics::{self, Metrics};

const PATH: &str = "/metrics";
const REVIEW_TIMEOUT: Duration = Duration::from_secs(10);
/// How long an accepted token is not asked about again.
const TRUSTED_FOR: Duration = Duration::from_secs(60);

type Refusal = (StatusCode, String);

/// With a `reviewer`, a scrape needs a bearer token whose user may `get` the non-resource URL `/metrics`.
pub fn routes(metrics: Metrics, reviewer: Option<kube::Client>) -> Router {
    let guard = reviewer.map(|client| Arc::new(Guard { client, trusted: Mutex::default() }));
    let scrape = move |headers: HeaderMap| async move {
        if let Some(guard) = guard {
            guard.admit(&headers).await?;
        }
        Ok::<_, Refusal>(([(CONTENT_TYPE, metrics::CONTENT_TYPE)], metrics.encode()))
    };
    Router::new().route(PATH, get(scrape))
}

struct Guard {
    client: kube::Client,
    /// When each token was accepted, by its digest. Refusals are not kept, so strangers cannot fill this.
    trusted: Mutex<HashMap<[u8; 32], Instant>>,
}

fn unauthorized() -> Refusal {
    (StatusCode::UNAUTHORIZED, "Unauthorized\n".into())
}

fn cannot_review(error: String) -> Refusal {
    tracing::error!(error, "Cannot check a request for metrics");
    (StatusCode::INTERNAL_SERVER_ERROR, "The operator cannot check this request; its log says why\n".into())
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.trim().split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

impl Guard {
    async fn admit(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let token = bearer_token(headers).ok_or_else(unauthorized)?;
        let digest = Sha256::digest(token).into();
        {
            let mut trusted = self.trusted.lock().await;
            trusted.retain(|_, since| since.elapsed() < TRUSTED_FOR);
            if trusted.contains_key(&digest) {
                return Ok(());
            }
        }
        self.review(token).await?;
        self.trusted.lock().await.insert(digest, Instant::now());
        Ok(())
    }

    async fn review(&self, token: &str) -> Result<(), Refusal> {
        let params = PostParams::default();
        let spec = TokenReviewSpec { token: Some(token.to_owned()), audiences: None };
        let question = TokenReview { spec, ..Default::default() };
        let answer = within(REVIEW_TIMEOUT, Api::all(self.client.clone()).create(&params, &question)).await;
        let status = answer.map_err(cannot_review)?.status.filter(|status| status.authenticated == Some(true));
        let user = status.and_then(|status| status.user).ok_or_else(unauthorized)?;

        let denial = format!("{} may not get {PATH}\n", user.username.as_deref().unwrap_or_default());
        let spec = SubjectAccessReviewSpec {
            user: user.username,
            uid: user.uid,
            groups: user.groups,
            extra: user.extra,
            non_resource_attributes: Some(NonResourceAttributes { path: Some(PATH.into()), verb: Some("get".into()) }),
            resource_attributes: None,
        };
        let question = SubjectAccessReview { spec, ..Default::default() };
        let answer = within(REVIEW_TIMEOUT, Api::all(self.client.clone()).create(&params, &question)).await;
        match answer.map_err(cannot_review)?.status {
            Some(status) if status.allowed => Ok(()),
            _ => Err((StatusCode::FORBIDDEN, denial)),
        }
    }
}
