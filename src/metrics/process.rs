//! The `process_*` metrics, read from `/proc` at each scrape. What a system does not offer is left out.

use std::{fmt, fs};

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::ConstCounter;
use rustix::process::{Resource, getrlimit};

/// Linux's `USER_HZ`.
const TICKS_PER_SECOND: f64 = 100.0;

#[derive(Debug)]
pub struct Process {
    started_unix: i64,
}

impl Process {
    pub fn new() -> Self {
        Self { started_unix: jiff::Timestamp::now().as_second() }
    }
}

fn cpu_seconds() -> Option<f64> {
    let stat = fs::read_to_string("/proc/self/stat").ok()?;
    // The program's name comes before, and may hold spaces. User and system time are fields 14 and 15.
    let ticks = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
    Some(ticks.filter_map(|field| field.parse::<f64>().ok()).sum::<f64>() / TICKS_PER_SECOND)
}

impl Collector for Process {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        if let Some(seconds) = cpu_seconds() {
            let metric = encoder.encode_descriptor("process_cpu_seconds", "CPU time.", None, MetricType::Counter)?;
            ConstCounter::new(seconds).encode(metric)?;
        }
        let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
        let bytes = |field: &str| {
            let value = status.lines().find_map(|line| line.strip_prefix(field))?;
            Some(value.trim_end_matches("kB").trim().parse::<i64>().ok()? * 1024)
        };
        let open_files = fs::read_dir("/proc/self/fd").ok().map(|files| files.count() as i64);
        let max_files = getrlimit(Resource::Nofile).current.map(|limit| limit as i64);
        for (name, help, value) in [
            ("process_resident_memory_bytes", "Resident memory.", bytes("VmRSS:")),
            ("process_virtual_memory_bytes", "Virtual memory.", bytes("VmSize:")),
            ("process_open_fds", "Open file descriptors.", open_files),
            ("process_max_fds", "The limit on file descriptors.", max_files),
            ("process_start_time_seconds", "When the process started, in Unix time.", Some(self.started_unix)),
        ] {
            if let Some(value) = value {
                encoder.encode_descriptor(name, help, None, MetricType::Gauge)?.encode_gauge(&value)?;
            }
        }
        Ok(())
    }
}
