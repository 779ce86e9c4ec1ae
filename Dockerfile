FROM rust:1-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package zset-server --package zset-cli

FROM debian:bookworm-slim
RUN useradd --system --uid 10001 zset && install -d -m 700 -o zset /data
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /source/target/release/zset-server /source/target/release/zset-cli /usr/local/bin/
USER 10001
# This address is beyond loopback, so the server does not start until it is told who may call.
ENV ZSET_LISTEN=0.0.0.0:50051 ZSET_DATA_DIR=/data
VOLUME /data
EXPOSE 50051
ENTRYPOINT ["zset-server"]
