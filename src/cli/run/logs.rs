//! Log lines in the shape of controller-runtime's zap logger, set up by its `--zap-*` flags.

use std::fmt;
use std::io::{self, Write};

use clap::ValueEnum;
use jiff::Timestamp;
use serde_json::{Map, Value};
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

const CRATE: &str = env!("CARGO_CRATE_NAME");

#[derive(clap::Args)]
pub struct Options {
    /// Change the defaults to console lines at debug level
    #[arg(long)]
    zap_devel: bool,
    /// The format of a line [default: json]
    #[arg(long, value_name = "FORMAT", ignore_case = true)]
    zap_encoder: Option<Encoder>,
    /// debug, info, error, panic, or a verbosity above 0 [default: info]
    #[arg(long, value_name = "LEVEL", value_parser = level)]
    zap_log_level: Option<Level>,
    /// From this level up a line gives its place in the source: info, error or panic [default: error]
    #[arg(long, value_name = "LEVEL", value_parser = stacktrace_level)]
    zap_stacktrace_level: Option<Stacktrace>,
    /// The format of a line's time
    #[arg(long, value_name = "FORMAT", value_enum, default_value_t = TimeEncoding::Rfc3339, ignore_case = true)]
    zap_time_encoding: TimeEncoding,
}

#[derive(Clone, Copy, ValueEnum)]
enum Encoder {
    Json,
    Console,
}

#[derive(Clone, Copy)]
enum Stacktrace {
    From(Level),
    Never,
}

#[derive(Clone, Copy, ValueEnum)]
enum TimeEncoding {
    Epoch,
    Millis,
    #[value(alias = "nanos")]
    Nano,
    Iso8601,
    Rfc3339,
    Rfc3339nano,
}

fn level(text: &str) -> Result<Level, &'static str> {
    match (text.to_lowercase().as_str(), text.parse::<u32>()) {
        ("error" | "panic", _) => Ok(Level::ERROR),
        ("warn", _) => Ok(Level::WARN),
        ("info", _) => Ok(Level::INFO),
        ("debug", _) | (_, Ok(1)) => Ok(Level::DEBUG),
        (_, Ok(2..)) => Ok(Level::TRACE),
        _ => Err("expected debug, info, error, panic, or a number above 0"),
    }
}

fn stacktrace_level(text: &str) -> Result<Stacktrace, &'static str> {
    if text.eq_ignore_ascii_case("panic") { Ok(Stacktrace::Never) } else { level(text).map(Stacktrace::From) }
}

/// Sends this program's events, and its panics, to standard error.
pub fn init(options: &Options) -> anyhow::Result<()> {
    let (encoder, level, stacktrace) = match options.zap_devel {
        true => (Encoder::Console, Level::DEBUG, Level::WARN),
        false => (Encoder::Json, Level::INFO, Level::ERROR),
    };
    let lines = Lines {
        encoder: options.zap_encoder.unwrap_or(encoder),
        stacktrace: options.zap_stacktrace_level.unwrap_or(Stacktrace::From(stacktrace)),
        time: options.zap_time_encoding,
    };
    // No library is heard at any level: kube quotes whole responses, Secrets included, even in its warnings.
    let own = Targets::new().with_target(CRATE, options.zap_log_level.unwrap_or(level));
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(own).with(lines))?;
    // A panic's message can quote the text that was being handled, so only its place is told.
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(at = panic.location().map(tracing::field::display), "Panicked");
    }));
    Ok(())
}

impl TimeEncoding {
    fn encode(self, time: Timestamp) -> Value {
        match self {
            Self::Epoch => (time.as_microsecond() as f64 / 1e6).into(),
            Self::Millis => (time.as_microsecond() as f64 / 1e3).into(),
            Self::Nano => (time.as_nanosecond() as i64).into(),
            Self::Iso8601 => format!("{time:.3}").into(),
            Self::Rfc3339 => format!("{time:.0}").into(),
            Self::Rfc3339nano => time.to_string().into(),
        }
    }
}

#[derive(Default)]
struct Fields(Map<String, Value>);

