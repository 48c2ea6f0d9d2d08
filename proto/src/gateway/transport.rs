//! HTTP/2 over the process's standard input and output.

use std::io;

use hyper_util::rt::TokioIo;
use tonic::transport::{Channel, Endpoint};

/// Failures arrive in a trailer that holds stack traces and whole source files.
const MAX_HEADER_BYTES: u32 = 16 << 20;

pub(super) async fn connect() -> Result<Channel, tonic::transport::Error> {
    let mut stdio = Some(TokioIo::new(tokio::io::join(tokio::io::stdin(), tokio::io::stdout())));
    let only_once = tower::service_fn(move |_| {
        std::future::ready(stdio.take().ok_or_else(|| io::Error::other("the daemon closed the connection")))
    });
    Endpoint::from_static("http://buildkit")
        .http2_max_header_list_size(MAX_HEADER_BYTES)
        .connect_with_connector(only_once)
        .await
}
