//! The reply to INFO: a `name:value` line for each figure.

use zset_client::Info;

use super::Value;

impl Value {
    pub(crate) fn info(info: &Info, filter: &str) -> Self {
        fn text(value: impl ToString) -> Option<String> {
            Some(value.to_string())
        }
        let flag = |flag: Option<bool>| flag.map(u8::from).and_then(text);
        let disk = info.disk.clone().unwrap_or_default();
        // But for the first and `fsync`, these are the names of the server's gauges.
        let figures = [
            ("version", text(&info.version)),
            ("uptime_seconds", text(info.uptime.as_secs())),
            ("keys", text(info.keys)),
            ("data_bytes", text(info.data_bytes)),
            ("used_memory_bytes", text(info.used_memory_bytes)),
            ("max_memory_bytes", text(info.max_memory_bytes)),
            ("resident_memory_bytes", info.resident_memory_bytes.and_then(text)),
            ("receipt_bytes", text(info.receipt_bytes)),
            ("connections", text(info.connections)),
            ("streams", text(info.streams)),
            ("waiters", text(info.waiters)),
            ("watchers", text(info.watchers)),
            ("fsync", disk.fsync),
            ("log_last_entry", disk.last_entry.and_then(text)),
            ("log_bytes", disk.log_bytes.and_then(text)),
            ("snapshot_bytes", disk.snapshot_bytes.and_then(text)),
            ("snapshot_running", flag(disk.snapshot_running)),
            ("snapshot_failing", flag(disk.snapshot_failing)),
            ("disk_short_of_space", flag(disk.short_of_space)),
        ];
        let wanted = figures.into_iter().filter(|(name, _)| name.contains(filter));
        let lines = wanted.filter_map(|(name, value)| Some(format!("{name}:{}", value?)));
        Self::Array(lines.map(Self::Text).collect())
    }
}