impl Fields {
    fn set(&mut self, field: &Field, value: impl Into<Value>) {
        self.0.insert(field.name().to_owned(), value.into());
    }
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.set(field, format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field, value);
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.set(field, value);
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.set(field, value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.set(field, value);
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.set(field, value);
    }
}

/// Writes each event as one line, with the fields of the spans around it.
struct Lines {
    encoder: Encoder,
    stacktrace: Stacktrace,
    time: TimeEncoding,
}

impl Lines {
    fn format(&self, level: Level, target: &str, time: Timestamp, mut fields: Map<String, Value>) -> String {
        // zap has nothing below debug.
        let level = level.min(Level::DEBUG).as_str();
        let logger = target.split("::").nth(1).unwrap_or(target);
        let message = fields.remove("message").unwrap_or_else(|| "".into());
        let time = self.time.encode(time);
        match self.encoder {
            Encoder::Json => {
                let rest: String = fields.iter().map(|(name, value)| format!(",\"{name}\":{value}")).collect();
                let level = level.to_lowercase();
                format!("{{\"level\":\"{level}\",\"ts\":{time},\"logger\":\"{logger}\",\"msg\":{message}{rest}}}\n")
            }
            Encoder::Console => {
                let bare = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
                let rest = if fields.is_empty() { String::new() } else { format!("\t{}", Value::Object(fields)) };
                format!("{}\t{level}\t{logger}\t{}{rest}\n", bare(&time), bare(&message))
            }
        }
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Lines {
    fn on_new_span(&self, attributes: &Attributes, id: &Id, context: Context<S>) {
        let mut fields = Fields::default();
        attributes.record(&mut fields);
        if let Some(span) = context.span(id) {
            span.extensions_mut().insert(fields);
        }
    }

    fn on_record(&self, id: &Id, values: &Record, context: Context<S>) {
        if let Some(span) = context.span(id)
            && let Some(fields) = span.extensions_mut().get_mut::<Fields>()
        {
            values.record(fields);
        }
    }

    fn on_event(&self, event: &Event, context: Context<S>) {
        let mut fields = Fields::default();
        for span in context.event_scope(event).into_iter().flat_map(|scope| scope.from_root()) {
            fields.0.extend(span.extensions().get::<Fields>().into_iter().flat_map(|outer| outer.0.clone()));
        }
        event.record(&mut fields);
        let metadata = event.metadata();
        if matches!(self.stacktrace, Stacktrace::From(level) if *metadata.level() <= level)
            && let Some((file, line)) = metadata.file().zip(metadata.line())
        {
            fields.0.insert("stacktrace".into(), format!("{file}:{line}").into());
        }
        let line = self.format(*metadata.level(), metadata.target(), Timestamp::now(), fields.0);
        let _ = io::stderr().write_all(line.as_bytes());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn line(encoder: Encoder, time: TimeEncoding) -> String {
        let fields = json!({"message": "Said \"hi\"", "name": "a\nb", "revision": 2}).as_object().unwrap().clone();
        let at = Timestamp::new(1_700_000_000, 250_000_000).unwrap();
        Lines { encoder, stacktrace: Stacktrace::Never, time }.format(Level::TRACE, "app::release::hooks", at, fields)
    }

    #[test]
    fn a_json_line_has_zaps_keys() {
        assert_eq!(
            line(Encoder::Json, TimeEncoding::Rfc3339).trim_end(),
            r#"{"level":"debug","ts":"2023-11-14T22:13:20Z","logger":"release","msg":"Said \"hi\"","name":"a\nb","revision":2}"#
        );
    }

    #[test]
    fn a_console_line_starts_with_the_time_in_any_encoding() {
        for (encoding, time) in [
            (TimeEncoding::Epoch, "1700000000.25"),
            (TimeEncoding::Millis, "1700000000250.0"),
            (TimeEncoding::Nano, "1700000000250000000"),
            (TimeEncoding::Iso8601, "2023-11-14T22:13:20.250Z"),
            (TimeEncoding::Rfc3339nano, "2023-11-14T22:13:20.25Z"),
        ] {
            let expected = format!("{time}\tDEBUG\trelease\tSaid \"hi\"\t{{\"name\":\"a\\nb\",\"revision\":2}}\n");
            assert_eq!(line(Encoder::Console, encoding), expected);
        }
    }
}
