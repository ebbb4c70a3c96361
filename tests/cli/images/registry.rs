//! Registries on loopback: crane's, and a gate before it that wants a login.

use std::io::{self, BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;

use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::{Method, Response};

/// `me:secret`, as Docker stores it.
pub const LOGIN: &str = "bWU6c2VjcmV0";

pub struct Registry {
    pub host: String,
    server: Child,
}

impl Registry {
    pub fn start() -> Self {
        let mut command = Command::new("crane");
        let mut server =
            command.args(["registry", "serve", "--address=127.0.0.1:0"]).stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(server.stderr.take().unwrap());
        let mut line = String::new();
        log.read_line(&mut line).unwrap();
        let (_, port) = line.trim().split_once("serving on port ").unwrap_or_else(|| panic!("crane said {line}"));
        thread::spawn(move || io::copy(&mut log, &mut io::sink()));
        Self { host: format!("127.0.0.1:{port}"), server }
    }

    /// The same registry behind Docker's token protocol. It answers its first upload with 503.
    pub fn gate(&self) -> Gate {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let gate = Gate { host: listener.local_addr().unwrap().to_string(), uploads: Arc::default() };
        let (state, behind) = (gate.clone(), self.host.clone());
        let router = axum::Router::new().fallback(move |request| state.answer(behind, request));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let serve = async { axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), router).await };
        thread::spawn(move || runtime.block_on(serve));
        gate
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = (self.server.kill(), self.server.wait());
    }
}

#[derive(Clone)]
pub struct Gate {
    pub host: String,
    /// How many blobs were sent.
    pub uploads: Arc<Mutex<usize>>,
}

impl Gate {
    async fn answer(self, behind: String, request: Request) -> Response<Body> {
        let (request, body) = request.into_parts();
        let body = to_bytes(body, usize::MAX).await.unwrap();
        let has =
            |authorization: &str| request.headers.get("authorization").is_some_and(|given| given == authorization);
        if request.uri.path() == "/token" && has(&format!("Basic {LOGIN}")) {
            return Response::new(r#"{"token": "pass"}"#.into());
        }
        if !has("Bearer pass") {
            let challenge = format!("Bearer realm=\"http://{}/token\",service=\"gate\"", self.host);
            return Response::builder()
                .status(401)
                .header("www-authenticate", challenge)
                .body("denied".into())
                .unwrap();
        }
        if request.method == Method::PUT && request.uri.path().contains("/blobs/") {
            let mut uploads = self.uploads.lock().unwrap();
            *uploads += 1;
            if *uploads == 1 {
                return Response::builder().status(503).body(Body::empty()).unwrap();
            }
        }
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let forwarded = client.request(request.method, format!("http://{behind}{}", request.uri));
        Response::from(forwarded.headers(request.headers).body(body).send().await.unwrap()).map(Body::new)
    }
}
