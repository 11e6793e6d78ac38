//! The server behind `settle ui`: one page, and what that asks for as JSON.
//!
//! It has only the command's own client, so it shows no more than the command line would. It never asks
//! for outputs, parameters or physical ids, which may be secrets.

mod views;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use axum::{
    Router,
    http::{Method, StatusCode, Uri, header},
    response::{IntoResponse, Response},
};
use futures::{StreamExt, channel::mpsc};
use tokio::{net::TcpListener, sync::oneshot};

use crate::{client::Client, ui::graph};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
                      img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/// How many requests are answered at once.
const AT_ONCE: usize = 8;

/// Answers below `/TOKEN/`, and nowhere else.
pub(crate) async fn serve(
    listener: TcpListener,
    token: &str,
    client: &Client,
) -> std::io::Result<()> {
    // The client stays in this task, so the server's own tasks send their requests here.
    let (send, requests) = mpsc::unbounded();
    let forward = async move |method: Method, uri: Uri| {
        let (reply, answer) = oneshot::channel::<Response>();
        _ = send.unbounded_send((method, uri, reply));
        answer.await.map_err(|_| StatusCode::SERVICE_UNAVAILABLE)
    };
    let router = Router::new().fallback(move |method, uri| {
        let forward = forward.clone();
        async move { forward(method, uri).await }
    });
    let answering = requests.for_each_concurrent(AT_ONCE, async |(method, uri, reply)| {
        let headers = [
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::CACHE_CONTROL, "no-store"),
            (header::REFERRER_POLICY, "no-referrer"),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        ];
        _ = reply.send((headers, answer(client, token, &method, &uri).await).into_response());
    });
    tokio::select! {
        outcome = axum::serve(listener, router) => outcome,
        () = answering => Ok(()),
    }
}

async fn answer(client: &Client, token: &str, method: &Method, uri: &Uri) -> Response {
    let path = Vec::from_iter(uri.path().split('/').skip(1));
    let is_own = |given: &str| verify_slices_are_equal(given.as_bytes(), token.as_bytes()).is_ok();
    let Some((_, rest)) = path.split_first().filter(|(first, _)| is_own(first)) else {
        return (StatusCode::FORBIDDEN, "Open the whole address that `settle ui` has printed.")
            .into_response();
    };
    if method != Method::GET {
        return StatusCode::METHOD_NOT_ALLOWED.into_response();
    }
    let file = |kind: &str, text: &'static str| {
        ([(header::CONTENT_TYPE, format!("text/{kind}; charset=utf-8"))], text).into_response()
    };
    let view = match rest {
        [] => return axum::response::Redirect::to(&format!("/{token}/")).into_response(),
        [""] => return file("html", include_str!("page.html")),
        ["graph.css"] => return file("css", graph::STYLE),
        ["graph.js"] => return file("javascript", graph::SCRIPT),
        ["page.css"] => return file("css", include_str!("page.css")),
        ["page.js"] => return file("javascript", include_str!("page.js")),
        ["stacks"] => views::stacks(client).await,
        ["stacks", id, view] => views::stack(client, id, view, uri.query()).await,
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    let view = view.unwrap_or_else(|error| serde_json::json!({ "error": error.to_string() }));
    ([(header::CONTENT_TYPE, "application/json")], view.to_string()).into_response()
}
