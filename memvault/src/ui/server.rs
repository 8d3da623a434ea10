//! The HTTP server: request validation, static assets, and API calls on blocking threads.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, Path, Query, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use memcli::MaintenanceWorker;
use memcore::Error;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::api::Api;
use super::assets;
use super::auth::{self, RequestValidator};
use super::tabs::TabTracker;
use crate::context::CommandContext;

/// Fits a maximum-size memory with every byte JSON-escaped, plus its other fields.
const MAX_BODY_BYTES: usize = 8 * memcore::MAX_TEXT_BYTES;

pub struct Server {
    pub tabs: TabTracker,
    validator: RequestValidator,
    api: Api,
    maintenance: MaintenanceWorker,
    shutdown: Notify,
}

type SharedServer = State<Arc<Server>>;

impl Server {
    pub fn new(context: CommandContext, validator: RequestValidator) -> Self {
        let maintenance = MaintenanceWorker::start(context.get_vault().clone(), context.directories.clone());
        Self {
            tabs: TabTracker::default(),
            validator,
            api: Api::new(context),
            maintenance,
            shutdown: Notify::new(),
        }
    }

    pub fn serve(self: Arc<Self>, listener: std::net::TcpListener) -> anyhow::Result<()> {
        let routes = Router::new()
            .route("/{token}", get(async |Path(token): Path<String>| Redirect::to(&format!("/{token}/"))))
            .route("/{token}/", get(async || serve_asset("index.html")))
            .route(
                "/{token}/{*file}",
                get(async |Path((_, file)): Path<(String, String)>| serve_asset(&file)),
            )
            .route("/{token}/pulse", post(handle_heartbeat))
            .route("/{token}/api/{name}", post(handle_api_request))
            .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
            .layer(middleware::from_fn_with_state(self.clone(), validate_request))
            .with_state(self.clone());
        listener.set_nonblocking(true)?;
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let server = self.clone();
            let serving = axum::serve(tokio::net::TcpListener::from_std(listener)?, routes);
            serving.with_graceful_shutdown(async move { server.shutdown.notified().await }).await
        })?;
        self.api.context.get_vault().rest();
        Ok(())
    }

    pub fn stop_after_tabs_close(&self) {
        while !self.tabs.are_all_closed() {
            std::thread::sleep(Duration::from_millis(500));
        }
        self.shutdown.notify_one();
    }
}

async fn validate_request(State(server): SharedServer, request: Request, next: Next) -> Response {
    let mut response = match server.validator.validate_request(request.uri().path(), request.headers()) {
        Ok(()) => next.run(request).await,
        Err(reason) => (StatusCode::FORBIDDEN, reason).into_response(),
    };
    response
        .headers_mut()
        .extend(auth::SECURITY_HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

fn serve_asset(name: &str) -> Response {
    match assets::find_asset(name) {
        Some((content_type, text)) => ([(header::CONTENT_TYPE, content_type)], text).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}

#[derive(Deserialize)]
struct Heartbeat {
    tab: String,
    #[serde(default)]
    closing: bool,
}

/// Records a heartbeat and returns the vault's change token. Opens no file, so idle handles stay closed.
async fn handle_heartbeat(
    State(server): SharedServer,
    Json(Heartbeat { tab, closing }): Json<Heartbeat>,
) -> Json<Value> {
    server.tabs.record_heartbeat(tab, closing);
    Json(
        json!({"stamp": server.api.context.get_vault().get_change_token().map(|change_token| change_token.to_string())}),
    )
}

#[derive(Deserialize)]
struct ProjectQuery {
    project: Option<String>,
}

async fn handle_api_request(
    State(server): SharedServer,
    Path((_, name)): Path<(String, String)>,
    Query(ProjectQuery { project }): Query<ProjectQuery>,
    Json(arguments): Json<Value>,
) -> Response {
    let result = tokio::task::spawn_blocking(move || {
        let result = server.api.handle_request(&name, project.as_deref(), arguments);
        server.maintenance.notify_activity();
        result
    });
    match result.await.unwrap_or_else(|panic| Err(panic.into())) {
        Ok(result) => Json(result).into_response(),
        Err(error) => {
            (get_status_code(&error), Json(json!({"error": memcli::format_error(&error)}))).into_response()
        }
    }
}

fn get_status_code(error: &anyhow::Error) -> StatusCode {
    match error.downcast_ref() {
        Some(Error::NotFound { .. } | Error::NotInHistory { .. } | Error::NoSuchProject { .. }) => {
            StatusCode::NOT_FOUND
        }
        Some(Error::VersionConflict { .. } | Error::NoPendingReview { .. }) => StatusCode::CONFLICT,
        Some(Error::LockTimeout) => StatusCode::SERVICE_UNAVAILABLE,
        Some(Error::Corrupted(_) | Error::Store(_) | Error::Index(_) | Error::File { .. }) => {
            StatusCode::INTERNAL_SERVER_ERROR
        }
        Some(_) => StatusCode::BAD_REQUEST,
        None if error.is::<memcli::UsageError>() => StatusCode::BAD_REQUEST,
        None => StatusCode::INTERNAL_SERVER_ERROR,
    }
}
