mod certificates;
mod costs;
mod fixtures;
mod limits;
mod operator;

use gotemplate::{Context, Functions, Numbers, Result, Str, Template, Templates, Value};

/// Renders over the fixtures' values, on a stack that holds the nesting limit.
fn render_with(functions: &Functions, source: &str, stable: bool) -> Result<Str> {
    let run = || {
        let mut templates = Templates::new();
        templates.add("case", &Template::parse("case", source, functions)?);
        let values = serde_json::from_str(include_str!("../fixtures/values.json")).unwrap();
        Context::new(templates).with_stable(stable).include(b"case", Value::from_json(&values, Numbers::Float))
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(256 << 20).spawn_scoped(scope, run).unwrap();
        thread.join().unwrap_or_else(|_| panic!("{source} panicked"))
    })
}

fn render(source: &str) -> Result<String> {
    render_with(&sprig::functions(), source, false).map(|output| output.to_string())
}
