//! The gRPC face: translates calls into commands, checks them, and sends back what they give.

mod admin;
mod blocking;
mod executor;
mod outbox;
mod pipeline;
mod service;
mod watch;

use tonic::service::Routes;
use tonic_health::server::HealthReporter;
use zset_proto::v1::{
    admin_service_server::AdminServiceServer, z_set_service_server::ZSetServiceServer,
};

pub(crate) use self::{executor::Executor, outbox::Cutoff, service::Service};

/// The names under which health is reported: the server as a whole, and its service.
pub(crate) const HEALTH_NAMES: [&str; 2] = ["", zset_proto::v1::z_set_service_server::SERVICE_NAME];

pub(crate) fn routes(service: Service) -> anyhow::Result<(Routes, HealthReporter)> {
    let (reporter, health) = tonic_health::server::health_reporter();
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(zset_proto::DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
            // Lets grpcurl print the details of an error.
            .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
    };
    let admin = AdminServiceServer::new(service.clone());
    let zset =
        ZSetServiceServer::new(service).max_decoding_message_size(zset_proto::MAX_REQUEST_BYTES);
    let routes = Routes::new(zset)
        .add_service(admin)
        .add_service(health)
        .add_service(reflection().build_v1()?)
        .add_service(reflection().build_v1alpha()?);
    Ok((routes, reporter))
}
