//! `/metrics`, for Prometheus.

use std::{convert::Infallible, sync::Arc, time::Duration};

use hyper::{
    Request, Response, StatusCode, header::CONTENT_TYPE, server::conn::http1, service::service_fn,
};
use hyper_util::rt::TokioIo;
use prometheus::{Gauge, Registry, TEXT_FORMAT, TextEncoder};
use tokio::{net::TcpListener, task::JoinSet};
use zset_proto::v1::InfoResponse;

use crate::rpc::Router;

const MAX_SCRAPERS: usize = 16;
const SCRAPE_TIME: Duration = Duration::from_secs(10);

pub(crate) async fn serve_metrics(listener: TcpListener, router: Arc<Router>) {
    let mut scrapers = JoinSet::new();
    loop {
        while scrapers.try_join_next().is_some() {}
        if scrapers.len() >= MAX_SCRAPERS {
            scrapers.join_next().await;
        }
        let Ok((socket, _)) = listener.accept().await else {
            tokio::time::sleep(SCRAPE_TIME / 100).await;
            continue;
        };
        let router = Arc::clone(&router);
        let service = service_fn(move |request| {
            std::future::ready(Ok::<_, Infallible>(respond(&request, &router)))
        });
        let scrape =
            http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(socket), service);
        scrapers.spawn(tokio::time::timeout(SCRAPE_TIME, scrape));
    }
}

fn respond<B>(request: &Request<B>, router: &Router) -> Response<String> {
    let (status, body) = match (request.uri().path() == "/metrics").then(|| render(router)) {
        Some(Ok(metrics)) => (StatusCode::OK, metrics),
        Some(Err(error)) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()),
        None => (StatusCode::NOT_FOUND, "metrics are at /metrics\n".into()),
    };
    let response = Response::builder().status(status).header(CONTENT_TYPE, TEXT_FORMAT);
    response.body(body).expect("the parts are constant")
}

fn render(router: &Router) -> prometheus::Result<String> {
    let (info, state) = (router.executor.get().map(|executor| executor.info()), Registry::new());
    let is_fit = |info: &InfoResponse| info.cluster.as_ref().is_none_or(|it| it.problem.is_none());
    let is_serving = info.as_ref().is_some_and(is_fit) && !router.stopping.is_cancelled();
    let serving = ("serving", "1 while health is SERVING", Some(is_serving.into()));
    for (name, help, value) in gauges(info.unwrap_or_default()).into_iter().chain([serving]) {
        let Some(value) = value else { continue };
        let gauge = Gauge::new(format!("zset_{name}"), help)?;
        gauge.set(value as f64);
        state.register(Box::new(gauge))?;
    }
    TextEncoder::new()
        .encode_to_string(&[state.gather(), router.metrics.registry.gather()].concat())
}

fn gauges(info: InfoResponse) -> [(&'static str, &'static str, Option<i64>); 21] {
    let (disk, cluster) = (info.disk.unwrap_or_default(), info.cluster.as_ref());
    let own = cluster.and_then(|it| it.nodes.iter().find(|node| node.id == it.node_id));
    let unfit = cluster.map(|it| it.nodes.iter().filter(|node| node.problem.is_some()).count());
    [
        ("uptime_seconds", "Time since the start", info.uptime.map(|uptime| uptime.seconds)),
        ("keys", "Keys", info.keys),
        ("data_bytes", "About the size of a snapshot", info.data_bytes),
        ("used_memory_bytes", "Memory that counts against the limit", info.used_memory_bytes),
        ("max_memory_bytes", "The memory limit", info.max_memory_bytes),
        ("resident_memory_bytes", "Memory held of the system", info.resident_memory_bytes),
        ("receipt_bytes", "Memory for replies to idempotency keys", info.receipt_bytes),
        ("connections", "Open connections", info.connections),
        ("streams", "Open pipelines, backups and long replies", info.streams),
        ("waiters", "Calls that wait for members", info.waiters),
        ("watchers", "Open watches", info.watchers),
        ("log_last_entry", "The index of the newest log entry", disk.last_entry),
        ("log_bytes", "What a restart would replay", disk.log_bytes),
        ("snapshot_bytes", "The size of the last snapshot", disk.snapshot_bytes),
        ("snapshot_running", "1 while a snapshot is written", disk.snapshot_running.map(i64::from)),
        ("snapshot_failing", "1 after a snapshot failed", disk.snapshot_failing.map(i64::from)),
        ("disk_short_of_space", "1 while growth is refused", disk.short_of_space.map(i64::from)),
        (
            "cluster_leader",
            "1 on the leader",
            cluster.map(|it| (it.leader_id == it.node_id).into()),
        ),
        ("cluster_term", "Rises with every election", cluster.and_then(|it| it.term)),
        (
            "cluster_applied_entry",
            "The last entry applied here",
            own.and_then(|it| it.applied_entry),
        ),
        (
            "cluster_unfit_nodes",
            "Members that do not answer, or have a problem",
            unfit.map(|it| it as i64),
        ),
    ]
}
